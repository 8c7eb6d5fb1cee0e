"""A GTP engine as a player: `gtp:COMMAND`."""

import queue
from itertools import pairwise

import numpy as np

from arena.faults import PlayerError
from arena.gtp.notation import COLOURS, PASS, RESIGN, Notation
from arena.gtp.process import EngineFault, EngineProcess
from arena.players import Player, SimplePlayer
from games import InputError, Position, Rules


def gtp_player(name: str, rules: Rules) -> Player:
    return SimplePlayer(name, rules, EnginePool(name, rules).choose)


class Engine:
    """A process, and the moves that are on its board."""

    def __init__(self, command: str, rules: Rules) -> None:
        self.notation = Notation(rules)
        self.process = EngineProcess(command)
        self._played: list[int] | None = None  # None until its board has been cleared

    def set_up(self) -> None:
        notation, rules = self.notation, self.notation.rules
        commands = [f"boardsize {notation.size}"] if notation.size else []
        commands += [] if notation.komi is None else [f"komi {notation.komi:g}"]
        for command, answer in zip(commands, self.process.ask(commands), strict=True):
            if not answer.accepted:
                self.process.close()
                raise InputError(f'it refused "{command}": {answer.text}')
        # If it refuses a first move, it counts its rows from the other side.
        start = rules.start()
        trial = [self._play(start, start.moves[0])] if notation.flip_matters else []
        if not self.process.ask(["clear_board", *trial])[-1].accepted:
            notation.rows_from_top = not notation.rows_from_top

    def choose(self, position: Position) -> int | None:
        """None if it resigns."""
        self._bring_to(position)
        command = f"genmove {COLOURS[position.mover]}"
        [answer] = self.process.ask([command])
        played, self._played = self._played or [], None
        if not answer.accepted:
            raise EngineFault(f'refused "{command}": {answer.text}')
        if answer.text.lower() == RESIGN:
            return None
        move = self.notation.move(position, answer.text)
        if move is None:
            raise EngineFault(f'answered "{command}" with "{answer.text}", which is not legal')
        self._played = [*played, move]
        return move

    def _bring_to(self, position: Position) -> None:
        """Games take turns at one engine. Play on from its board if possible, or else replay."""
        steps = [(before, after.last_move) for before, after in pairwise(position.path())]
        moves, played = [move for _, move in steps], self._played
        is_on_the_way = played is not None and moves[: len(played)] == played
        commands: list[tuple[str, bool]] = []  # each with whether it may be refused
        if not is_on_the_way:
            played = []
            commands.append(("clear_board", False))
        for before, move in steps[len(played or []) :]:
            command = self._play(before, move)
            # Some engines of Othello make a forced pass by themselves.
            commands.append((command, len(before.moves) == 1 and command.endswith(PASS)))
        answers = self.process.ask([command for command, _ in commands])
        for (command, is_optional), answer in zip(commands, answers, strict=True):
            if not (answer.accepted or is_optional):
                raise EngineFault(f'refused "{command}": {answer.text}')
        self._played = moves

    def _play(self, position: Position, move: int) -> str:
        return f"play {COLOURS[position.mover]} {self.notation.word(position, move)}"


class EnginePool:
    """An engine for each thread that wants a move at the same time. They end with the pool."""

    def __init__(self, name: str, rules: Rules) -> None:
        self._name, self._rules = name, rules
        self._start = rules.key(rules.start())
        self._idle: queue.SimpleQueue[Engine] = queue.SimpleQueue()
        self._idle.put(self._new_engine())  # so that a wrong command fails at once

    def choose(self, position: Position, rng: np.random.Generator) -> int | None:
        if self._rules.key(position.path()[0]) != self._start:
            raise InputError(f"{self._name} can reach a position only by moves from the start.")
        if len(position.moves) == 1:
            return int(position.moves[0])
        try:
            engine = self._idle.get_nowait()
        except queue.Empty:
            engine = self._new_engine()
        try:
            move = engine.choose(position)
        except EngineFault as fault:
            where = self._rules.whereabouts(position)
            words = engine.process.last_words()
            raise PlayerError(f"{self._name}, {where}, {fault}.{words}") from None
        self._idle.put(engine)
        return move

    def _new_engine(self) -> Engine:
        engine = Engine(self._name.partition(":")[2], self._rules)
        try:
            engine.set_up()
        except EngineFault as fault:
            raise PlayerError(f"{self._name} {fault}.{engine.process.last_words()}") from None
        except InputError as error:
            raise InputError(f"{self._name} cannot play {self._rules.name}: {error}.") from None
        return engine
