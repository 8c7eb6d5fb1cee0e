"""How the search's functions are compiled with numba.

All of them are also plain Python, which `NUMBA_DISABLE_JIT=1` runs with the same results.
"""

import ctypes
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload, register_jitable

from games.caching import cached_jit

F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A")

# numba's cache would miss an edit to a helper in another file, so kernels are named by all of them.
_SOURCES = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
_DIGEST = hashlib.sha256(b"".join(text for text in _SOURCES if b"mcts.jit" in text)).hexdigest()


def kernel(function: F) -> F:
    """A function that Python calls, which runs without the GIL and is cached on disk."""
    function.__qualname__ += f"_{_DIGEST[:12]}"
    return cast(F, cached_jit(function))


def helper(function: F) -> F:
    """A function that kernels call. It neither makes nor returns arrays, so it can skip
    reference counting, which would otherwise cost more than the search itself."""
    return cast(F, register_jitable(_nrt=False, no_cfunc_wrapper=True)(function))


def array_helper(function: F) -> F:
    """A function that kernels call, and that makes or returns arrays."""
    return cast(F, register_jitable(_nrt=True, no_cfunc_wrapper=True)(function))


def inlined(function: F) -> F:
    """A function that is pasted into its callers, since numba cannot return a tuple of records.

    Leave writing to the arrays of its result to a helper: in the caller, numba drops the write.
    """
    return cast(F, register_jitable(inline="always", no_cfunc_wrapper=True)(function))


def borrowed(array: A) -> A:
    """The same memory without a reference count, for an array that the kernel's caller keeps.

    Rules that check their bounds make numba count, atomically, at every call between them.
    """
    return array


@intrinsic  # type: ignore[untyped-decorator]
def _ownerless(typing: Any, array: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view = context.make_array(array)(context, builder, arguments[0])
        view.meminfo = view.meminfo.type(None)
        view.parent = view.parent.type(None)
        return view._getvalue()

    return array(array), build


overload(borrowed, strict=False)(lambda array: lambda array: _ownerless(array))


def next_bits(function: int, state: int) -> np.uint64:
    """The next 64 bits of a NumPy generator, from the addresses that its `ctypes` gives."""
    return np.uint64(ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_void_p)(function)(state))


@intrinsic  # type: ignore[untyped-decorator]
def _call_address(typing: Any, function: Any, state: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(64)
        pointer = builder.inttoptr(arguments[0], ir.FunctionType(word, [word]).as_pointer())
        return builder.call(pointer, arguments[1:])

    return numba.uint64(function, state), build


@overload(next_bits, strict=False)  # type: ignore[untyped-decorator]
def _compiled_next_bits(function: Any, state: Any) -> Any:
    return lambda *addresses: _call_address(*addresses)
