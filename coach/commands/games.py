import inspect
import textwrap
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from tyro.conf import Positional, arg

from coach.commands.options import OutputOptions
from games import InputError, load
from games.loading import bundled_class, bundled_names, installed_class, installed_names
from games.specs import parameters_of
from games.watchdog import supervised


@dataclass
class Arguments(OutputOptions):
    """List the bundled games, or describe one game."""

    game: Positional[Annotated[str | None, arg(metavar="GAME")]] = None
    """Any game, such as othello:size=6 or my_game.py."""


def run(arguments: Arguments) -> None:
    if arguments.game is None:
        _list(arguments)
    else:
        _describe(arguments, arguments.game)


def _list(arguments: Arguments) -> None:
    entries, lines = [], []
    classes = {name: bundled_class(name) for name in bundled_names()}
    classes |= {name: installed_class(name) for name in installed_names() if name not in classes}
    for name, game in classes.items():
        summary = (inspect.getdoc(game) or "").partition("\n")[0]
        parameters = parameters_of(game)
        entries.append({"name": name, "parameters": parameters, "summary": summary})
        spelled = ",".join(f"{key}={str(value).lower()}" for key, value in parameters.items())
        lines.append(f"{f'{name}:{spelled}'.rstrip(':'):33}{summary}")
    lines.append("\nParameters are shown with their defaults. Your own game is named by its file.")
    try:
        from games.adapters.gym import environment_names
    except InputError as error:
        environments = []
        lines.append(f"\n{error}")
    else:
        environments = [f"gym:{name}" for name in environment_names()]
        lines.append("\nGymnasium's environments, of which some need packages of their own:")
        lines += textwrap.wrap(" ".join(environments), 100, break_on_hyphens=False)
    arguments.show("\n".join(lines), {"games": entries, "environments": environments})


def _describe(arguments: Arguments, spec: str) -> None:
    rules = load(spec)
    facts: dict[str, object] = {
        "name": rules.name,
        "players": rules.players,
        "actions": rules.actions,
        "observation_shape": rules.observation_shape,
        "symmetries": len(rules.symmetries),
        "hidden_information": rules.hidden_information,
        "compiled": rules.compiled is not None,
    }
    if spaces := getattr(rules, "spaces", None):
        facts |= {"observation_space": str(spaces[0]), "action_space": str(spaces[1])}
    board = supervised(lambda: rules.draw(rules.roll(rules.start(), np.random.default_rng(0))))
    lines = [f"{name.replace('_', ' '):19}{value}" for name, value in facts.items()]
    arguments.show("\n".join([*lines, *rules.notes, "", board]), facts | {"notes": rules.notes})
