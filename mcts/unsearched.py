"""What stands in for a search where it would see secrets: the network's own answer."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from games import InputError, Position, Rules
from games.evaluator import Evaluator
from mcts.search import Analysis, Request, checked


class Unsearched:
    """Answers requests in batches, as `Search` does, from the observation and the legal moves."""

    def __init__(self, rules: Rules, evaluator: Evaluator) -> None:
        self.rules = rules
        self._evaluate = checked(evaluator, rules, Counter())
        self._waiting: list[tuple[Position, Callable[[Analysis], None]]] = []

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, request: Request, then: Callable[[Analysis], None]) -> None:
        self.rules.require_decision(request.position)
        self._waiting.append((request.position, then))

    def step(self) -> None:
        waiting, self._waiting = self._waiting, []
        answers = self._evaluate(np.stack([self.rules.observe(each) for each, _ in waiting]))
        if len(answers) != 3:
            raise InputError(
                f"{self.rules.name} has hidden information, and this network was trained without "
                "that, by a search that saw it. Train a new one into another --out."
            )
        for (position, then), *answer in zip(waiting, *answers, strict=True):
            then(self._analysis(position, *answer))

    def _analysis(
        self,
        position: Position,
        logits: NDArray[Any],
        values: NDArray[Any],
        move_values: NDArray[Any],
    ) -> Analysis:
        moves = position.moves
        bounds = (-np.inf, np.inf) if self.rules.scored else self.rules.result_range
        policy = np.exp(logits[moves] - logits[moves].max(), dtype=np.float64)
        policy /= policy.sum()
        best = int(moves[policy.argmax()])
        return Analysis(
            best=best,
            moves=moves,
            priors=policy,
            visits=np.zeros(len(moves), np.int64),
            values=move_values[moves].astype(np.float64).clip(*bounds),
            policy=policy,
            value=np.roll(values.astype(np.float64), position.mover).clip(*bounds),
            proven=False,
            line=(best,),
        )
