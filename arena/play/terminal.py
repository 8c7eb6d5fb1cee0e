"""A game at the terminal, between people and an engine."""

import itertools
import sys
from collections.abc import Collection
from functools import partial
from pathlib import Path

import numpy as np

from arena import gamefile, sgf
from arena.analysis import analyse, choose_move, line_names
from arena.faults import Resignation
from arena.gamefile import SavedGame
from arena.levels import FULL_STRENGTH
from arena.outcomes import ending
from arena.play.human import QUIT, Prompt
from arena.play.scenes import Json, favourites, opinion, scene
from arena.play.secrets import news
from arena.players import Player, SearchPlayer
from games import InputError
from games.specs import folder_name
from games.watchdog import supervised

VIEWED_MOVES = 10


class TerminalGame:
    """Rules run under the watchdog, and the main thread alone waits for the keyboard."""

    def __init__(self, engine: Player, seats: Collection[int], seed: int) -> None:
        """People take `seats`, and the engine takes the others."""
        self.engine, self.rules, self.seats = engine, engine.rules, seats
        # The seat from which secrets are kept. Someone who only watches may see all.
        self._viewer = min(seats) if seats and self.rules.hidden_information else None
        if self._viewer is not None and len(seats) > 1:
            raise InputError(f"{self.rules.name} has secrets, so a terminal seats only one person.")
        self._adviser = engine  # for hints, which a low level would get wrong on purpose
        if engine.level:
            self._adviser = engine.with_strength(None, FULL_STRENGTH, engine.move_seconds)
        self._dice, self._rng = (np.random.default_rng([seed, stream]) for stream in (0, 1))
        self._prompt = Prompt(self.rules, sys.stdout, ["hint", "view", "undo", "save", "load"])
        self._file: Path | None = None  # which is kept up with the game
        self._own_files: set[Path] = set()  # those that hold this game, and may be overwritten
        self._random_moves = 0
        self.position = supervised(lambda: self.rules.roll(self.rules.start(), self._dice))

    def play(self) -> None:
        """Until the game ends, the person quits, or the input does."""
        print(self._prompt.help if self.seats else "The engine plays every seat.")
        shown = None
        while not self.position.over:  # not `play_game`, since a move can be taken back
            if self.position.mover not in self.seats:
                try:
                    print(supervised(self._engine_moves), flush=True)
                except Resignation as resignation:
                    print(resignation)
                    self._keep_file_up(winner=1 - self.position.mover)
                    return
            else:
                if shown is not self.position:
                    print(supervised(self._board))
                    shown = self.position
                answer = self._prompt.ask(self.position)
                if answer == QUIT:
                    print("\nThe game is left unfinished.")
                    return
                print(supervised(partial(self._reply, answer)))
            self._keep_file_up()
        print(f"{supervised(self._board)}\n{ending(self.rules, self.position)}")

    def load(self, path: Path) -> str:
        """Go on from the end of a saved game. No file is kept up with it until it is saved."""
        game = SavedGame.read(path, self.rules)
        self.position, self._random_moves = game.end, game.random_moves
        self._file, self._own_files = None, {path.resolve()}
        return f"Loaded {path}."

    def save(self, path: Path) -> str:
        """Now and after each move. If the file holds anything else, the name gets a number."""
        note = ""
        if path.is_file() and path.resolve() not in self._own_files:
            numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
            note = f"{path} exists already. "
            path = next(other for other in numbered if not other.exists())
        if not self._has_secrets:
            self._saved_game().write(path)
        elif not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent}.")
        elif path.suffix.lower() == sgf.SUFFIX:
            sgf.require_go(self.rules)
        self._file = path
        self._own_files.add(path.resolve())
        if self._has_secrets:
            return f"{note}The game has secrets, so it will be saved in {path} once it is over."
        return f"{note}The game is saved in {path}, and will be after each move."

    @property
    def _has_secrets(self) -> bool:
        return self._viewer is not None and not self.position.over

    def _keep_file_up(self, winner: int | None = None) -> None:
        if self._file is not None and not self._has_secrets:
            self._saved_game(winner).write(self._file)

    def _saved_game(self, winner: int | None = None) -> SavedGame:
        level = f" at level {self.engine.level}" if self.engine.level else ""
        seats = range(self.rules.players)
        names = ["human" if seat in self.seats else self.engine.name + level for seat in seats]
        return SavedGame(self.rules, self.position, names, self._random_moves, winner)

    def _reply(self, answer: int | str) -> str:
        if isinstance(answer, int):
            return self._make(answer)
        if self._has_secrets and answer == "undo":
            return "No move can be taken back while there are secrets."
        if self._has_secrets and answer in ("hint", "view") and not self.engine.is_fair:
            return f"{self.engine.name} may see the secrets, so it gives no advice."
        if answer not in ("save", "load"):
            return {"hint": self._hint, "view": self._view, "undo": self._undo}[answer]()
        usual = self._file or folder_name(self.rules.name) + gamefile.SUFFIX
        path = Path(self._prompt.rest_of_line() or usual)
        try:
            return self.save(path) if answer == "save" else self.load(path)
        except InputError as error:
            return str(error)

    def _make(self, move: int) -> str:
        before = self.position
        self.position = self.rules.roll(self.rules.play(before, move), self._dice)
        seat = self._viewer
        if seat is not None and (self._has_secrets or self.rules.narrate(before, move, seat)):
            return news(self.rules, self.position, seat)
        step = scene(self.rules, self.position, before)
        chance = f" Chance: {' '.join(step['chance'])}." if step["chance"] else ""
        return f"Player {before.mover + 1} plays {step['move']}.{chance}"

    def _engine_moves(self) -> str:
        return self._make(choose_move(self.engine, self.position, self._seed()))

    def _board(self) -> str:
        rules, position, seat = self.rules, self.position, self._viewer
        return f"\n{rules.draw(position) if seat is None else rules.draw_for(position, seat)}\n"

    def _hint(self) -> str:
        try:
            move = choose_move(self._adviser, self.position, self._seed())
        except Resignation:
            return "The engine would resign."
        return f"The engine would play {self.rules.move_name(self.position, move)}."

    def _view(self) -> str:
        if not isinstance(self.engine, SearchPlayer):
            return f"{self.engine.name} does not search, so it has no view. Ask for a hint."
        analysis = analyse(self._adviser, self.position, self._seed())
        table = _table(opinion(self.rules, self.position, analysis), self.rules.scored)
        line = line_names(self.rules, self.position, analysis)
        return f"{table}\nExpected line: {' '.join(line)}"

    def _undo(self) -> str:
        turns = [each for each in self.position.path()[:-1] if each.mover in self.seats]
        if not turns:
            return "There is no move of yours to take back."
        self.position = turns[-1]
        return "Taken back."

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))


def _table(view: Json, is_scored: bool) -> str:
    """The engine's favourite moves."""
    moves = favourites(view)
    width = max(4, *(len(move["name"]) for move in moves))
    lines = [f"{'move':>{width}}   prior  visits  {'final score' if is_scored else 'win chance'}"]
    for move in moves[:VIEWED_MOVES]:
        value = (
            "" if move["value"] is None else format(move["value"], ",.1f" if is_scored else ".0%")
        )
        lines.append(
            f"{move['name']:>{width}}  {move['prior']:6.1%}  {move['visits']:6}  {value:>10}"
        )
    how = ", by proof" if view["proven"] else ""
    return "\n".join([*lines, f"Best: {view['best']}{how}"])
