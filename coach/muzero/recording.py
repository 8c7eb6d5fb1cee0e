"""A person's games, typed or played by keys, as episodes for Reanalyse's demonstrations."""

import secrets
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tomli_w

from arena.play.window import Window, require_frames
from arena.players import play_game
from coach.episode import Decision, is_truncated, trajectory_of
from coach.examples import Episodes
from coach.imitation import imitated
from coach.muzero.algorithm import episode_of
from games import InputError, Position, Rules
from games.textfiles import parse_toml, read_text
from mcts.search import Pool, Task
from nets.files import write_whole

Person: TypeAlias = Callable[[Position], int | None]  # a move, or None on leaving


def demonstrate(
    rules: Rules, person: Person, dice: np.random.Generator
) -> tuple[Episodes | None, Position]:
    """One game, with the person in every seat. If they leave, it is kept as truncated."""
    decisions: list[Decision] = []
    no_value = np.zeros(rules.players)

    def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
        yield from ()
        try:
            move = person(position)
        except KeyboardInterrupt:
            return None
        if move is not None:
            decisions.append(imitated(position, move))
        return move

    game = play_game(rules, rules.start(), [choose] * rules.players, dice, dice)
    [end] = Pool(iter([game]), size=1).run(threading.Event())  # here, since a window needs that
    if not decisions:
        return None, end
    final_value = no_value if is_truncated(rules, end) else None
    name = secrets.randbits(63)
    return episode_of(trajectory_of(rules, decisions, end, final_value, name, network=0)), end


class Keyboard:
    """The action is that of the largest chord held, such as `left+up`, or else the idle one."""

    def __init__(
        self, rules: Rules, file: Path, keys: Sequence[str], idle: str | None, fps: float | None
    ) -> None:
        """What is given outranks what `file` has saved, which outranks the digits."""
        self._rules, self._file = require_frames(rules), file
        names = [self._rules.action_name(move) for move in range(rules.actions)]
        saved = parse_toml(read_text(file), file) if file.exists() else {}
        given = dict(item.partition("=")[::2] for item in keys)
        chords: Any = given or saved.get("keys") or dict(zip("1234567890", names, strict=False))
        if not isinstance(chords, dict):
            raise InputError(f'{file} must list its keys under [keys], as in left = "0".')
        self.keys = {chord.strip().lower(): str(action).strip() for chord, action in chords.items()}
        self.idle = str(saved.get("idle", names[0]) if idle is None else idle)
        for action in (*self.keys.values(), self.idle):
            if action not in names:
                raise InputError(
                    f"{action!r} is not an action of {rules.name}. Write KEY=ACTION, with one of: "
                    + " ".join(names[:30])
                )
        self._moves = {frozenset(c.split("+")): names.index(a) for c, a in self.keys.items()}
        self._idle_move, self._window = names.index(self.idle), Window(rules.name)
        for key in (key for chord in self._moves for key in chord):
            if not self._window.knows(key):
                raise InputError(
                    f"There is no key {key!r}. Keys are named as in a, 1, left, space."
                )
        self._frame_seconds, self._due = 1 / (fps or self._rules.frames_per_second), 0.0

    def save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        write_whole(self._file, tomli_w.dumps({"idle": self.idle, "keys": self.keys}).encode())

    def __call__(self, position: Position) -> int | None:
        """An episode waits for its first key. So does a position that forbids the action."""
        self._window.show(self._rules.frame(position))
        while self._window.is_open:
            time.sleep(max(0.0, self._due - time.monotonic()))
            self._due, held = time.monotonic() + self._frame_seconds, self._window.keys()
            chords = [chord for chord in self._moves if chord <= held]
            move = self._moves[max(chords, key=len)] if chords else self._idle_move
            if (held or position.ply > 1) and move in position.moves and self._window.is_open:
                return move
        return None
