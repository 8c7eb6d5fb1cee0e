"""The command line: picks a command, parses its flags, and turns failures into exit statuses."""

import importlib
import io
import os
import re
import signal
import sys
import threading
import time
import traceback
from collections.abc import Sequence
from contextlib import nullcontext
from errno import EFBIG, ENOSPC, EROFS

from coach.shell import BAD_INPUT, DONE, FAILED, INTERRUPTED, discard, program

BEGAN = time.monotonic()  # a budget in minutes includes the slow imports
LARGEST_COUNT = 10**8  # of games, episodes, trials and the like
NO_MEMORY = re.compile("out of memory|allocate memory")  # in the errors of torch and onnxruntime

# Each is a module of `coach.commands`, with a dataclass `Arguments` and a function `run`.
COMMANDS = {
    "train": "Learn a game by self-play, or resume a run",
    "pit": "Play a match between checkpoints or other players",
    "analyse": "Show the search's view of a position, or score a file of positions",
    "evaluate": "Score a player of a one-player game",
    "bench": "Measure the speed of self-play",
    "play": "Play against a checkpoint in the terminal",
    "serve": "Play against it in a browser, and see what it thinks",
    "review": "Go through a saved game, and find its worst mistakes",
    "gtp": "Be a GTP engine, for programs such as Sabaki and GoGui",
    "rate": "Rate a run's checkpoints, or a list of players, in a tournament",
    "report": "Write the report of a run, or of several on shared axes",
    "balance": "Test a game's design: its seats, openings, length and depth",
    "export": "Write a network as an ONNX file",
    "record": "Play a game or an environment yourself, for a run to learn from",
    "examples": "Describe, merge, split, binarize or export stored examples",
    "tune": "Search for good settings",
    "games": "List the bundled games and the environments, or describe one",
    "new-game": "Write a small working game to edit",
    "check": "Prove that a game's rules are sound",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default this process's own, and return its exit status."""
    if argv is None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _main(sys.argv[1:], BEGAN) if argv is None else _main(list(argv), time.monotonic())
    except KeyboardInterrupt:
        if argv is None and threading.active_count() > 1:
            sys.stdout.flush()
            os._exit(INTERRUPTED)  # a thread that waits for the keyboard would abort a normal exit
        return INTERRUPTED


def _main(words: list[str], began: float) -> int:
    if words[:1] in (["-h"], ["--help"], ["help"]):
        print(_overview())
        return DONE
    if not words or words[0].startswith("-"):
        words = ["train", "connect4", *words]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's names, on any terminal
    for library in ("OMP", "OPENBLAS", "MKL"):  # we decide ourselves which cores are busy
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # a user's file may import it before we do

    from coach.console import show_warnings
    from games import InputError, RulesError

    try:
        with show_warnings():
            return _run(words[0], words[1:], began)
    except SystemExit as request:
        print(f"error: your code called exit({request.code!r}).", file=sys.stderr)
        return FAILED
    except BrokenPipeError:  # as in `zerocoach games | head`
        discard(sys.stdout)
        return FAILED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        whole = " What was saved before is whole." if error.errno in (ENOSPC, EROFS, EFBIG) else ""
        print(f"error: {where}{error.strerror or error}.{whole}", file=sys.stderr)
        return FAILED
    except (InputError, RulesError, FloatingPointError) as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else FAILED
    except Exception as error:
        if isinstance(error, MemoryError) or NO_MEMORY.search(str(error)):
            advice = "Use fewer games, simulations or threads, or a smaller network or batch."
            print(f"error: Out of memory. {advice}", file=sys.stderr)
        else:
            traceback.print_exc()
        return FAILED


def _run(name: str, words: list[str], began: float) -> int:
    import tyro

    from games.errors import InputError, nearest

    if name not in COMMANDS:
        raise InputError(
            f"Unknown command {name!r}.{nearest(name, COMMANDS)} "
            f"The commands are {', '.join(COMMANDS)}."
        )
    command = importlib.import_module(f"coach.commands.{name.replace('-', '_')}")
    try:
        arguments = tyro.cli(
            command.Arguments,
            prog=f"{program()} {name}",
            args=words,
            config=(tyro.conf.DisallowNone,),
        )
    except SystemExit as request:  # after --help, or a message about a flag
        return int(request.code or DONE)
    for flag, value in vars(arguments).items():
        if isinstance(value, int) and flag != "seed" and abs(value) > LARGEST_COUNT:
            raise InputError(f"--{flag.replace('_', '-')} must be at most {LARGEST_COUNT:,}.")
    extra = (words, began) if name in ("train", "tune") else ()  # they take the settings tree
    with getattr(arguments, "guarding_output", nullcontext)():
        return int(command.run(arguments, *extra) or DONE)


def _overview() -> str:
    commands = "\n".join(f"  {name:10}{summary}" for name, summary in COMMANDS.items())
    return (
        f"usage: {program()} [COMMAND] [--help]\n\n"
        "zerocoach learns a board game from its rules alone.\n"
        f"With no command, it learns Connect Four for three minutes.\n\n{commands}"
    )
