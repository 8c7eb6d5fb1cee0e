"""One game of self-play, from its opening to its `Trajectory`.

`play_episode` plays it in Python, for any rules and any search. `KernelGames` plays the same games
faster, where the rules are compiled.
"""

import itertools
import math
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.players import play_game
from coach.config import SelfPlaySettings
from coach.examples import Trajectory
from coach.records import PlayedGame
from games import Position, Rules
from games.rules import NO_MOVES
from mcts.search import Analysis, Request, Search, Task
from mcts.selfplay import EndedGame, SelfPlaySearch, Style, full_share, sims_for, temperature
from mcts.settings import SearchSettings
from mcts.tree import GUMBEL, PUCT

OPENING_TRIES = 20
CLEAR_LEAD = 0.5  # of the way from a draw to the best result
LONGEST_HOLD = 32  # of a repeated random move, in steps on average
STEADY_EPISODES = 0.5  # the share, where steps are small and episodes reach their cap


@dataclass
class SelfPlayState:
    """What changes over a run. Games in flight see it change."""

    champion: int = 0  # its iteration
    bootstrap_weight: float = 1.0  # of its values in the targets, from 0 to 1
    temperature: float | None = None  # for every move, if a schedule gives one
    has_met_cap: bool = False  # some game of the run has reached the cap on moves
    steps_left: float = math.inf  # at 0, the games in flight are truncated


class Decision(NamedTuple):
    position: Position
    analysis: Analysis
    move: int
    is_example: bool = True


def play_episode(
    search: Search, settings: SelfPlaySettings, seed: list[int], state: SelfPlayState
) -> Task[tuple[Trajectory, PlayedGame]]:
    """One game from a random opening: search, choose a move, and note both."""
    rules = search.rules
    dice, rng = np.random.default_rng(seed).spawn(2)
    began = time.monotonic()
    start = _opening(rules, settings.opening_plies or 0, dice)
    random_move = _explorer(rules, settings.random_moves or 0, state.champion > 0, rng)
    # A goal may need many exact steps in a row, which the search's noise would never let happen.
    # The sign of that is an episode that runs out of time. Until then, the noise is worth more.
    is_steady = rules.small_steps and state.has_met_cap and rng.random() < STEADY_EPISODES
    decisions: list[Decision] = []

    def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
        if state.steps_left <= 0:
            return None
        state.steps_left -= 1
        style = style_of(search.rules, search.settings, settings, state)
        lead = decisions[-1].analysis.value.max() if decisions else -math.inf
        is_full = rng.random() < full_share(style, lead)
        sims = sims_for(style, len(position.moves), is_full)
        analysis = yield search, Request(position, sims, rng, explore=is_full)
        move = random_move(position)
        freedom = temperature(style, len(decisions))
        if move is None and is_steady and not freedom:
            move = int(analysis.moves[analysis.policy.argmax()])
        elif move is None:
            move = analysis.draw_move(freedom, rng)
        decisions.append(Decision(position, analysis, move, is_full))
        return move

    end = yield from play_game(rules, start, [choose] * rules.players, dice, rng)
    game = int(rng.integers(2**63))
    final_value = None
    if is_truncated(rules, end):
        onward = end
        if end.over:
            onward = Position(end.state, None, -1, 0, end.results, 0, np.arange(rules.actions))
        final_value = (yield search, Request(onward, 0, rng)).value
    trajectory = trajectory_of(rules, decisions, end, final_value, game, state.champion)
    return _finished(trajectory, end.capped, began)


def style_of(
    rules: Rules, search: SearchSettings, settings: SelfPlaySettings, state: SelfPlayState
) -> Style:
    best = float(rules.result_range[1])
    clear_lead = rules.draw_result + CLEAR_LEAD * (best - rules.draw_result)
    first = settings.temperature
    if first is None:
        first = 0.0 if search.rule == "gumbel" else 1.0  # Gumbel's noise draws the move
    last = min(first, settings.final_temperature)
    if state.temperature is not None:
        first = last = state.temperature
    return Style(
        sims=search.sims,
        full_searches=settings.full_searches,
        clear_lead=clear_lead if clear_lead < best and not rules.scored else math.inf,
        certain_lead=best,
        least_share=float(settings.decided_searches or 1),
        quick_rule=GUMBEL if search.match_rule == "gumbel" else PUCT,
        random_moves=float(settings.random_moves or 0),
        first_temperature=float(first),
        last_temperature=float(last),
        half_life=settings.temperature_half_life,
    )


class KernelGames:
    """A pool of the same games as `play_episode`'s, whose moves never leave the kernel."""

    def __init__(
        self,
        search: SelfPlaySearch,
        settings: SelfPlaySettings,
        seeds: Iterator[list[int]],
        state: SelfPlayState,
    ) -> None:
        self._search = search
        self._settings = settings
        self._seeds = seeds
        self._state = state
        self._began: dict[np.random.Generator, float] = {}

    def run(self, stop: threading.Event) -> Iterator[tuple[Trajectory, PlayedGame]]:
        search, settings, state = self._search, self._settings, self._state
        style = style_of(search.rules, search.settings, settings, state)
        while not stop.is_set():
            for seed in itertools.islice(self._seeds, search.vacancies):
                dice, rng = np.random.default_rng(seed).spawn(2)
                start = _opening(search.rules, settings.opening_plies or 0, dice)
                if not start.over:  # a deal may end the game
                    search.begin(start, dice, rng)
                    self._began[rng] = time.monotonic()
            if not self._began:
                return
            moves_before = search.counts["moves"]
            for ended in search.play(style):
                began = self._began.pop(ended.rng)
                yield _finished(self._trajectory(ended), ended.capped, began)
            state.steps_left -= search.counts["moves"] - moves_before

    def _trajectory(self, ended: EndedGame) -> Trajectory:
        decisions = ended.decisions
        next_seat = (decisions["mover"][-1] + 1) % self._search.rules.players
        last_ply = ended.start.ply + len(ended.paid) - 1
        return Trajectory(
            game=int(ended.rng.integers(2**63)),
            network=self._state.champion,
            observation=ended.observations,
            mover=np.append(decisions["mover"], next_seat).astype(np.int16),
            ply=np.append(decisions["ply"], last_ply).astype(np.int32),
            paid=ended.paid,
            move=decisions["move"],
            search_value=ended.values,
            is_proven=decisions["is_proven"],
            is_exploratory=decisions["is_exploratory"],
            is_example=decisions["is_example"],
            move_count=decisions["move_count"],
            moves=ended.options["move"],
            policy=ended.options["policy"],
            final_value=None,
            copies=[],
        )


def _finished(trajectory: Trajectory, capped: bool, began: float) -> tuple[Trajectory, PlayedGame]:
    # Two runs of one seed draw the same numbers, and their games must still differ by name.
    digest = zlib.crc32(trajectory.policy.tobytes() + trajectory.move.astype(np.int64).tobytes())
    return replace(trajectory, game=trajectory.game ^ digest), PlayedGame(
        results=trajectory.paid[-1].tolist(),
        length=int(trajectory.ply[-1]),
        steps=len(trajectory),
        capped=capped,
        mean_value=float(trajectory.search_value[:, 0].sum()) / max(len(trajectory), 1),
        seconds=time.monotonic() - began,
    )


def is_truncated(rules: Rules, end: Position) -> bool:
    """Whether play stopped with returns still to come. At its cap, a board game is really over."""
    return not end.over or (end.capped and rules.truncates)


def trajectory_of(
    rules: Rules,
    decisions: Sequence[Decision],
    end: Position,
    final_value: NDArray[np.float64] | None,
    game: int,
    network: int,
) -> Trajectory:
    """A game that was played on linked positions, as flat arrays."""
    positions = [decision.position for decision in decisions]
    analyses = [decision.analysis for decision in decisions]
    observations = np.zeros((len(decisions) + 1, *rules.observation_shape), np.float32)
    for row, position in enumerate(positions):
        observations[row] = rules.observe(position)
    if rules.truncates or not end.over:
        observations[-1] = rules.observe(end)
    movers = [position.mover for position in positions]
    next_seat = (movers[-1] + 1) % rules.players if movers else 0
    path = end.path()[positions[0].ply if positions else end.ply :]
    return Trajectory(
        game=game,
        network=network,
        observation=observations,
        mover=np.array([*movers, next_seat if end.over else end.mover], np.int16),
        ply=np.array([position.ply for position in [*positions, end]], np.int32),
        paid=np.array([position.results for position in path]),
        move=np.array([decision.move for decision in decisions], np.int32),
        search_value=np.array([each.value for each in analyses]).reshape(-1, rules.players),
        is_proven=np.array([each.proven for each in analyses], bool),
        is_exploratory=np.array([_is_exploratory(decision) for decision in decisions], bool),
        is_example=np.array([decision.is_example for decision in decisions], bool),
        move_count=np.array([len(each.moves) for each in analyses], np.int32),
        moves=np.concatenate([NO_MOVES, *(each.moves for each in analyses)]).astype(np.int32),
        policy=np.concatenate([[], *(each.policy for each in analyses)]),
        final_value=final_value,
        copies=[
            (row, copy)
            for row, decision in enumerate(decisions)
            if decision.is_example
            for copy in rules.copies(decision.position, decision.analysis.policy)
        ],
    )


def _opening(rules: Rules, most_moves: int, rng: np.random.Generator) -> Position:
    for _ in range(OPENING_TRIES):
        position = rules.play_randomly(rules.start(), rng, int(rng.integers(most_moves + 1)))
        if not position.over:
            return position
    return rules.roll(rules.start(), rng)


def _explorer(
    rules: Rules, share: float, is_trained: bool, rng: np.random.Generator
) -> Callable[[Position], int | None]:
    """One game's random moves: a function that returns one, or None to follow the search.

    Where steps are small, independent random ones cancel out. So there, a random move repeats the
    last one, for a time whose mean differs by episode, and that pushes the episode somewhere new.
    An untrained champion makes no other moves.
    """
    change = 1.0  # the chance of a new favourite, at each random move
    last = -1
    if rules.small_steps and share:
        change = LONGEST_HOLD ** -rng.random()
        share = share * rng.exponential() if is_trained else 1.0

    def random_move(position: Position) -> int | None:
        nonlocal last
        if rng.random() >= share:
            return None
        if change == 1 or rng.random() < change or last not in position.moves:
            last = int(position.moves[int(rng.random() * len(position.moves))])
        return last

    return random_move


def _is_exploratory(decision: Decision) -> bool:
    """Whether the move played was neither the search's choice nor its policy's favourite."""
    analysis = decision.analysis
    return decision.move not in (analysis.best, analysis.moves[analysis.policy.argmax()])
