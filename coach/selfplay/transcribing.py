"""A finished game as rows to learn from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coach.examples import TERMINATED, TRUNCATED, Episodes, Examples, compact
from games import Position, Rules
from games.rules import NO_CHANCES, NO_MOVES, Copy
from mcts.search import Analysis


class Decision(NamedTuple):
    position: Position
    analysis: Analysis
    move: int
    is_example: bool = True

    @property
    def explored(self) -> bool:
        """Whether the move played was not the search's choice."""
        view = self.analysis
        return bool(self.move != view.best and self.move != view.moves[view.policy.argmax()])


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
    for index, decision in reversed(list(enumerate(decisions))):
        while position is not decision.position and position.previous is not None:
            ahead = position.results - position.previous.results + discount * ahead
            position = position.previous
        weight = trust * (1.0 if decision.explored else 1 - outcome_weight)
        weight = 1.0 if decision.analysis.proven else weight
        ahead = targets[index] = weight * decision.analysis.value + (1 - weight) * ahead
    return targets


def as_examples(
    rules: Rules,
    decisions: list[Decision],
    targets: NDArray[np.float64],
    end: Position,
    game: int,
    network: int,
) -> Examples:
    rows: list[int] = []  # the decision behind each example
    views: list[Copy] = []
    for index, (position, analysis, _, is_example) in enumerate(decisions):
        if is_example:
            views.append(Copy(rules.observe(position), analysis.moves, analysis.policy))
            views += rules.copies(position, analysis.policy)
            rows += [index] * (len(views) - len(rows))
    movers = [decisions[row].position.mover for row in rows]
    values = [decisions[row].analysis.value for row in rows]
    return Examples(
        **_shared_columns(rules, views, movers, values, game, network),
        ply=np.array([decisions[row].position.ply for row in rows], np.int32),
        result=np.tile(end.results.astype(np.float32), (len(rows), 1)),
        value_target=targets[rows].astype(np.float32),
    )


def as_episode(
    rules: Rules,
    decisions: list[Decision],
    end: Position,
    beyond: Sequence[float] | None,
    game: int,
    network: int,
) -> Episodes:
    """`beyond` is the value at the end if the episode was truncated, and None if it terminated."""
    views = [
        Copy(rules.observe(d.position), d.analysis.moves, d.analysis.policy) for d in decisions
    ]
    can_see = rules.truncates or not end.over
    last = rules.observe(end) if can_see else np.zeros(rules.observation_shape, np.float32)
    views.append(Copy(last, NO_MOVES, NO_CHANCES))
    movers = [decision.position.mover for decision in decisions]
    movers.append((movers[-1] + 1) % rules.players if end.over else end.mover)
    values = [*(decision.analysis.value for decision in decisions), beyond or [0.0] * rules.players]
    paid = [*(decision.position.results for decision in decisions), end.results, end.results]
    moves = [*(decision.move for decision in decisions), TRUNCATED if beyond else TERMINATED]
    return Episodes(
        **_shared_columns(rules, views, movers, values, game, network),
        move=np.array(moves, np.int32),
        reward=np.diff(np.array(paid), axis=0).astype(np.float32),
    )


def _shared_columns(
    rules: Rules, views: list[Copy], movers: list[int], values: list[Any], game: int, network: int
) -> dict[str, NDArray[Any]]:
    observations = np.array([view.observation for view in views], np.float32)
    return {
        "observation": compact(observations.reshape(-1, *rules.observation_shape)),
        "mover": np.array(movers, np.int16),
        "game": np.full(len(views), game, np.int64),
        "network": np.full(len(views), network, np.int32),
        "search_value": np.array(values, np.float32).reshape(-1, rules.players),
        "move_count": np.array([len(view.moves) for view in views], np.int32),
        "moves": np.concatenate([NO_MOVES, *(view.moves for view in views)]).astype(np.int32),
        "policy": np.concatenate([[], *(view.policy for view in views)]).astype(np.float16),
    }
