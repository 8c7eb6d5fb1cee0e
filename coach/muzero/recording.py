"""A person's games as episodes, for Reanalyse's pool of demonstrations."""

import secrets
import sys
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from coach.examples import Episodes
from coach.selfplay.transcribing import Decision, as_episode
from games import InputError, Position, Rules
from mcts.search import Analysis

Person: TypeAlias = Callable[[Position], int | None]  # a move, or None on leaving


def demonstrate(
    rules: Rules, person: Person, dice: np.random.Generator
) -> tuple[Episodes | None, Position]:
    """One game, with the person in every seat. If they leave, it is kept as truncated."""
    position, decisions = rules.roll(rules.start(), dice), []
    while not position.over and (move := person(position)) is not None:
        policy, no_value = (position.moves == move).astype(float), np.zeros(rules.players)
        visits, values = policy.astype(int), np.full(len(policy), np.nan)
        view = Analysis(move, position.moves, policy, visits, values, policy, no_value, False)
        decisions.append(Decision(position, view, move))
        position = rules.roll(rules.play(position, move), dice)
    if not decisions:
        return None, position
    is_cut = not position.over or (position.capped and rules.truncates)
    beyond = [0.0] * rules.players if is_cut else None
    return as_episode(rules, decisions, position, beyond, secrets.randbits(63), 0), position


def at_the_terminal(rules: Rules) -> Person:
    """Reads moves by name, one or several on a line, until `quit` or the end of the input."""
    typed: list[str] = []

    def ask(position: Position) -> int | None:
        while True:
            try:
                if not typed:
                    names = " ".join(
                        rules.move_name(position, move) for move in position.moves[:20]
                    )
                    print(f"\n{rules.draw(position)}", file=sys.stderr)
                    print(f"Your move ({names}): ", end="", file=sys.stderr, flush=True)
                    typed.extend(input().split())
                elif typed[0].lower() == "quit":
                    return None
                else:
                    return rules.parse_move(position, typed.pop(0))
            except InputError as error:
                typed.clear()
                print(error, file=sys.stderr)
            except (EOFError, KeyboardInterrupt):
                return None

    return ask
