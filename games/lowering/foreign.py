"""Hands a function of NumPy or `math` that the library lacks to numba, which knows hundreds."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from games.lowering.library import arrays, sequences
from games.lowering.memory import BYTES, WORD
from games.lowering.obstacles import Unsupported
from games.lowering.types import INT, NONE, Number, Pointer, Struct, Type, number
from games.lowering.values import Known, Lowerer, Value, is_nothing

RANDOM = "Rules draw no random numbers. Let CHANCE move, with the odds in chances()."
DEBUGGING = "Take it out of the rules, or set NUMBA_DISABLE_JIT=1 while you debug."
ADVICE = {
    **dict.fromkeys(["print", "debug", "info", "warning"], DEBUGGING),
    "repr": "Use numbers or tuples in place of the string.",
}


def call(f: Lowerer, function: Any, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or type(owner).__module__
    name = getattr(function, "__name__", type(function).__name__)
    if "random" in module:
        raise Unsupported(RANDOM)
    from_numpy = module.startswith("numpy") or isinstance(function, np.ufunc)
    if not (from_numpy or module in ("math", "_operator") or function is round):
        advice = ADVICE.get(name, "Write what it does with loops, lists and numbers.")
        raise Unsupported(f"`{name}` does not compile with these arguments. {advice}")
    values = [_for_numba(f, value) for value in (*args, *keywords.values())]
    if any(map(is_nothing, values)):
        return next(filter(is_nothing, values))
    passed = [value for value in values if not _is_baked(value)]
    kinds = tuple(_numba_type(value.type) for value in passed)
    baked: Any = tuple(
        (type(v.value), v.value) if isinstance(v, Known) and _is_baked(v) else None for v in values
    )
    compiled: Any = None if None in kinds else _compile(function, baked, tuple(keywords), kinds)
    result = compiled and lowered_type(compiled.signature.return_type, from_numpy)
    if not result:
        raise Unsupported(f"`{name}` does not compile with these arguments. Write it as a loop.")

    def build(e: Any, *given: Any) -> Any:
        context, builder, signature = e.context, e.builder, compiled.signature
        context.add_linking_libs([compiled.library])
        operands = [_to_numba(e, value, kind) for value, kind in zip(given, kinds, strict=True)]
        status, value = context.call_internal_no_propagate(
            builder, compiled.fndesc, signature, operands
        )
        e.fail_if(status.is_error, ValueError, f"{name}() refused its arguments")
        _hold(e, value, signature.return_type)
        return from_numba(context, builder, value, signature.return_type)

    return f.step(result, build, *passed)


def _for_numba(f: Lowerer, value: Value) -> Value:
    """Lists become arrays."""
    is_sequence = issubclass(f.class_of(value) or object, sequences.Sequence)
    return f.run(arrays.asarray, value) if is_sequence else value


def _is_baked(value: Value) -> bool:
    return isinstance(value, Known) and isinstance(value.value, int | str | type | np.dtype | None)


@cache
def _compile(function: Any, baked: Any, keywords: tuple[str, ...], kinds: Any) -> Any:
    """`function` with the baked arguments as constants, or None if numba refuses."""
    names = [f"x{i}" for i in range(len(baked))]
    scope = {name: each[1] for name, each in zip(names, baked, strict=True) if each}
    prefixes = [""] * (len(names) - len(keywords)) + [f"{keyword}=" for keyword in keywords]
    parameters = ", ".join(name for name in names if name not in scope)
    source = f"lambda {parameters}: function({', '.join(map(str.__add__, prefixes, names))})"
    wrapper = eval(source, scope | {"function": function, "__name__": __name__})
    jitted = numba.njit(boundscheck=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)(wrapper)
    try:
        with warnings.catch_warnings(action="ignore"):
            jitted.compile(kinds)
    except Exception:
        return None
    return jitted.overloads[kinds]


def _numba_type(kind: Type) -> Any:
    match kind:
        case Number():
            return numba.from_dtype(kind.dtype)
        case Struct(arrays.Array, (Pointer(dtype, constant), Struct(_, sizes), _)):
            return types.Array(numba.from_dtype(dtype), len(sizes), "A", readonly=constant)
        case Struct(cls, items) if issubclass(cls, tuple):
            inner = list(map(_numba_type, items))
            return None if None in inner else types.Tuple(inner)
    return None


def lowered_type(kind: Any, from_numpy: bool) -> Any:
    """Our type for one of numba's, or None."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.Boolean | types.Integer | types.Float):
        dtype = as_dtype(kind)
        pythons = type(dtype.type().item())
        return number(dtype.type if from_numpy or dtype != pythons else pythons)
    if isinstance(kind, types.Array) and lowered_type(kind.dtype, from_numpy):
        sizes = Struct(tuple, (INT,) * kind.ndim)
        return Struct(arrays.Array, (Pointer(as_dtype(kind.dtype), not kind.mutable), sizes, sizes))
    if isinstance(kind, types.BaseTuple):
        items = tuple(lowered_type(item, from_numpy) for item in kind)
        return None if None in items else Struct(tuple, items)
    return NONE if kind == types.none else None


def _to_numba(e: Any, value: Any, kind: Any) -> Any:
    context, b = e.context, e.builder
    if isinstance(kind, types.BaseTuple):
        items = [_to_numba(e, b.extract_value(value, i), item) for i, item in enumerate(kind)]
        return context.make_tuple(b, kind, items)
    if not isinstance(kind, types.Array):
        return value
    address, shape, strides = cgutils.unpack_tuple(b, value, 3)
    width = WORD(as_dtype(kind.dtype).itemsize)
    sizes = cgutils.unpack_tuple(b, shape, kind.ndim)
    steps = [b.mul(stride, width) for stride in cgutils.unpack_tuple(b, strides, kind.ndim)]
    array = context.make_array(kind)(context, b)
    populate_array(array, b.bitcast(address, array.data.type), sizes, steps, width, None)
    return array._getvalue()


def from_numba(context: Any, b: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [from_numba(context, b, b.extract_value(value, i), k) for i, k in enumerate(kind)]
    elif isinstance(kind, types.Array):
        array = context.make_array(kind)(context, b, value)
        width = WORD(as_dtype(kind.dtype).itemsize)
        strides = [b.sdiv(step, width) for step in cgutils.unpack_tuple(b, array.strides)]
        if kind.layout == "C" and strides:
            strides[-1] = WORD(1)
        sizes = (cgutils.unpack_tuple(b, array.shape), strides)
        items = [
            b.bitcast(array.data, BYTES),
            *(cgutils.make_anonymous_struct(b, s) for s in sizes),
        ]
    elif kind == types.none:
        items = []
    else:
        return value
    return cgutils.make_anonymous_struct(b, items)


def _hold(e: Any, value: Any, kind: Any) -> None:
    if isinstance(kind, types.BaseTuple):
        for i, item in enumerate(kind):
            _hold(e, e.builder.extract_value(value, i), item)
    elif isinstance(kind, types.Array):
        array = e.context.make_array(kind)(e.context, e.builder, value)
        e.require_memory(e.memory.hold(array.meminfo, e.builder.mul(array.nitems, array.itemsize)))
