"""A game at the terminal, between people and an engine."""

import sys
from collections.abc import Collection
from functools import partial

import numpy as np

from arena.analysis import analyse, choose_move
from arena.play.human import QUIT, Prompt
from arena.play.scenes import Json, ending, opinion, scene
from arena.players import Player, SearchPlayer
from games.watchdog import supervised

VIEWED_MOVES = 10


class TerminalGame:
    """Rules run under the watchdog, and the main thread alone waits for the keyboard."""

    def __init__(self, engine: Player, seats: Collection[int], seed: int) -> None:
        """People take `seats`, and the engine takes the others."""
        self.engine, self.rules, self.seats = engine, engine.rules, seats
        self._dice, self._rng = (np.random.default_rng([seed, stream]) for stream in (0, 1))
        self.position = supervised(lambda: self.rules.roll(self.rules.start(), self._dice))

    def play(self) -> None:
        """Until the game ends, the person quits, or the input does."""
        commands = {"hint": self._hint, "view": self._view, "undo": self._undo}
        prompt = Prompt(self.rules, sys.stdout, commands)
        print(prompt.help if self.seats else "The engine plays every seat.")
        shown = None
        while not self.position.over:  # not `play_game`, since a move can be taken back
            if self.position.mover not in self.seats:
                print(supervised(self._engine_moves), flush=True)
                continue
            if shown is not self.position:
                print(supervised(self._board))
                shown = self.position
            answer = prompt.ask(self.position)
            if answer == QUIT:
                print("\nThe game is left unfinished.")
                return
            reply = partial(self._make, answer) if isinstance(answer, int) else commands[answer]
            print(supervised(reply))
        print(f"{supervised(self._board)}\n{ending(self.rules, self.position)}")

    def _make(self, move: int) -> str:
        before = self.position
        self.position = self.rules.roll(self.rules.play(before, move), self._dice)
        step = scene(self.rules, self.position, before)
        chance = f" Chance: {' '.join(step['chance'])}." if step["chance"] else ""
        return f"Player {before.mover + 1} plays {step['move']}.{chance}"

    def _engine_moves(self) -> str:
        return self._make(choose_move(self.engine, self.position, self._seed()))

    def _board(self) -> str:
        return f"\n{self.rules.draw(self.position)}\n"

    def _hint(self) -> str:
        move = choose_move(self.engine, self.position, self._seed())
        return f"The engine would play {self.rules.move_name(self.position, move)}."

    def _view(self) -> str:
        if not isinstance(self.engine, SearchPlayer):
            return f"{self.engine.name} does not search, so it has no view. Ask for a hint."
        view = opinion(self.rules, self.position, analyse(self.engine, self.position, self._seed()))
        return _table(view, self.rules.scored)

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
    moves = sorted(view["moves"], key=lambda move: (-move["visits"], -move["prior"]))
    width = max(4, *(len(move["name"]) for move in moves))
    lines = [f"{'move':>{width}}   prior  visits  {'final score' if is_scored else 'win chance'}"]
    for move in moves[:VIEWED_MOVES]:
        value = (
            "" if move["value"] is None else format(move["value"], ",.1f" if is_scored else ".0%")
        )
        lines.append(
            f"{move['name']:>{width}}  {move['prior']:6.1%}  {move['visits']:6}  {value:>10}"
        )
    return "\n".join([*lines, f"Best: {view['best']}" + ", by proof" * view["proven"]])
