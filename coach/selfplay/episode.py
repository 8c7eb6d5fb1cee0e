"""One game of self-play, for either algorithm."""

import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coach.config import SelfPlaySettings
from coach.examples import Table
from coach.records import Outcome
from coach.selfplay.exploration import explorer
from coach.selfplay.transcribing import Decision, as_episode, as_examples, value_targets
from games import Position, Rules
from games.evaluator import Model
from mcts.search import Request, Search, Task

QUICK_SHARE = 5  # a move that yields no example gets a fifth of the simulations
OPENING_TRIES = 20


@dataclass
class Conditions:
    """What changes over a run. Games in flight see it change."""

    champion: int = 0  # its iteration
    trust: float = 1.0  # in its values, from 0 to 1
    temperature: float | None = None  # for every move, if a schedule gives one


class Episode(NamedTuple):
    examples: Table
    outcome: Outcome


def play_episode(
    search: Search,
    settings: SelfPlaySettings,
    seed: list[int],
    conditions: Conditions | None = None,
    may_step: Callable[[], bool] = lambda: True,
) -> Task[Episode]:
    """Play to the end or, in MuZero, until `may_step` refuses, which truncates the episode."""
    rules, sims, conditions = search.rules, search.settings.sims, conditions or Conditions()
    dice, rng, began = *np.random.default_rng(seed).spawn(2), time.monotonic()
    is_muzero = isinstance(search.evaluator, Model)
    position = _opening(rules, settings.opening_plies or 0, dice)
    decisions: list[Decision] = []
    explore = explorer(rules, settings.random_moves or 0, conditions.champion > 0, rng)
    while not position.over and may_step():
        full = settings.full_searches == 1 or rng.random() < settings.full_searches
        budget = min(sims, 1) if len(position.moves) == 1 else sims if full else sims // QUICK_SHARE
        analysis = yield search, Request(position, budget, rng, explore=full)
        if (move := explore(position)) is None:
            usual = temperature(settings, search.settings.rule, len(decisions))
            move = analysis.draw_move(
                usual if conditions.temperature is None else conditions.temperature, rng
            )
        decisions.append(Decision(position, analysis, move, full))
        position = rules.roll(rules.play(position, move), dice)

    game = int(rng.integers(2**63)) ^ _digest(decisions)
    if is_muzero:
        rest = yield from _value_beyond(search, position, rng)
        examples: Table = as_episode(rules, decisions, position, rest, game, conditions.champion)
    else:
        discount = search.settings.discount
        targets = value_targets(
            position, decisions, settings.outcome_weight, discount, conditions.trust
        )
        examples = as_examples(rules, decisions, targets, position, game, conditions.champion)
    value = float(examples.search_value[:, 0].sum()) / max(len(examples), 1)
    facts = position.ply, len(decisions), position.capped, value, time.monotonic() - began
    return Episode(examples, Outcome(position.results.tolist(), *facts))


def temperature(settings: SelfPlaySettings, rule: str, moves_made: int) -> float:
    usual = 0.0 if rule == "gumbel" else 1.0
    first = usual if settings.temperature is None else settings.temperature
    last = min(first, settings.final_temperature)
    return last + (first - last) * math.pow(0.5, moves_made / settings.temperature_half_life)


def _digest(decisions: list[Decision]) -> int:
    """Two runs of one seed draw the same numbers, and their games must still differ by name."""
    policies = b"".join(decision.analysis.policy.tobytes() for decision in decisions)
    return zlib.crc32(policies + np.array([decision.move for decision in decisions]).tobytes())


def _value_beyond(
    search: Search, end: Position, rng: np.random.Generator
) -> Task[list[float] | None]:
    """What a truncated episode had still to come. At its cap, a board game is really over."""
    rules = search.rules
    if end.over and not (end.capped and rules.truncates):
        return None
    if end.over:
        end = Position(end.state, None, -1, 0, end.results, 0, np.arange(rules.actions))
    analysis = yield search, Request(end, 0, rng)
    return list(analysis.value)


def _opening(rules: Rules, most_moves: int, rng: np.random.Generator) -> Position:
    for _ in range(OPENING_TRIES):
        position = rules.play_randomly(rules.start(), rng, int(rng.integers(most_moves + 1)))
        if not position.over:
            return position
    return rules.roll(rules.start(), rng)
