"""Running jobs in another process: what travels there, and what answers.

The driver's end is a `Connection`, and the far end a `Host`. Between them go only bytes, over a
`Channel`: a local process's pipes here, or a Ray actor in `coach.cluster`. The game never travels.
The host loads it again, and must prove that it got the same rules.
"""

import io
import logging
import os
import pickle
import re
import site
import subprocess
import sys
import tempfile
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

import games
from games import InputError, Rules, RulesError
from games.package import HOME, OURS
from games.watchdog import supervised
from nets.files import GameInfo
from nets.snapshot import Snapshot

KEPT_SNAPSHOTS = 3  # by each host, so that weights cross once and not with every call
TRIAL_MOVES = 10
_FILE_IN_SPEC = re.compile(r"(azg:)?(.+?\.py)(?=:|$)")


class WorkerLost(Exception):
    """The process is gone, and with it the games that it had in flight."""


class WorkerFailure(RuntimeError):
    """An unforeseen error in another process. The message is its traceback there."""


class Job(Protocol):
    """Work that stays on a worker from one call to the next, such as a pool of games in flight."""

    def start(self, worker: int) -> Callable[..., Any]:
        """Runs once on each worker, and returns what its calls then run."""


class Channel(Protocol):
    def exchange(self, message: bytes) -> bytes:
        """What `Host.answer` returns for the message. Raises `WorkerLost` if nothing does."""

    def close(self) -> None:
        """End the process at once, from any thread."""


class Runner:
    """Runs one worker's jobs. It keeps the latest of each type started."""

    def __init__(self, worker: int) -> None:
        self._worker = worker
        self._started: dict[type, tuple[Job, Callable[..., Any]]] = {}

    def run(self, job: Job, *arguments: Any) -> Any:
        kind = type(job)
        if kind not in self._started or self._started[kind][0] is not job:
            self._started[kind] = job, job.start(self._worker)
        return self._started[kind][1](*arguments)


@dataclass(frozen=True)
class UserFiles:
    """A user's own files, which travel with the job, since no shared disk is assumed.

    Paths are the sender's own, and are mirrored under a folder on arrival.
    """

    spec: str
    net: str | None
    files: dict[str, bytes]
    folder: str  # the working directory
    search_path: list[str]

    @classmethod
    def of(cls, rules: Rules, net: str | None) -> "UserFiles":
        """Every imported Python file that is no part of an installation, or of zerocoach."""
        paths = [*rules.sources, net and net.rpartition(".py")[0] + ".py"]
        if any(paths) or not rules.trusted:
            paths += [
                vars(module).get("__file__") for module in list(sys.modules.values()) if module
            ]
        named = {Path(path).resolve() for path in paths if isinstance(path, str | Path)}
        own = [path for path in named if path.suffix == ".py" and _is_a_users(path)]
        files = {str(path): path.read_bytes() for path in own if path.is_file()}
        folders = [str(Path(entry).resolve()) for entry in sys.path]
        return cls(_absolute(rules.spec), net and _absolute(net), files, str(Path.cwd()), folders)

    def unpack(self) -> tuple[Rules, str | None]:
        """The game, and the name of the user's network. Where the originals are at hand, they
        are used, since data files may lie beside them."""
        here = [(Path(path), text) for path, text in self.files.items()]
        if all(path.is_file() and path.read_bytes() == text for path, text in here):
            if here and Path(self.folder).is_dir():
                os.chdir(self.folder)
                sys.path += self.search_path
            return games.load(self.spec), self.net
        root = Path(tempfile.mkdtemp(prefix="zerocoach-"))

        def mirrored(path: str) -> Path:
            return root.joinpath(*(part for part in re.split(r"[\\/:]", path) if part))

        def renamed(spec: str) -> str:
            match = _FILE_IN_SPEC.match(spec)
            if match is None or match[2] not in self.files:
                return spec
            return f"{match[1] or ''}{mirrored(match[2])}{spec[match.end() :]}"

        for path, text in self.files.items():
            mirrored(path).parent.mkdir(parents=True, exist_ok=True)
            mirrored(path).write_bytes(text)
        mirrored(self.folder).mkdir(parents=True, exist_ok=True)
        os.chdir(mirrored(self.folder))
        sys.path += [str(mirrored(entry)) for entry in self.search_path if mirrored(entry).is_dir()]
        return games.load(renamed(self.spec)), self.net and renamed(self.net)


class Connection:
    """The driver's end. It runs jobs as a `Runner` does, and sends nothing large twice."""

    def __init__(self, channel: Channel, rules: Rules, files: UserFiles, worker: int) -> None:
        """Waits for the host to load the game, and raises if that is not the driver's."""
        self._channel = channel
        self._sent_jobs: dict[type, Job] = {}
        self._sent_snapshots: deque[Snapshot] = deque(maxlen=KEPT_SNAPSHOTS)  # as the host has them
        info, observation = self._call(files, worker)
        is_same = replace(info, spec=rules.spec) == GameInfo.of(rules)  # its file may lie elsewhere
        if not (is_same and np.allclose(observation, _trial(rules), atol=1e-4)):
            raise InputError(f"Loading {rules.spec} in another process gives other rules.")

    def run(self, job: Job, *arguments: Any) -> Any:
        kind = type(job)
        is_new = self._sent_jobs.get(kind) is not job
        self._sent_jobs[kind] = job
        return self._call(kind, job if is_new else None, arguments)

    def _call(self, *message: Any) -> Any:
        buffer = io.BytesIO()
        _Packer(buffer, self._reference).dump(message)
        result, error = pickle.loads(self._channel.exchange(buffer.getvalue()))
        if error is not None:
            raise error
        return result

    def _reference(self, thing: object) -> object:
        """What travels in place of the game or of a snapshot. All else is pickled."""
        if isinstance(thing, Rules):
            return "rules"
        if not isinstance(thing, Snapshot):
            return None
        if thing in self._sent_snapshots:
            return self._sent_snapshots.index(thing)
        self._sent_snapshots.append(thing)
        return thing.packed()


class Host:
    """The far end. Its first message names the game, and each later one is a call of a job."""

    def __init__(self) -> None:
        logging.getLogger("zerocoach").disabled = True  # the driver has said it all already
        self._game: tuple[Rules, str | None] | None = None  # and the user's network
        self._jobs: dict[type, Job] = {}
        self._snapshots: deque[Snapshot] = deque(maxlen=KEPT_SNAPSHOTS)

    def answer(self, message: bytes) -> bytes:
        """A result and an error, of which one is None. Errors go as text, which always pickles."""
        try:
            contents = _Unpacker(io.BytesIO(message), self._referent).load()
            result = self._load(*contents) if self._game is None else self._run(*contents)
            return pickle.dumps((result, None))
        except Exception as error:
            for kind in (InputError, RulesError, FloatingPointError, MemoryError):
                if isinstance(error, kind):
                    return pickle.dumps((None, kind(str(error))))
            return pickle.dumps((None, WorkerFailure(traceback.format_exc().rstrip())))

    def _load(self, files: UserFiles, worker: int) -> tuple[GameInfo, NDArray[np.float32]]:
        self._game = files.unpack()
        self._runner = Runner(worker)
        rules = self._game[0]
        return GameInfo.of(rules), _trial(rules)

    def _run(self, kind: type, job: Job | None, arguments: tuple[Any, ...]) -> Any:
        if job is not None:
            self._jobs[kind] = job
        return supervised(lambda: self._runner.run(self._jobs[kind], *arguments))

    def _referent(self, reference: Any) -> object:
        assert self._game is not None
        rules, net = self._game
        if isinstance(reference, str):
            return rules
        if isinstance(reference, int):
            return self._snapshots[reference]
        self._snapshots.append(reference.unpacked(rules, net))
        return self._snapshots[-1]


class LocalProcess:
    """A channel to a new interpreter, which ends when its pipe does, so it is never orphaned.

    `multiprocessing` would run the user's script again in it.
    """

    def __init__(self) -> None:
        one_core = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            env=os.environ | one_core | {"PYTHONPATH": os.pathsep.join([*sys.path, str(HOME)])},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is for the driver, which saves first.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def exchange(self, message: bytes) -> bytes:
        assert self._process.stdin is not None and self._process.stdout is not None
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
            return bytes(pickle.load(self._process.stdout))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError) as error:
            raise WorkerLost("The process ended.") from error

    def close(self) -> None:
        with suppress(OSError), self._process:  # which closes the pipes, and waits
            self._process.kill()


def serve() -> None:
    """The whole life of a `LocalProcess`. What a game prints goes to standard error."""
    messages = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    host = Host()
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the Coach has gone
        while True:
            pickle.dump(host.answer(pickle.load(messages)), replies)
            replies.flush()
    os._exit(0)  # with nothing left to flush into a broken pipe


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, reference: Callable[[object], object]) -> None:
        super().__init__(file)
        self._reference = reference

    def persistent_id(self, obj: object) -> object:
        return self._reference(obj)


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, referent: Callable[[Any], object]) -> None:
        super().__init__(file)
        self._referent = referent

    def persistent_load(self, pid: Any) -> object:
        return self._referent(pid)


def _trial(rules: Rules) -> NDArray[np.float32]:
    """The last observation of a few seeded moves, which a fingerprint of the code cannot see."""
    rng = np.random.default_rng(0)
    end = rules.play_randomly(rules.start(), rng, 0 if rules.costly_steps else TRIAL_MOVES)
    views = [rules.observe(position) for position in end.path() if position.mover >= 0]
    rules.abandon(end)
    return views[-1] if views else np.zeros(rules.observation_shape, np.float32)


def _absolute(spec: str) -> str:
    return _FILE_IN_SPEC.sub(lambda match: f"{match[1] or ''}{Path(match[2]).resolve()}", spec, 1)


def _is_a_users(path: Path) -> bool:
    libraries = [str(Path(os.__file__).parent), *site.getsitepackages(), site.getusersitepackages()]
    homes = [*libraries, *(str(HOME / package) for package in OURS)]
    return not any(path.is_relative_to(Path(home).resolve()) for home in homes)
