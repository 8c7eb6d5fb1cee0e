"""The loop that learns a game, its run folder, and the command line."""

import runpy
from pathlib import Path
from typing import TYPE_CHECKING

_package = runpy.run_path(str(Path(__file__).parent.parent / "games" / "package.py"))
_package["require"]("games", "nets", "mcts", "arena")

if TYPE_CHECKING:
    from coach.config import Config
    from coach.loop import Coach
    from coach.records import Iteration
    from coach.run import Run
else:
    __getattr__ = _package["lazy"](
        __name__, {"Coach": "loop", "Config": "config", "Iteration": "records", "Run": "run"}
    )

__all__ = ["Coach", "Config", "Iteration", "Run"]
