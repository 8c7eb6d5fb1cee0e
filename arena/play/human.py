"""A person at the terminal: the prompt for a move, and a player in a match."""

import sys
from collections.abc import Collection
from functools import partial
from typing import TextIO

import numpy as np

from arena.outcomes import ending
from arena.play.secrets import news
from arena.players import SimplePlayer
from games import InputError, Position, Rules
from games.watchdog import supervised

QUIT = "quit"


class Prompt:
    """Reads moves by name, one or several on a line, and asks again after a mistake."""

    def __init__(self, rules: Rules, out: TextIO, commands: Collection[str] = ()) -> None:
        self._rules = rules
        self._out = out
        self._commands = {*commands, QUIT}
        self._typed: list[str] = []  # words that are still to be read
        self.help = f"Type a move, or: {', '.join(['moves', *commands, QUIT])}."

    def ask(self, position: Position) -> int | str:
        """A legal move, or one of the commands. The end of the input is `QUIT`."""
        while True:
            if not self._typed:
                print(f"Your move, player {position.mover + 1}: ", end="", file=self._out)
                self._out.flush()
                try:
                    self._typed = [input().strip()]
                except EOFError:
                    return QUIT
                except UnicodeDecodeError:
                    self._typed = ["/help"]
            answer = supervised(partial(self._read, position))
            if answer is not None:
                return answer

    def rest_of_line(self) -> str:
        """What was typed after a command."""
        words, self._typed = self._typed, []
        return " ".join(words)

    def _read(self, position: Position) -> int | str | None:
        """A move outranks a command of its name, which a slash then marks, as in /quit."""
        typed = self._typed.pop(0)
        try:
            return self._rules.parse_move(position, typed)
        except InputError:
            word = typed.lower().removeprefix("/").replace("exit", QUIT)
        if word in self._commands:
            return word
        if len(typed.split()) > 1:
            self._typed = typed.split()
            return self._read(position)
        self._typed.clear()
        mistake = "" if word in ("moves", "help", "?", "") else f"{typed} is not a legal move. "
        names = " ".join(self._rules.move_name(position, move) for move in position.moves)
        print(f"{mistake}The legal moves are: {names}\n{self.help}", file=self._out)
        return None


class Human(SimplePlayer):
    """Speaks on standard error, which leaves standard output to the match's result."""

    interactive = True

    def __init__(self, rules: Rules) -> None:
        super().__init__("human", rules, self._insist)
        self._prompt = Prompt(rules, sys.stderr)

    def ask(self, position: Position) -> int | None:
        """The person's move, or None if they leave."""
        rules, seat = self.rules, position.mover
        if rules.hidden_information:
            path = position.path()
            since = max((each.ply for each in path[:-1] if each.mover == seat), default=0)
            told = [news(rules, each, seat) for each in path[since + 1 :] if each.mover >= 0]
            print(*filter(None, told), sep="\n", file=sys.stderr)
        print(f"\n{rules.draw_for(position, seat)}", file=sys.stderr)
        answer = self._prompt.ask(position)
        return answer if isinstance(answer, int) else None

    def see_ending(self, end: Position) -> None:
        print(f"\n{self.rules.draw(end)}\n{ending(self.rules, end)}", file=sys.stderr)

    def _insist(self, position: Position, rng: np.random.Generator) -> int:
        move = self.ask(position)
        if move is None:
            raise InputError("The input ended before the match did.")
        return move
