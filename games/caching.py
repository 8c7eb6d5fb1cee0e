"""numba's disk cache, made to survive a file that a crash or a full disk has damaged."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):
            self.flush()  # which writes a sound, empty index
            return None


def cached_jit(function: Callable[..., Any], **options: Any) -> Any:
    """A function that is compiled at its first call, once for all runs, and frees the GIL."""
    jitted = numba.njit(nogil=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # no folder to cache in
            jitted._cache = _Cache(function)
    return jitted
