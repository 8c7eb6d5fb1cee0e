"""A GTP engine's process, which never outlives ours."""

import os
import queue
import re
import shlex
import signal
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from arena.faults import move_timeout, too_slow
from games import InputError

ANSWER = re.compile(r"([=?])\d*(?:\s+(.*))?")
LONGEST_LINE, LAST_WORDS, MOST_UNREAD = 300, 8, 10_000
GRACE = 1.0  # seconds for an engine to quit by itself

# It waits for the end of its input, which comes however we die, and then kills its own group.
GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


class Answer(NamedTuple):
    accepted: bool
    text: str  # its first line


class EngineFault(Exception):
    """What an engine did wrong, as words that follow its name."""


class EngineProcess:
    def __init__(self, command: str) -> None:
        self._timeout = move_timeout()
        self._answers: queue.Queue[Answer | None] = queue.Queue()  # None once it has gone
        self._words: deque[str] = deque(maxlen=LAST_WORDS)
        self._process, guard = _start(command)
        self.close = weakref.finalize(self, _end, self._process, guard)
        self._readers = [
            threading.Thread(target=_read, args=(stream, self._words, answers), daemon=True)
            for stream, answers in (
                (self._process.stdout, self._answers),
                (self._process.stderr, None),
            )
        ]
        for reader in self._readers:
            reader.start()

    def ask(self, commands: Sequence[str]) -> list[Answer]:
        """Send the commands all at once, which spares a wait for each."""
        assert self._process.stdin is not None
        with suppress(OSError):  # the engine has ended, which the reader will report
            self._process.stdin.write("".join(f"{command}\n" for command in commands).encode())
            self._process.stdin.flush()
        return [self._answer(command) for command in commands]

    def last_words(self) -> str:
        """End the engine, and return the last lines that it wrote, to follow a message."""
        self.close()
        for reader in self._readers:
            reader.join(GRACE)
        lines = [f"\n  {line}" for line in self._words.copy()]
        return " Its last words:" + "".join(lines) if lines else ""

    def _answer(self, command: str) -> Answer:
        try:
            answer = self._answers.get(timeout=self._timeout)
        except queue.Empty:
            raise EngineFault(f'was sent "{command}" and {too_slow(self._timeout)}') from None
        if answer is None:
            self.close()
            status = self._process.returncode
            how = f"by signal {-status}" if status < 0 else f"with status {status}"
            raise EngineFault(f'was sent "{command}" and ended {how}')
        return answer


def _start(command: str) -> tuple[subprocess.Popen[bytes], subprocess.Popen[bytes] | None]:
    """The engine, without a shell. On POSIX, it and its children share a group with a guard."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"Cannot read the command gtp:{command}: {error}.") from None
    if not words:
        raise InputError('gtp: needs a command, as in "gtp:gnugo --mode gtp".')
    pipe, guard = subprocess.PIPE, None
    if os.name == "posix":
        guard = subprocess.Popen(GUARD, stdin=pipe, stdout=subprocess.DEVNULL, process_group=0)
    try:
        engine = subprocess.Popen(
            words if guard else command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            process_group=guard.pid if guard else None,
        )
    except OSError as error:
        if guard:
            guard.communicate()
        raise InputError(f"Cannot start the engine {words[0]}: {error.strerror}.") from None
    return engine, guard


def _read(stream: IO[bytes], words: deque[str], answers: queue.Queue[Answer | None] | None) -> None:
    """Keep a stream's last lines and, from standard output, pass the answers on."""
    with stream:
        while data := stream.readline(LONGEST_LINE):
            line = "".join(c if c.isprintable() else " " for c in data.decode(errors="replace"))
            answer = ANSWER.fullmatch(line.rstrip())
            if answer and answers and answers.qsize() < MOST_UNREAD:
                answers.put(Answer(accepted=answer[1] == "=", text=answer[2] or ""))
            elif line.strip():
                words.append(line.rstrip())
    if answers:
        answers.put(None)


def _end(engine: subprocess.Popen[bytes], guard: subprocess.Popen[bytes] | None) -> None:
    assert engine.stdin is not None
    with suppress(OSError), engine.stdin:
        engine.stdin.write(b"quit\n")
    with suppress(subprocess.TimeoutExpired):
        engine.wait(GRACE)
    engine.kill()
    if guard:
        os.killpg(guard.pid, signal.SIGKILL)
        guard.communicate()
    engine.wait()
