"""Games in which every move is drawn from a policy, and the rows that they leave to learn from."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coach.episode import SelfPlayState
from coach.examples import Table, compact
from coach.records import PlayedGame
from coach.selfplay import Played, SelfPlayJob
from games import Rules
from games.evaluator import Evaluator
from games.rules import OVER
from games.sampling import sample
from mcts.lockstep import Lockstep, Standstill
from mcts.tree import Floats, Integers
from nets.mmd import OPTIMISM
from nets.snapshot import Snapshot

COMPILED_MOVES, PYTHON_MOVES = 8000, 1000  # in one batch of games
BATCH_NUMBERS = 2**22  # of observations and of moves, in one step of a batch
LEAST_LOG_POLICY = -9.0  # a move that has fallen out of use can come back from here


@dataclass(frozen=True)
class Turns(Table):
    """Its `policy` is the slow one of `MirrorNetwork`, and its `search_value` the network's."""

    algorithm = "mmd"
    move: NDArray[np.int32]  # the one played
    move_target: NDArray[np.float32]  # its lambda return, for the mover
    value_target: NDArray[np.float32]  # (rows, players)


class Step(NamedTuple):
    """One move in each of n games. Values are what is still to be paid."""

    games: Integers  # (n,)
    mover: Integers
    paid: Floats  # (n, players) so far
    observation: NDArray[np.float32]
    legal: NDArray[np.bool_]  # (n, actions)
    logits: NDArray[np.float32]  # (n, actions)
    values: NDArray[np.float32]  # (n, players), the mover's first
    move_values: NDArray[np.float32]  # (n, actions)
    move: Integers


def batch_size(rules: Rules) -> int:
    """Games that fill the network's batches, and are soon over."""
    moves = COMPILED_MOVES if rules.compiled else PYTHON_MOVES
    fitting = BATCH_NUMBERS // (math.prod(rules.observation_shape) + rules.actions)
    return max(2 * rules.players, min(round(moves / sample(rules).length), fitting))


def play_batch(
    rules: Rules,
    evaluator: Evaluator,
    count: int,
    rng: np.random.Generator,
    random_moves: float = 0.0,
    rival: Evaluator | None = None,
) -> tuple[list[Step], Standstill]:
    """The evaluator's moves in so many games, and their ends.

    With a rival, it has only the seat `game % players`, and the rival has the others.
    """
    batch = Lockstep.of(rules, rng.bit_generator.random_raw(count))
    now = batch.now

    def choose(games: Integers, evaluator: Evaluator, random_moves: float) -> Step:
        observation = now.observation[games].reshape(-1, *rules.observation_shape)
        legal = now.legal[games]
        logits, values, move_values = evaluator(observation)
        if not np.isfinite(logits).all():
            raise FloatingPointError("The network returned a number that is not finite.")
        is_random = rng.random((len(games), 1)) < random_moves
        totals = np.where(is_random, legal, softmax(logits, legal)).cumsum(1)
        move = (totals <= rng.random((len(games), 1)) * totals[:, -1:]).sum(1)
        seen = now.mover[games], now.paid[games], observation, legal
        return Step(games, *seen, logits, values, move_values, move)

    steps = []
    while len(games := np.flatnonzero(now.mover != OVER)):
        is_own = (now.mover[games] == games % rules.players) | (rival is None)
        if is_own.any():
            steps.append(choose(games[is_own], evaluator, random_moves))
            batch.play(steps[-1].games, steps[-1].move)
        if rival and not is_own.all():
            batch.play(games[~is_own], choose(games[~is_own], rival, 0.0).move)
    return steps, now


def move_targets(steps: list[Step], results: Floats, outcome_weight: float) -> list[Floats]:
    """Lambda returns that go from each turn of a seat to its own next one.

    With r what it is paid until then, and v' the mean of Q' there under its policy:

        G = r + v' + lambda * (G' - Q'(the next move))

    Taking Q' off again removes the luck of that draw (Harutyunyan et al., 2016).
    """
    totals = results.copy()  # (games, players) what each seat expects in all, from its next turn
    targets = []
    for step in reversed(steps):
        rows = np.arange(len(step.games))
        paid = step.paid[rows, step.mover]
        targets.append(totals[step.games, step.mover] - paid)
        value = (softmax(step.logits, step.legal) * step.move_values).sum(1)
        surprise = targets[-1] - step.move_values[rows, step.move]
        totals[step.games, step.mover] = paid + value + outcome_weight * surprise
    return targets[::-1]


def turns_of(
    steps: list[Step], results: Floats, outcome_weight: float, scale: float, network: int
) -> Turns:
    """`scale` is the `value_scale` of the network that played."""
    all_steps = Step(*map(np.concatenate, zip(*steps, strict=True)))
    legal, players = all_steps.legal, results.shape[1]
    slow_policy = softmax(all_steps.logits - OPTIMISM * all_steps.move_values / scale, legal)
    by_seat = (np.arange(players) - all_steps.mover[:, None]) % players
    return Turns(
        observation=compact(all_steps.observation),
        mover=all_steps.mover.astype(np.int16),
        game=all_steps.games,
        network=np.full(len(legal), network, np.int32),
        search_value=np.take_along_axis(all_steps.values, by_seat, 1),
        move_count=legal.sum(1, np.int32),
        moves=legal.nonzero()[1].astype(np.int32),
        policy=slow_policy[legal].clip(math.exp(LEAST_LOG_POLICY)).astype(np.float16),
        move=all_steps.move.astype(np.int32),
        move_target=np.concatenate(move_targets(steps, results, outcome_weight), dtype=np.float32),
        value_target=(results[all_steps.games] - all_steps.paid).astype(np.float32),
    )


def softmax(logits: NDArray[Any], legal: NDArray[np.bool_]) -> NDArray[Any]:
    logits = np.where(legal, logits, -np.inf)
    weights = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))


class LockstepJob(SelfPlayJob):
    """Self-play in whole batches of games, so that one champion makes all the moves of a game."""

    def load_kernels(self, champion: Snapshot) -> None:
        Lockstep.of(self.rules, np.zeros(0, np.uint64))

    def start(self, worker: int) -> Callable[..., Played]:
        return partial(self._play, worker, itertools.count())

    def _play(
        self,
        worker: int,
        calls: "itertools.count[int]",
        champion: Snapshot,
        state: SelfPlayState,
        steps: int,
        examples: int,
        seconds: float,
    ) -> Played:
        """One batch, which takes about a call's seconds by its size."""
        began = time.monotonic()
        rules, settings = self.rules, self.config.selfplay
        rng = np.random.default_rng([*self.seed, worker, champion.iteration, next(calls)])
        count = settings.parallel_games or batch_size(rules)
        count = min(count, math.ceil(examples / sample(rules).length) + rules.players)
        made, ends = play_batch(rules, champion.evaluator, count, rng, settings.random_moves or 0)
        if not made:  # chance ended every game
            return Played([], [], 0, Counter())
        scale = float(champion.network.value_scale)
        turns = turns_of(made, ends.paid, settings.outcome_weight, scale, champion.iteration)
        moves = np.bincount(turns.game, minlength=count)
        values = np.bincount(turns.game, turns.search_value[:, 0], count) / np.maximum(moves, 1)
        columns = (each.tolist() for each in (ends.paid, ends.ply, moves, ends.capped, values))
        games = list(map(PlayedGame, *columns, itertools.repeat(time.monotonic() - began)))
        return Played([turns], games, len(turns), Counter(evals=len(turns), batches=len(made)))
