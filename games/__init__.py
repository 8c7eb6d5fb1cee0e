"""Rules: the `Game` that a user writes, and the `Rules` that the framework plays."""

from games.checker import Report
from games.errors import InputError, RulesError
from games.game import CHANCE, Game, State
from games.layout import Layout, Symmetry
from games.loading import check, load
from games.picture import Panel, Picture
from games.rules import Position, Rules

__all__ = [
    "CHANCE",
    "Game",
    "InputError",
    "Layout",
    "Panel",
    "Picture",
    "Position",
    "Report",
    "Rules",
    "RulesError",
    "State",
    "Symmetry",
    "check",
    "load",
]
