"""Games that people or bots have played, as trajectories to learn from.

No search stands behind them, so the policy's target is the move that was played, and the value's
is what the game then paid.
"""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from arena.gamefile import SavedGame
from arena.outcomes import awarded
from coach.episode import Decision, is_truncated, trajectory_of
from coach.examples import TERMINATED, Episodes, Trajectory
from games import InputError, Position, Rules
from games.rules import OVER
from mcts.search import Analysis

log = logging.getLogger("zerocoach")


def imitated(position: Position, move: int) -> Decision:
    policy = (position.moves == move).astype(float)
    choice = Analysis(
        best=move,
        moves=position.moves,
        priors=policy,
        visits=policy.astype(int),
        values=np.full(len(policy), np.nan),
        policy=policy,
        value=np.zeros_like(position.results),
        proven=False,
    )
    return Decision(position, choice, move)


def saved_trajectories(files: Sequence[Path], rules: Rules) -> Iterator[Trajectory]:
    """Each game that has a result, once. Among several files, one that is bad is skipped."""
    seen, unfinished = set(), 0
    for file in files:
        try:
            game = SavedGame.read(file, rules)
        except InputError as error:
            if not files[1:]:
                raise
            log.warning("%s It is skipped.", error)
            continue
        end = _settled(game)
        steps = [(before, after.last_move) for before, after in pairwise(end.path())]
        digest = hashlib.sha256(repr([move for _, move in steps]).encode()).digest()
        name = int.from_bytes(digest[:8]) >> 1
        decisions = [imitated(*step) for step in steps if step[0].mover >= 0][game.random_moves :]
        unfinished += not end.over
        if end.over and decisions and name not in seen:
            seen.add(name)
            final_value = np.zeros(rules.players) if is_truncated(rules, end) else None
            yield trajectory_of(rules, decisions, end, final_value, name, network=0)
    if unfinished:
        log.warning("%d of the saved games are unfinished, and so are skipped.", unfinished)


def _settled(game: SavedGame) -> Position:
    """The players' own verdict stands: they resign, and they agree on dead stones."""
    if game.winner is None:
        return game.end
    return replace(game.end, results=awarded(game.rules, game.winner), mover=OVER)


def recorded_trajectories(episodes: Episodes) -> Iterator[Trajectory]:
    """The finished games among those that `record` has kept."""
    for episode in episodes.games():
        moves = len(episode) - 1
        if episode.move[-1] != TERMINATED:
            continue
        yield Trajectory(
            game=int(episode.game[0]),
            network=0,
            observation=episode.observation.astype(np.float32),
            mover=episode.mover,
            ply=np.arange(moves + 1, dtype=np.int32),
            paid=np.roll(episode.reward, 1, axis=0).cumsum(axis=0),  # the last row pays nothing
            move=episode.move[:-1],
            search_value=episode.search_value[:-1].astype(np.float64),
            is_proven=np.zeros(moves, bool),
            is_exploratory=np.zeros(moves, bool),
            is_example=np.ones(moves, bool),
            move_count=episode.move_count[:-1],
            moves=episode.moves,
            policy=episode.policy.astype(np.float64),
            final_value=None,
            copies=[],
        )
