"""What the playing page can ask for. The page holds its game and sends it with every request,
so the server remembers nothing, and serves any number of tabs."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from arena.analysis import analyse, choose_move
from arena.play.scenes import Json, describe_game, opinion, pictured_scene
from arena.players import Player, SearchPlayer
from games import CHANCE, InputError, Position, Rules

SEEDS = 2**31  # the outcomes of chance that can only be sampled


class Api:
    def __init__(
        self,
        rules: Rules,
        players: Mapping[str, Callable[[], Player]],
        *,
        sims: int,
        max_sims: int,
        seed: int,
    ) -> None:
        """`players` has, by name, a function that loads each. No other is ever opened."""
        self.rules, self.sims, self.max_sims = rules, sims, max_sims
        self._players = {name: cache(load) for name, load in players.items()}
        self._dice, self._rng = (np.random.default_rng([seed, stream]) for stream in (0, 1))
        self._thinking = threading.Lock()  # one search at a time bounds cores and memory

    def describe(self) -> Json:
        limits = {"sims": self.sims, "max_sims": self.max_sims}
        return {"game": describe_game(self.rules), "players": list(self._players), **limits}

    def start(self, seat: int = 0) -> Json:
        return self._show(self.rules.roll(self.rules.start(), self._dice), seat)

    def scene(self, path: Sequence[int], seat: int = 0) -> Json:
        """The scene that `start` or `play` gave for this path, once more."""
        return self._show(self._position(path), seat)

    def play(self, path: Sequence[int], move: str, seat: int = 0) -> Json:
        """The scene after a move, and after whatever chance then does."""
        rules, position = self.rules, self._position(path)
        after = rules.play(position, rules.parse_move(position, move))
        return self._show(rules.roll(after, self._dice), seat)

    def think(self, path: Sequence[int], name: str, sims: int) -> Json:
        """A player's opinion. One that does not search has only a best move."""
        if name not in self._players:
            raise InputError(f"There is no player {name} here.")
        if not 0 <= sims <= self.max_sims:
            raise InputError(f"sims must be from 0 to {self.max_sims:,}, not {sims}.")
        position = self._position(path)
        with self._thinking:
            player, seed = self._players[name](), int(self._rng.integers(SEEDS))
            if not isinstance(player, SearchPlayer):
                best = self.rules.move_name(position, choose_move(player, position, seed))
                return {"best": best, "outlook": None, "moves": [], "heeds_sims": False}
            heeds_sims = player.evaluator is not None  # rollout:N always takes its N
            view = analyse(player.with_sims(sims) if heeds_sims else player, position, seed)
            shown = opinion(self.rules, position, view, by_playouts=not heeds_sims)
            return shown | {"heeds_sims": heeds_sims}

    def _show(self, position: Position, seat: int) -> Json:
        if not 0 <= seat < self.rules.players:
            raise InputError(f"seat must be from 0 to {self.rules.players - 1}, not {seat}.")
        return pictured_scene(self.rules, position, seat)

    def _position(self, path: Sequence[int]) -> Position:
        """Replay every move and outcome, checking each, to a point where no chance is pending."""
        position = self.rules.start()
        for move in path:
            if not 0 <= move < SEEDS:
                raise InputError(f"{move} is not a move of {self.rules.name}.")
            position = self.rules.play(position, move)
        if position.mover == CHANCE:
            raise InputError(f"Chance moves next {self.rules.whereabouts(position)}.")
        return position
