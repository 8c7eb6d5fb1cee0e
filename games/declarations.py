"""Refuses a `Game` whose attributes are out of scope, past a limit, or of the wrong kind."""

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from games.errors import InputError
from games.game import Game
from games.layout import Layout, Symmetry
from games.limits import require_within


def check_declarations(game: Game, name: str) -> None:
    for feature in ("hidden_information", "simultaneous_moves"):
        if getattr(game, feature):
            raise InputError(
                f"{name} has {feature.replace('_', ' ')}. zerocoach plays only games in which "
                "players take turns and see everything."
            )
    for attribute in ("actions", "players", "max_moves", "version"):
        value = getattr(game, attribute, None)
        if not isinstance(value, Integral) or int(value) < 1:
            raise InputError(
                f"{name} must set `{attribute}` to a whole number from 1, not {value}."
            )
    sizes = {"players": game.players, "actions": game.actions, "moves in a game": game.max_moves}
    for what, size in sizes.items():
        require_within(name, what, int(size))
    bounds, symmetries = game.result_range, game.symmetries
    is_pair = np.shape(bounds) == (2,) and all(isinstance(bound, Real) for bound in bounds)
    is_range = is_pair and bounds[0] < bounds[1] and (game.scored or np.isfinite(bounds).all())
    is_list = isinstance(symmetries, list | tuple) and all(
        isinstance(s, Symmetry) for s in symmetries
    )
    declarations = {
        "result_range": (is_range, "(worst, best)"),
        "layout": (isinstance(game.layout, Layout | None), "a Layout, such as Layout(6, 7)"),
        "symmetries": (is_list, "a list of Symmetry, such as layout.mirror()"),
        "defaults": (isinstance(game.defaults, Mapping), "a dict of settings"),
    }
    for attribute, (holds, wanted) in declarations.items():
        if not holds:
            raise InputError(f"{name}: {attribute} must be {wanted}.")
