"""Writes lowered functions into one of numba's modules, in numba's calling convention."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from games.fingerprint import is_library
from games.lowering import foreign
from games.lowering.emitter import STATUS, Module, scalars_of
from games.lowering.memory import WORD, Memory
from games.lowering.program import Program
from games.lowering.symbols import declare
from games.lowering.types import NEVER, Number, Type


class Entry(NamedTuple):
    symbol: str
    function: Any  # returns None, a number, or an array of one dimension without gaps
    signature: Any  # in numba's types


def lower(entries: Sequence[Entry]) -> Program:
    """Raises `Obstacles` if they do not compile."""
    return Program([(entry.function, _argument_types(entry.signature)) for entry in entries])


def define(context: Any, target: Any, program: Program, entries: Sequence[Entry]) -> None:
    module = Module(context, target, program.constants)
    functions = module.write(program.roots)
    for entry, root, function in zip(entries, program.roots, functions, strict=True):
        _define(module, entry, function, root.result)


def _argument_types(signature: Any) -> tuple[Type, ...]:
    return tuple(foreign.lowered_type(kind, from_numpy=False) for kind in signature.args)


def _define(module: Module, entry: Entry, lowered: Any, kind: Type) -> None:
    """Open an arena, call the lowered function, and hand over its result or its error."""
    context, signature = module.context, entry.signature
    convention = context.call_conv
    function = declare(context, module.layouts.module, entry.symbol, signature)
    b = ir.IRBuilder(function.append_basic_block())
    values = convention.decode_arguments(b, signature.args, function)
    arguments = [
        scalar
        for value, given in zip(values, signature.args, strict=True)
        for scalar in scalars_of(b, foreign.from_numba(context, b, value, given))
    ]
    memory = Memory.open(context, b)
    out = cgutils.alloca_once(b, module.layouts.of(kind))
    status = b.call(lowered, [memory.arena, out, WORD(0), *arguments])
    with b.if_then(b.icmp_signed("!=", status, STATUS(0)), likely=False):
        memory.close()
        for (error, message), number in module.errors.items():
            with b.if_then(b.icmp_signed("==", status, STATUS(number))):
                convention.return_user_exc(b, _importable(error), (message,) if message else ())
        b.unreachable()
    result = _result(context, b, b.load(out), kind, signature.return_type)
    memory.close()
    convention.return_value(b, context.get_return_value(b, signature.return_type, result))


def _result(context: Any, builder: Any, value: Any, kind: Type, wanted: Any) -> Any:
    if kind is NEVER or wanted == types.void:
        return context.get_value_type(wanted)(None)
    if isinstance(kind, Number):
        assert kind.dtype == as_dtype(wanted)
        return value
    address, size = builder.extract_value(value, 0), builder.extract_value(value, [1, 0])
    width = WORD(np.dtype(as_dtype(wanted.dtype)).itemsize)
    owner = context.nrt.meminfo_alloc(builder, builder.mul(size, width))
    data = context.nrt.meminfo_data(builder, owner)
    cgutils.raw_memcpy(builder, data, address, size, width)
    array = context.make_array(wanted)(context, builder)
    populate_array(array, builder.bitcast(data, array.data.type), [size], [width], width, owner)
    return array._getvalue()


def _importable(error: type[BaseException]) -> type[BaseException]:
    """The nearest class that any process which reads the cache can import."""
    modules = ((cls, cls.__module__) for cls in error.__mro__)
    return next(cls for cls, name in modules if is_library(name) or name.startswith("games."))
