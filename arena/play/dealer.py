"""The page's API for a game with hidden information, which the server must hold itself.

The routes are the same. A `path` is no longer the moves, but a ticket for each step, and tickets
are random numbers that say nothing. A game belongs to the seat for which it was started.
"""

import logging
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arena.gamefile import SavedGame
from arena.play.api import SEEDS, Api
from arena.play.scenes import Json, pictured_scene, told_step
from arena.play.secrets import UNSEEN, last_step, veiled_scene, veiled_step
from games import CHANCE, InputError, Position, RulesError
from games.textfiles import as_text

log = logging.getLogger("zerocoach")

KEPT_GAMES = 1000  # those last asked about
TICKETS = 2**52  # which JavaScript holds exactly
NO_OPINION: Json = {"best": None, "choice": None, "outlook": None, "line": [], "moves": []}


@dataclass
class Moment:
    position: Position
    choice: int | None = None  # the engine's move, once it has thought
    next: dict[int, int] = field(default_factory=dict)  # tickets, by the moves that were played


@dataclass
class Deal:
    seat: int
    moments: dict[int, Moment] = field(default_factory=dict)  # by ticket

    @property
    def has_ended(self) -> bool:
        return any(moment.position.over for moment in self.moments.values())


class Dealer(Api):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._deals = OrderedDict[int, Deal]()  # by their first tickets
        self._salt = int(self._rng.integers(SEEDS))  # or a ticket would tell the engine's draws

    def describe(self) -> Json:
        offer = super().describe()
        return offer | {"game": offer["game"] | {"grid": None}, "hidden_information": True}

    def start(self, seat: int = 0) -> Json:
        with self._discreet():
            self._require_seat(seat)
            [ticket] = self._open(seat, [self.rules.roll(self.rules.start(), self._dice)])
            return self._scene_of(self._deals[ticket], ticket, seat)

    def scene(self, path: Sequence[int], seat: int = 0) -> Json:
        with self._discreet():
            return self._scene_of(self._find(path, seat)[0], path[-1], seat)

    def play(self, path: Sequence[int], move: str, seat: int = 0) -> Json:
        """A move stands until the game has ended, since another try would probe for secrets."""
        with self._discreet():
            rules, (deal, moment) = self.rules, self._find(path, seat)
            number = self._parse(moment, move, seat)
            if number not in moment.next:
                if moment.next and not deal.has_ended:
                    raise InputError("No move can be taken back while there are secrets.")
                after = rules.roll(rules.play(moment.position, number), self._dice)
                moment.next[number] = self._add(deal, after)
            return self._scene_of(deal, moment.next[number], seat)

    def think(
        self,
        path: Sequence[int],
        name: str,
        sims: int | None = None,
        level: int | None = None,
        move_seconds: float | None = None,
    ) -> Json:
        """For another seat the engine keeps its move, and `play` takes `UNSEEN` for it."""
        with self._discreet():
            deal, moment = self._find(path)
            position, player = moment.position, self._player(name, sims, level, move_seconds)
            if position.over:
                raise InputError("The game is over, so there is no move to choose.")
            # Each moment has its own draws, so that no secret decides how many are left over.
            rng = np.random.default_rng([self._salt, path[-1]])
            silent = NO_OPINION | {"heeds_sims": player.has_network}
            if position.mover == deal.seat:
                return self._opinion(player, position, rng) if player.is_fair else silent
            if moment.choice is None:
                choice = self._opinion(player, position, rng)["choice"]
                moment.choice = self.rules.parse_move(position, choice)
            return silent | {"best": UNSEEN, "choice": UNSEEN}

    def load(self, name: str, data: bytes, seat: int = 0) -> Json:
        self._require_seat(seat)
        game = SavedGame.parse(as_text(data), self.rules, source=name)
        stops = [position for position in game.end.path() if position.mover != CHANCE]
        with self._discreet():
            tickets = self._open(seat, stops)
            steps = [
                (told_step if stop.over else veiled_step)(self.rules, stop, seat)
                | {"added": [each]}
                for stop, each in zip(stops, tickets, strict=True)
            ]
        return {"steps": steps, "players": list(game.players), "random_moves": game.random_moves}

    def game(self, path: Sequence[int], players: Sequence[str], random_moves: int) -> SavedGame:
        with self._discreet():
            _, moment = self._find(path)
        if not moment.position.over:
            raise InputError("This game has secrets, so it is saved or reviewed once it is over.")
        return SavedGame(self.rules, moment.position, players, random_moves)

    def _find(self, path: Sequence[int], seat: int | None = None) -> tuple[Deal, Moment]:
        deal = self._deals.get(path[0]) if path else None
        if deal is None or path[-1] not in deal.moments:
            raise InputError("The server no longer holds this game's secrets. Start a new game.")
        self._deals.move_to_end(path[0])
        if seat is not None:
            self._require_seat(seat)
        if seat not in (None, deal.seat) and not deal.has_ended:
            raise InputError(f"This game was dealt to player {deal.seat + 1}. Start a new game.")
        return deal, deal.moments[path[-1]]

    def _parse(self, moment: Moment, move: str, seat: int) -> int:
        """The rules' own messages would tell the moves so far, and another seat's legal ones."""
        position = moment.position
        if position.over:
            raise InputError(f"The game is over: {move} is too late.")
        if position.mover != seat:
            if move != UNSEEN or moment.choice is None:
                raise InputError(f"Player {position.mover + 1} moves next, and only by the engine.")
            return moment.choice
        try:
            return self.rules.parse_move(position, move)
        except InputError:
            names = " ".join(self.rules.move_name(position, each) for each in position.moves)
            raise InputError(f"{move} is not a legal move. The legal moves are: {names}") from None

    def _open(self, seat: int, stops: Sequence[Position]) -> list[int]:
        """A game that has been played so far. It is known by its first ticket."""
        deal = Deal(seat)
        tickets = [self._add(deal, position) for position in stops]
        for earlier, ticket, position in zip(tickets, tickets[1:], stops[1:], strict=False):
            moment = deal.moments[earlier]
            moment.choice = last_step(position)[1].last_move
            moment.next[moment.choice] = ticket
        self._deals[tickets[0]] = deal
        if len(self._deals) > KEPT_GAMES:
            self._deals.popitem(last=False)
        return tickets

    def _add(self, deal: Deal, position: Position) -> int:
        ticket = int(self._rng.integers(TICKETS))
        deal.moments[ticket] = Moment(position)
        return ticket

    def _scene_of(self, deal: Deal, ticket: int, seat: int) -> Json:
        position = deal.moments[ticket].position
        show = pictured_scene if position.over else veiled_scene
        return show(self.rules, position, seat) | {"added": [ticket]}

    @contextmanager
    def _discreet(self) -> Iterator[None]:
        """One request at a time. A failing rule's message names every move, so it stays here."""
        try:
            with self._thinking:
                yield
        except RulesError as error:
            log.warning("%s", error)
            raise RulesError("A rule has failed. The server's terminal says how.") from None
