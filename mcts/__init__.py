"""Tree search over flat arrays. It sees rules and an evaluator, never a network."""

import runpy
from pathlib import Path
from typing import TYPE_CHECKING

_package = runpy.run_path(str(Path(__file__).parent.parent / "games" / "package.py"))
_package["require"]("games")

if TYPE_CHECKING:
    from mcts.search import Analysis
    from mcts.settings import SearchSettings
else:
    __getattr__ = _package["lazy"](__name__, {"Analysis": "search", "SearchSettings": "settings"})

__all__ = ["Analysis", "SearchSettings"]
