"""Workers as Ray actors: starts Ray on this machine or joins a cluster, and leaves it again."""

import logging
import os
import pkgutil
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

# Ray reads these as it is imported.
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO", "0")  # or it warns about GPUs
os.environ.setdefault("RAY_TQDM_PATCH_PRINT", "0")  # or it replaces the program's `print`

import ray
from ray.exceptions import RayError

from arena.remote import Host, WorkerLost
from games import InputError
from games.watchdog import usable_cores

KNOCK_SECONDS = 5
STORE_BYTES = 256 * 2**20  # only weights and a call's examples pass through it
MAY_LISTEN = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # beyond loopback. Despite its name, on Linux too
# All that we change in Ray's private code, for which it has no option.
PATCHES = {
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,  # as it has read `MAY_LISTEN` already
    "ray._private.node.Node.start_api_server": lambda *args, **keywords: None,
}


class Actor:
    """A channel to a Ray actor, which starts when Ray finds it a core.

    Ray never retries a call or restarts the actor, so nothing can count twice.
    """

    def __init__(self) -> None:
        remote_host: Any = ray.remote(num_cpus=1, max_restarts=0)(Host)
        self._handle = remote_host.remote()

    def exchange(self, message: bytes) -> bytes:
        try:
            return bytes(ray.get(self._handle.answer.remote(message)))
        except (RayError, ConnectionError) as error:
            raise WorkerLost(str(error)) from error

    def close(self) -> None:
        ray.kill(self._handle)


@contextmanager
def connected(address: str, workers: int | None) -> Iterator[int]:
    """Yields how many actors to start. A connection that the program has already is left open."""
    is_ours = not ray.is_initialized()
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        if is_ours and address == "local":
            _start(workers or usable_cores())
        elif is_ours:
            _join(address)
        yield workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
    finally:
        if is_ours and ray.is_initialized():
            ray.shutdown()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray sets its own


@contextmanager
def kept_private() -> Iterator[None]:
    """Nodes started within listen on loopback alone, and have no dashboard process.

    Ray starts that process even with the dashboard and the statistics off, and it then asks the
    cloud providers' metadata servers where it is running.
    """
    with ExitStack() as undo:
        for name, replacement in PATCHES.items():
            owner, original = _private(name)
            attribute = name.rpartition(".")[2]
            setattr(owner, attribute, replacement)
            undo.callback(setattr, owner, attribute, original)
        if MAY_LISTEN in os.environ:
            undo.callback(os.environ.update, {MAY_LISTEN: os.environ[MAY_LISTEN]})
        os.environ[MAY_LISTEN] = "0"
        undo.callback(os.environ.pop, MAY_LISTEN)
        yield


def _private(name: str) -> tuple[object, object]:
    """The owner of one of Ray's private names, and its value."""
    try:
        return pkgutil.resolve_name(name.rpartition(".")[0]), pkgutil.resolve_name(name)
    except (AttributeError, ImportError):
        raise InputError(
            f"Ray {ray.__version__} has no {name}, so --ray local cannot keep it to this machine. "
            "Leave --ray out, which uses every core too, or give the address of a Ray of your own."
        ) from None


def _start(cores: int) -> None:
    with kept_private():
        ray.init(
            "local",
            num_cpus=cores,
            num_gpus=0,
            object_store_memory=STORE_BYTES,
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
        )


def _join(address: str) -> None:
    """Ray itself would go on trying for many minutes."""
    try:
        if address != "auto":
            _knock(address)
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError, ImportError) as error:
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        problem = f"Cannot join a Ray cluster at {address}: {reason.rstrip('.')}."
        if not isinstance(error, RayError):  # Ray's own, as on a token, say what to do
            problem += " Start one there with `ray start --head`, or use --ray local."
        raise InputError(problem) from None


def _knock(address: str) -> None:
    """Ray's head speaks gRPC, so it must answer the greeting of HTTP/2 with its settings."""
    place = urlsplit(address if "://" in address else f"//{address}")
    if not (place.hostname and place.port):
        raise ValueError("an address reads HOST:PORT")
    empty_settings = bytes([0, 0, 0, 4, 0, 0, 0, 0, 0])
    with socket.create_connection((place.hostname, place.port), KNOCK_SECONDS) as line:
        line.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + empty_settings)
        if not os.environ.get("RAY_USE_TLS") and line.recv(9)[3:4] != empty_settings[3:4]:
            raise ConnectionError("something else listens there")
