"""One game of self-play, and the examples that it yields."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coach.config import SelfPlaySettings
from coach.examples import Examples, compact
from coach.records import Games
from games import Position, Rules
from games.rules import Copy
from mcts.pool import Task
from mcts.request import Analysis, Request
from mcts.search import Search

QUICK_SHARE = 5  # a move that yields no example gets a fifth of the simulations
OPENING_TRIES = 20


class Decision(NamedTuple):
    position: Position
    analysis: Analysis
    explored: bool  # the move played was not the search's choice
    is_example: bool


@dataclass(frozen=True)
class Episode:
    examples: Examples
    results: NDArray[np.float64]  # by seat
    length: int  # in moves, chance included
    capped: bool


def play_episode(
    search: Search, settings: SelfPlaySettings, seed: list[int], trust: float = 1.0
) -> Task[Episode]:
    rules, sims = search.rules, search.settings.sims
    dice, rng = np.random.default_rng(seed).spawn(2)
    position = _opening(rules, settings.opening_moves or 0, dice)
    decisions: list[Decision] = []
    while not position.over:
        full = rng.random() < settings.full_searches
        budget = min(sims, 1) if len(position.moves) == 1 else sims if full else sims // QUICK_SHARE
        analysis = yield search, Request(position, budget, rng, explore=full)
        if rng.random() < (settings.random_moves or 0):
            move = int(position.moves[rng.integers(len(position.moves))])
        else:
            move = analysis.draw_move(
                temperature(settings, search.settings.rule, len(decisions)), rng
            )
        explored = move != analysis.best and move != analysis.moves[analysis.policy.argmax()]
        decisions.append(Decision(position, analysis, explored, full))
        position = rules.roll(rules.play(position, move), dice)
    targets = value_targets(
        position, decisions, settings.outcome_weight, search.settings.discount, trust
    )
    examples = _examples(rules, decisions, targets, position, game=int(rng.integers(2**63)))
    return Episode(examples, position.results, position.ply, position.capped)


def temperature(settings: SelfPlaySettings, rule: str, moves_made: int) -> float:
    usual = 0.0 if rule == "gumbel" else 1.0
    first = usual if settings.temperature is None else settings.temperature
    last = min(first, settings.final_temperature)
    return last + (first - last) * math.pow(0.5, moves_made / settings.temperature_half_life)


def value_targets(
    end: Position,
    decisions: list[Decision],
    outcome_weight: float,
    discount: float,
    trust: float = 1.0,
) -> NDArray[np.float64]:
    """For each decision, a mix by seat of the search's values from there on, and the result.

    What follows an exploratory move says nothing of the position, and a proof needs nothing.
    With less `trust` in the network, from 1 down to 0, the result takes the place of its values.
    """
    targets = np.empty((len(decisions), len(end.results)))
    ahead, position = np.zeros(len(end.results)), end
    for index, (decided, analysis, explored, _) in reversed(list(enumerate(decisions))):
        while position is not decided and position.previous is not None:
            ahead = position.results - position.previous.results + discount * ahead
            position = position.previous
        weight = 1.0 if analysis.proven else trust * (1.0 if explored else 1 - outcome_weight)
        ahead = targets[index] = weight * analysis.value + (1 - weight) * ahead
    return targets


def _opening(rules: Rules, most_moves: int, rng: np.random.Generator) -> Position:
    for _ in range(OPENING_TRIES):
        position = rules.play_randomly(rules.start(), rng, int(rng.integers(most_moves + 1)))
        if not position.over:
            return position
    return rules.roll(rules.start(), rng)


def _examples(
    rules: Rules, decisions: list[Decision], targets: NDArray[np.float64], end: Position, game: int
) -> Examples:
    rows: list[int] = []  # the decision behind each example
    views: list[Copy] = []
    for index, (position, analysis, _, is_example) in enumerate(decisions):
        if is_example:
            views.append(Copy(rules.observe(position), analysis.moves, analysis.policy))
            views += rules.copies(position, analysis.policy)
            rows += [index] * (len(views) - len(rows))
    observations = np.array([view.observation for view in views], np.float32)
    values = np.array([decisions[row].analysis.value for row in rows], np.float32)
    return Examples(
        observation=compact(observations.reshape(-1, *rules.observation_shape)),
        mover=np.array([decisions[row].position.mover for row in rows], np.int16),
        ply=np.array([decisions[row].position.ply for row in rows], np.int32),
        game=np.full(len(rows), game, np.int64),
        result=np.tile(end.results.astype(np.float32), (len(rows), 1)),
        search_value=values.reshape(-1, rules.players),
        value_target=targets[rows].astype(np.float32),
        move_count=np.array([len(view.moves) for view in views], np.int32),
        moves=np.concatenate([[], *(view.moves for view in views)]).astype(np.int32),
        policy=np.concatenate([[], *(view.policy for view in views)]).astype(np.float16),
    )


def summarise(episodes: list[Episode], examples: Examples) -> Games:
    return Games(
        count=len(episodes),
        capped=sum(episode.capped for episode in episodes),
        mean_length=float(np.mean([episode.length for episode in episodes])),
        mean_results=np.mean([episode.results for episode in episodes], axis=0).tolist(),
        distinct_share=len({hash(view.tobytes()) for view in examples.observation}) / len(examples),
    )
