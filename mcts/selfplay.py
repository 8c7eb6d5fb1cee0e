"""Self-play's loop over moves, inside the kernel.

At a few simulations a move, a return to Python after each search would cost as much as the tree
does, and would keep the learner from the GIL. So with compiled rules, a tree whose search is done
notes its result, plays the move, rolls the dice and starts the next search by itself. Python sees
a game only when it has ended.

These are exactly the games of `coach.episode.play_episode`, which says the same in plain Python
and serves all other rules. Both draw the same numbers from the same NumPy generators.
"""

import ctypes
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from games import CHANCE, Position, Rules, State
from games.evaluator import Evaluator, Model
from games.laws import Entries
from mcts.compiled import AT_TREE, CompiledExpander, copy_state, watched
from mcts.jit import array_helper, borrowed, helper, kernel, next_bits
from mcts.search import Search
from mcts.settings import SearchSettings
from mcts.solver import is_proven
from mcts.tree import (
    DONE,
    GUMBEL,
    IDLE,
    ROOT,
    Constants,
    Floats,
    Forest,
    Integers,
    Records,
    Tree,
    grown,
    open_search,
    record,
    tree_at,
)

QUICK_SHARE = 5  # a move that yields no example gets a fifth of the simulations

# What a game needs next. A MOVED one needs its dice rolled and its next search opened.
VACANT, MOVED, SEARCHING, ENDED = range(4)

GENERATOR = record(function="i8", state="i8")  # the addresses by which a kernel draws from one
GAME = record(
    stage="i8",
    first_ply="i8",
    plies="i8",  # since then, with those of chance
    decisions="i8",
    options="i8",  # the legal moves of all its decisions
    room="i8",  # for so many legal moves it waits, if it does
)
DECISION = record(
    ply="i4",
    mover="i2",
    move="i4",
    move_count="i4",
    is_proven="?",
    is_exploratory="?",
    is_example="?",
)
OPTION = record(move="i4", policy="f8")


class Style(NamedTuple):
    """How self-play spends its simulations and chooses its moves: see `SelfPlaySettings`."""

    sims: int
    full_searches: float
    clear_lead: float  # the value from which a seat counts as far ahead
    certain_lead: float  # and as sure to win
    least_share: float  # of the full searches, that is left then
    quick_rule: int  # at the root of the other searches, which is that of matches
    random_moves: float
    first_temperature: float
    last_temperature: float
    half_life: float


class GamesInFlight(NamedTuple):
    """The games in flight, one for each tree of a forest. All arrays have that axis first."""

    head: Records  # GAME
    rng: Records  # GENERATOR, of the players
    dice: Records
    state: Integers  # (state,) as it stands
    moves: Integers  # (plies,) with those of chance
    decisions: Records  # (plies,) DECISION
    values: Floats  # (plies, players) of each decision's search
    options: Records  # (options,) OPTION


class EndedGame(NamedTuple):
    start: Position
    rng: np.random.Generator
    decisions: Records  # (T,) DECISION
    values: Floats  # (T, players)
    options: Records  # OPTION
    observations: NDArray[np.float32]  # (T + 1, ...) before each decision, then zeros
    paid: Floats  # (plies + 1, players) the totals so far
    capped: bool


@helper
def full_share(style: Style, lead: float) -> float:
    """The chance that a move gets a full search, after one that gave its best seat this value.

    Moves hardly matter once a game is decided, so the chance falls in a line from a clear lead to a
    certain one. Unlike a resignation, that still plays the game out, and so corrects a wrong value.
    """
    if lead <= style.clear_lead:
        return style.full_searches
    doubt = (style.certain_lead - lead) / (style.certain_lead - style.clear_lead)
    return style.full_searches * max(doubt, style.least_share)


@helper
def sims_for(style: Style, legal_moves: int, is_full: bool) -> int:
    """A move's simulations, with playout cap randomisation (Wu, 2019). A forced move needs only
    its value."""
    if legal_moves == 1:
        return min(style.sims, 1)
    return style.sims if is_full else style.sims // QUICK_SHARE


@helper
def temperature(style: Style, moves_made: int) -> float:
    """It halves its distance to the last temperature in each half-life."""
    distance = style.first_temperature - style.last_temperature
    return style.last_temperature + distance * math.pow(0.5, moves_made / style.half_life)


class SelfPlaySearch(Search):
    """A forest in which each tree plays a whole game."""

    _expander: CompiledExpander

    def __init__(
        self, rules: Rules, settings: SearchSettings, evaluator: Evaluator, trees: int
    ) -> None:
        super().__init__(rules, settings, evaluator)
        self._grow(trees=trees)
        self._in_flight: dict[int, tuple[Position, np.random.Generator, np.random.Generator]] = {}
        self._games = GamesInFlight(
            head=np.zeros(trees, GAME),
            rng=np.zeros(trees, GENERATOR),
            dice=np.zeros(trees, GENERATOR),
            state=np.zeros((trees, len(rules.start().state)), np.int64),
            moves=np.zeros((trees, 64), np.int64),
            decisions=np.zeros((trees, 64), DECISION),
            values=np.zeros((trees, 64, rules.players)),
            options=np.zeros((trees, 256), OPTION),
        )
        self._expander.root_of = self._position
        self._load_kernels()

    @staticmethod
    def suits(rules: Rules, settings: SearchSettings, evaluator: Evaluator) -> bool:
        searches_rules = rules.compiled is not None and not isinstance(evaluator, Model)
        return searches_rules and settings.rule == "gumbel"

    @property
    def vacancies(self) -> int:
        return len(self._games.head) - len(self._in_flight)

    def begin(self, start: Position, dice: np.random.Generator, rng: np.random.Generator) -> None:
        """Start a game in a vacant tree."""
        games = self._games
        t = int(np.argmax(games.head["stage"] == VACANT))
        games.head[t] = MOVED, start.ply, 0, 0, 0, 0
        games.state[t] = start.state
        games.dice[t] = _addresses(dice)
        games.rng[t] = _addresses(rng)
        self._in_flight[t] = start, dice, rng  # which keeps those addresses valid

    def play(self, style: Style) -> Iterator[EndedGame]:
        """Advance every game by one batch, and yield those that have ended."""
        expander, head = self._expander, self._games.head
        arrays = expander.rules, expander.states, expander.trail
        with watched(self.rules, lambda: self._position(int(expander.trail[AT_TREE]))):
            moves, sims = make_moves(self._forest, self._constants, self._games, style, *arrays)
        self.counts.update(moves=moves, sims=sims)
        if room := int(head["room"].max()):
            self._make_room_for(room)
        for t in np.flatnonzero(head["stage"] == ENDED).tolist():
            yield self._ended(t)
        self._advance()

    def use(self, evaluator: Evaluator) -> None:
        super().use(evaluator)
        self._expander.root_of = self._position
        stages = self._games.head["stage"]
        stages[stages == SEARCHING] = MOVED
        self._forest.head["phase"] = IDLE

    def _load_kernels(self) -> None:
        """By calls that have nothing to do."""
        expander, style = self._expander, Style(0, 1.0, 0.0, 0.0, 0.0, GUMBEL, 0.0, 0.0, 0.0, 1.0)
        arrays = expander.rules, expander.states, expander.trail
        make_moves(self._forest, self._constants, self._games, style, *arrays)
        start = self.rules.start().state
        rows = np.zeros((0, 0), np.float32), np.zeros((0, 0))
        transcribe(self._expander.rules, self._constants, start, start[:0], *rows)

    def _position(self, t: int) -> Position:
        """Where a game stands, played again in Python so that a failing rule gets its message."""
        position = self._in_flight[t][0]
        for move in self._games.moves[t, : self._games.head["plies"][t]].tolist():
            position = self.rules.play(position, move)
        return position

    def _make_room_for(self, legal_moves: int) -> None:
        games = self._games
        trees = len(games.head)
        plies = 2 * int(games.head["plies"].max())
        options = 2 * (int(games.head["options"].max()) + legal_moves)
        self._grow(moves=legal_moves)
        self._games = games._replace(
            moves=grown(games.moves, trees, plies),
            decisions=grown(games.decisions, trees, plies),
            values=grown(games.values, trees, plies),
            options=grown(games.options, trees, options),
        )
        games.head["room"] = 0

    def _ended(self, t: int) -> EndedGame:
        games, rules = self._games, self.rules
        game = games.head[t]
        start, _, rng = self._in_flight.pop(t)
        moves = games.moves[t, : game["plies"]]
        count = game["decisions"]
        observations = np.zeros((count + 1, math.prod(rules.observation_shape)), np.float32)
        paid = np.tile(start.results, (len(moves) + 1, 1))
        packed = self._expander.rules
        is_over = transcribe(packed, self._constants, start.state, moves, observations, paid)
        game["stage"] = VACANT
        return EndedGame(
            start=start,
            rng=rng,
            decisions=games.decisions[t, :count].copy(),
            values=games.values[t, :count].copy(),
            options=games.options[t, : game["options"]].copy(),
            observations=observations.reshape(-1, *rules.observation_shape),
            paid=paid,
            capped=not is_over,
        )


def _addresses(rng: np.random.Generator) -> tuple[int, int]:
    interface = rng.bit_generator.ctypes
    return ctypes.cast(interface.next_uint64, ctypes.c_void_p).value or 0, interface.state_address


@kernel
def make_moves(
    forest: Forest,
    c: Constants,
    games: GamesInFlight,
    style: Style,
    rules: Entries,
    states: Integers,
    trail: Integers,
) -> tuple[int, int]:
    """Make the move of each search that is done, and open the next. Returns moves and sims."""
    moves = sims = 0
    for t in range(len(games.head)):
        tree = tree_at(forest, t)
        state = borrowed(games.state)[t]
        trail[AT_TREE] = t
        if games.head[t].stage == SEARCHING and tree.head.phase == DONE:
            moves += 1
            sims += tree.head.sims
            rules.play(state, choose_and_record(tree, games, t, style))
        if games.head[t].stage == MOVED:
            roll_and_open(tree, c, games, t, style, rules, state)
            copy_state(state, states[t, ROOT])
    return moves, sims


@helper
def choose_and_record(tree: Tree, games: GamesInFlight, t: int, style: Style) -> int:
    """Choose the move to play, and note it with all that its search has found."""
    game = games.head[t]
    node = tree.nodes[ROOT]
    root = tree.root[: node.count]
    favourite = 0
    for i in range(len(root)):
        option = games.options[t, game.options + i]
        option.move = tree.edges[i].move
        option.policy = root[i].policy
        if root[i].policy > root[favourite].policy:
            favourite = i

    chosen = tree.head.best
    heat = temperature(style, game.decisions)
    if random(games.rng[t]) < style.random_moves:
        chosen = int(random(games.rng[t]) * len(root))
    elif heat > 0:
        chosen = draw_move(root, root[favourite].policy, heat, random(games.rng[t]))

    decision = games.decisions[t, game.decisions]
    decision.ply = node.ply
    decision.mover = node.mover
    decision.move = tree.edges[chosen].move
    decision.move_count = len(root)
    decision.is_proven = is_proven(tree, ROOT)
    decision.is_exploratory = chosen != tree.head.best and chosen != favourite
    decision.is_example = tree.head.explores != 0  # only a full search explores
    for seat in range(len(tree.carry)):  # which now holds the best move's value
        games.values[t, game.decisions, seat] = tree.carry[seat]
    games.moves[t, game.plies] = decision.move
    game.plies += 1
    game.decisions += 1
    game.options += len(root)
    game.stage = MOVED
    tree.head.phase = IDLE
    return int(decision.move)


@helper
def draw_move(root: Records, top: float, heat: float, share: float) -> int:
    """The move at this share of the way through policy ** (1 / heat)."""
    total = 0.0
    for move in root:
        total += (move.policy / top) ** (1 / heat)
    so_far = 0.0
    for i in range(len(root)):
        so_far += (root[i].policy / top) ** (1 / heat)
        if so_far > share * total:
            return i
    return len(root) - 1


@array_helper
def roll_and_open(
    tree: Tree,
    c: Constants,
    games: GamesInFlight,
    t: int,
    style: Style,
    rules: Entries,
    state: State,
) -> None:
    """Roll the dice, and then end the game or open its next search, as far as there is room."""
    game = games.head[t]
    while not (rules.is_over(state) or game.first_ply + game.plies >= c.max_moves):
        if game.plies == games.moves.shape[1]:
            game.room = 1
            return
        if rules.mover(state) != CHANCE:
            open_move(tree, games, t, style, len(rules.legal_moves(state)))
            return
        games.moves[t, game.plies] = outcome(rules.chances(state), random(games.dice[t]))
        game.plies += 1
        rules.play(state, games.moves[t, game.plies - 1])
    game.stage = ENDED


@helper
def open_move(tree: Tree, games: GamesInFlight, t: int, style: Style, legal_moves: int) -> None:
    game = games.head[t]
    rng = games.rng[t]
    if legal_moves > min(len(tree.root), games.options.shape[1] - game.options):
        game.room = legal_moves
        return
    lead = -math.inf
    if game.decisions:
        for value in games.values[t, game.decisions - 1]:
            lead = max(lead, value)
    is_full = random(rng) < full_share(style, lead)
    rule = GUMBEL if is_full else style.quick_rule
    sims = sims_for(style, legal_moves, is_full)
    seed = next_bits(rng.function, rng.state)
    open_search(tree, rule, is_full, sims, game.first_ply + game.plies, seed)
    for i in range(legal_moves):
        tree.root[i].noise = -math.log(-math.log(1 - random(rng))) if is_full else 0.0
    game.stage = SEARCHING


@helper
def outcome(chances: Floats, share: float) -> int:
    """The outcome at this share of the way through the probabilities."""
    total = 0.0
    for chance in chances:
        total += chance
    so_far = 0.0
    for i in range(len(chances)):
        so_far += chances[i]
        if chances[i] > 0 and so_far >= share * total:
            return i
    return len(chances) - 1


@helper
def random(generator: Any) -> float:
    """As `Generator.random`."""
    return float(next_bits(generator.function, generator.state) >> np.uint64(11)) / 2.0**53


@kernel
def transcribe(
    rules: Entries,
    c: Constants,
    start: State,
    moves: Integers,
    observations: NDArray[np.float32],
    paid: Floats,
) -> bool:
    """Play a game again, for what each decision saw and what had been paid after each ply.

    Returns whether it came to its own end, and not to its cap.
    """
    state = start.copy()
    row = 0
    for ply in range(len(moves)):
        if rules.mover(state) != CHANCE:
            observation = rules.observe(state)
            for i in range(len(observation)):
                observations[row, i] = observation[i]
            row += 1
        rules.play(state, moves[ply])
        if c.scored or rules.is_over(state):
            results = rules.results(state)
            for seat in range(len(results)):
                paid[ply + 1, seat] = results[seat]
        elif ply == len(moves) - 1:
            for seat in range(paid.shape[1]):
                paid[ply + 1, seat] = c.draw
    return bool(rules.is_over(state))
