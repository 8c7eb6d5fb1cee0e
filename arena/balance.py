"""A game's design, measured by a player's games against itself.

Its searches add the noise of self-play, which varies the games by moves that the player itself
thinks sound. Random openings would measure who profits from bad moves instead.
Every interval is of 95%, and counts a repeated game once.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arena.analysis import searcher
from arena.elo import (
    Z_95,
    Standing,
    distinct_share,
    expected_score,
    first_place_shares,
    score_interval,
)
from arena.exact import Solution, Unsolved, solve
from arena.levels import stake
from arena.match import play_rounds
from arena.players import Player, SearchPlayer, play_game, tasks_at_once
from arena.reviewing import expected_results
from arena.workers import TaskMaker, Workers, run_in_order
from games import InputError, Position, Rules
from games.sampling import sample
from games.watchdog import Stop, supervise
from mcts.search import Request, Search, Task

LEAST_SIMS = 16
WEAKER = (64, 8)  # the lower strengths have this many times fewer simulations
DOUBLINGS = 6
SHOWN_OPENINGS = 3  # at each end
OPENING_GAMES = 1 / 4  # of the games, for each of those
CLEAR_LEAD = 0.1  # of the `stake`, over the next seat: between two, a win chance of 55%
LEAST_EXPECTED_USES = 5  # by random play, before a move counts as shunned


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float

    @classmethod
    def of_shares(cls, shares: NDArray[np.generic], distinct: float) -> Self:
        values = shares.astype(float).tolist()
        return cls(float(np.mean(values)), *score_interval(values, distinct))

    @classmethod
    def of_counts(cls, counts: Sequence[int], distinct: float) -> Self:
        mean = float(np.mean(counts))
        margin = Z_95 * float(np.std(counts)) / math.sqrt(len(counts) * distinct)
        return cls(mean, max(0.0, mean - margin), mean + margin)

    def differs_from(self, other: Self) -> bool:
        """By more than the margins of both, which add as the sides of a right triangle do."""
        lower, upper = sorted((self, other), key=lambda each: each.mean)
        return upper.mean - lower.mean > math.hypot(upper.mean - upper.low, lower.high - lower.mean)


class Played(NamedTuple):
    """One game of a player against itself."""

    results: NDArray[np.float64]  # by seat
    digest: int
    length: int  # the players' moves
    capped: bool
    lead_changes: int
    offered: dict[str, float]  # for each move that it could choose, how often random play would
    chosen: set[str]


@dataclass(frozen=True)
class Strength:
    """The games of one strength of play."""

    sims: int | None  # None for random play
    games: int
    distinct_games: int
    wins: list[Estimate]  # by seat, of first place alone
    draws: Estimate  # of first place shared
    scores: list[Estimate]  # by seat, with each draw shared out
    capped: int
    length: Estimate
    lengths: list[int]
    favoured: int | None  # the seat that is clearly ahead, unless most games are drawn
    verdict: str

    @classmethod
    def of(cls, sims: int | None, games: Sequence[Played]) -> Self:
        distinct = distinct_share([game.digest for game in games])
        shares = first_place_shares(np.array([game.results for game in games]))  # (games, seats)
        draws = Estimate.of_shares(shares.max(axis=1) < 1, distinct)
        scores = [Estimate.of_shares(seat, distinct) for seat in shares.T]
        lengths = [game.length for game in games]
        leader = int(shares.mean(axis=0).argmax())
        is_drawn = draws.low > 1 / 2
        favoured = leader if not is_drawn and scores[leader].low > 1 / len(scores) else None
        return cls(
            sims=sims,
            games=len(games),
            distinct_games=round(distinct * len(games)),
            wins=[Estimate.of_shares(seat == 1, distinct) for seat in shares.T],
            draws=draws,
            scores=scores,
            capped=sum(game.capped for game in games),
            length=Estimate.of_counts(lengths, distinct),
            lengths=sorted(lengths),
            favoured=favoured,
            verdict=_verdict(favoured, is_drawn),
        )

    def contradicts(self, other: Self) -> bool:
        """Verdicts also differ where two like results fall on either side of a threshold."""
        pairs = zip([*self.scores, self.draws], [*other.scores, other.draws], strict=True)
        return self.verdict != other.verdict and any(a.differs_from(b) for a, b in pairs)


@dataclass(frozen=True)
class Opening:
    moves: list[str]  # a first move, and those that a symmetry makes of it
    score: Estimate  # for the seat that makes it


@dataclass(frozen=True)
class UnusedMove:
    move: str
    games: int  # the distinct ones in which it could have been chosen
    at_most: float  # the share of such games that could still use it


@dataclass(frozen=True)
class Doubling:
    sims: int
    against: int
    score: Estimate  # of one player with `sims`, among others with fewer
    wins: bool  # whether that is clearly above even


@dataclass(frozen=True)
class Balance:
    game: str
    player: str
    strengths: list[Strength]  # from random play to the strongest
    lead_changes: Estimate  # in a game of the strongest, in whose own opinion the lead is
    openings: list[Opening]  # the few that look best and worst, by their score
    unused_moves: list[UnusedMove]
    doublings: list[Doubling]
    depth: int  # how many of those win
    exact: Solution | None
    unsolved: str  # why there is no exact value


def measure(
    player: Player,
    games: int,
    workers: Workers,
    seed: int = 0,
    solve_seconds: float = 10.0,
    progress: Callable[[int], object] = lambda games: None,
) -> Balance:
    """Play so many games at each strength and for each doubling, and a few for each opening."""
    engine, rules = require_measurable(player), player.rules
    play = partial(_self_play, workers=workers, progress=progress)
    by_sims = {
        sims: play(engine.with_sims(sims or 0), games, [seed, 0, sims or 0], is_random=not sims)
        for sims in _strengths(engine.sims)
    }
    openings = []
    for moves in _notable_openings(engine, workers, seed):
        played = play(engine, _opening_games(games), [seed, 1, moves[0]], first_move=moves[0])
        start = rules.start()
        score = Strength.of(engine.sims, played).scores[start.mover]
        openings.append(Opening([rules.move_name(start, move) for move in moves], score))
    doublings = [
        _doubling(engine, sims, games, workers, seed, progress) for sims in _ladder(engine.sims)
    ]

    stop = Stop(at=time.monotonic() + solve_seconds)
    try:
        [exact], unsolved = supervise([lambda: solve(rules, stop)], stop), ""
    except Unsolved as reason:
        exact, unsolved = None, str(reason)
    strongest = by_sims[engine.sims]
    distinct = distinct_share([game.digest for game in strongest])
    return Balance(
        game=rules.name,
        player=player.name,
        strengths=[Strength.of(sims, played) for sims, played in by_sims.items()],
        lead_changes=Estimate.of_counts([game.lead_changes for game in strongest], distinct),
        openings=sorted(openings, key=lambda opening: -opening.score.mean),
        unused_moves=_unused_moves(strongest),
        doublings=doublings,
        depth=sum(doubling.wins for doubling in doublings),
        exact=exact,
        unsolved=unsolved,
    )


def require_measurable(player: Player) -> SearchPlayer:
    engine, rules = searcher(player), player.rules
    if rules.players == 1 or sample(rules).cooperative:
        raise InputError(f"The seats of {rules.name} do not compete, so it has no balance.")
    if rules.hidden_information:
        raise InputError(
            f"balance compares searches, and they would see the secrets of {rules.name}. For each "
            "seat's share of the wins, pit a trained player against itself."
        )
    if engine.level or engine.move_seconds:
        raise InputError("balance compares numbers of simulations, and takes no level or clock.")
    if engine.sims < LEAST_SIMS:
        raise InputError(
            f"{engine.name} has {engine.sims} simulations, and comparing strengths of play takes "
            f"at least {LEAST_SIMS}."
        )
    return engine


def most_games(player: Player, games: int) -> int:
    """That `measure` plays."""
    matches = len(_strengths(player.sims)) + len(_ladder(player.sims))
    return matches * games + 2 * SHOWN_OPENINGS * _opening_games(games)


def _strengths(sims: int) -> list[int | None]:
    return [None, *(sims // fewer for fewer in WEAKER if sims >= 2 * fewer), sims]


def _ladder(sims: int) -> list[int]:
    return [sims >> step for step in reversed(range(DOUBLINGS)) if sims >> step >= 4]


def _opening_games(games: int) -> int:
    return math.ceil(games * OPENING_GAMES)


def _verdict(favoured: int | None, is_drawn: bool) -> str:
    if is_drawn:
        return "mostly drawn"
    return "no seat is clearly ahead" if favoured is None else f"favours player {favoured + 1}"


def _self_play(
    engine: SearchPlayer,
    games: int,
    seed: list[int],
    *,
    workers: Workers,
    progress: Callable[[int], object],
    is_random: bool = False,
    first_move: int | None = None,
) -> list[Played]:
    prepare = partial(_prepare_games, engine, seed, is_random, first_move)
    at_once, played = tasks_at_once([engine]), []
    for game in run_in_order(workers, prepare, games, at_once, portable=engine.portable):
        played.append(game)
        progress(1)
    return played


def _prepare_games(
    engine: SearchPlayer, seed: list[int], is_random: bool, first_move: int | None
) -> TaskMaker[Played]:
    rules = engine.rules
    search = Search(rules, engine.settings.changed(rule="gumbel"), engine.evaluator)

    def game(number: int) -> Task[Played]:
        outlooks = []

        def choose(position: Position, rng: np.random.Generator) -> Task[int]:
            if is_random or len(position.moves) == 1:
                return int(rng.choice(position.moves))
            analysis = yield search, Request(position, engine.sims, rng, explore=True)
            outlooks.append(position.results + analysis.value)
            return analysis.best

        start = rules.start() if first_move is None else rules.play(rules.start(), first_move)
        dice, rng = np.random.default_rng([*seed, number]).spawn(2)
        end = yield from play_game(rules, start, [choose] * rules.players, dice, rng)
        return _summary(rules, end, [*outlooks, end.results])

    return game


def _summary(rules: Rules, end: Position, outlooks: list[NDArray[np.float64]]) -> Played:
    path = end.path()
    offered, chosen = defaultdict[str, float](float), set()
    for before, after in pairwise(path):
        if before.mover >= 0 and len(before.moves) > 1:
            for move in before.moves.tolist():
                offered[rules.move_name(before, move)] += 1 / len(before.moves)
            chosen.add(rules.move_name(before, after.last_move))
    return Played(
        results=end.results,
        digest=hash(tuple(position.last_move for position in path)),
        length=sum(position.mover >= 0 for position in path),
        capped=end.capped,
        lead_changes=lead_changes(np.array(outlooks), CLEAR_LEAD * stake(rules)),
        offered=dict(offered),
        chosen=chosen,
    )


def lead_changes(outlooks: NDArray[np.float64], margin: float) -> int:
    """How often a clear lead passes to another seat, in (moves, players) expected results."""
    second, first = np.sort(outlooks, axis=1).T[-2:]
    leaders = outlooks.argmax(axis=1)[first - second > margin]
    return int(np.count_nonzero(np.diff(leaders)))


def _unused_moves(games: Sequence[Played]) -> list[UnusedMove]:
    distinct = {game.digest: game for game in games}.values()
    chosen = set[str]().union(*(game.chosen for game in distinct))
    chances: dict[str, list[float]] = {}
    for game in distinct:
        for name in game.offered.keys() - chosen:
            chances.setdefault(name, []).append(game.offered[name])
    unused = [
        UnusedMove(name, len(uses), at_most=score_interval([0.0] * len(uses))[1])
        for name, uses in chances.items()
        if sum(uses) >= LEAST_EXPECTED_USES
    ]
    return sorted(unused, key=lambda move: (-move.games, move.move))


def _notable_openings(engine: SearchPlayer, workers: Workers, seed: int) -> list[list[int]]:
    """A search ranks the first moves, and other games then score them: had those games chosen
    them too, the luckiest would look better than they are."""
    start = engine.rules.start()
    groups = list(_alike_moves(engine.rules, start)) if start.mover >= 0 else []
    if len(groups) <= 2 * SHOWN_OPENINGS:
        return groups if groups[1:] else []

    def prepare() -> TaskMaker[NDArray[np.float64]]:
        search = engine.search()
        return lambda n: expected_results(engine, search, start, groups[n][0], [seed])

    results = run_in_order(workers, prepare, len(groups), tasks_at_once([engine]))
    order = np.argsort([each[start.mover] for each in results])
    return [groups[n] for n in (*order[:SHOWN_OPENINGS], *order[-SHOWN_OPENINGS:])]


def _alike_moves(rules: Rules, position: Position) -> Iterator[list[int]]:
    """The moves in groups, by the symmetries that leave the position as it is."""
    view, images = rules.observe(position), []
    for symmetry in rules.symmetries:
        planes = view.reshape(-1, len(symmetry.cells))
        if np.array_equal(planes[:, symmetry.cells], planes):
            images.append(dict(enumerate(symmetry.moves.tolist())))
    left = position.moves.tolist()
    while left:
        alike = {left[0], *(image.get(left[0], left[0]) for image in images)}
        yield [move for move in left if move in alike]
        left = [move for move in left if move not in alike]


def _doubling(
    engine: SearchPlayer,
    sims: int,
    games: int,
    workers: Workers,
    seed: int,
    progress: Callable[[int], object],
) -> Doubling:
    seats = engine.rules.players
    players = [engine.with_sims(sims)] + [engine.with_sims(sims // 2)] * (seats - 1)
    count, rounds = math.ceil(games / seats), []
    for played in play_rounds(engine.rules, players, count, workers, seed=[seed, 2, sims]):
        rounds.append(played)
        progress(seats)
    standing = Standing.of("", 0, rounds)
    low, high = (expected_score(lead, seats) for lead in (standing.elo_low, standing.elo_high))
    return Doubling(sims, sims // 2, Estimate(standing.score, low, high), wins=low > 1 / seats)
