"""Players, matches between them, and the gate."""

import runpy
from pathlib import Path
from typing import TYPE_CHECKING

_package = runpy.run_path(str(Path(__file__).parent.parent / "games" / "package.py"))
_package["require"]("games", "nets", "mcts")

if TYPE_CHECKING:
    from arena.analysis import analyse, choose_move
    from arena.elo import MatchResult
    from arena.gamefile import SavedGame
    from arena.loading import load_player
    from arena.match import pit
    from arena.players import Player
    from arena.reviewing import review
    from arena.settings import GateSettings
else:
    __getattr__ = _package["lazy"](
        __name__,
        {
            "analyse": "analysis",
            "choose_move": "analysis",
            "pit": "match",
            "MatchResult": "elo",
            "Player": "players",
            "load_player": "loading",
            "SavedGame": "gamefile",
            "review": "reviewing",
            "GateSettings": "settings",
        },
    )

__all__ = [
    "GateSettings",
    "MatchResult",
    "Player",
    "SavedGame",
    "analyse",
    "choose_move",
    "load_player",
    "pit",
    "review",
]
