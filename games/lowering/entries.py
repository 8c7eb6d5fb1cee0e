"""Makes a lowered function callable from numba, which then compiles, caches and calls it."""

from collections.abc import Callable, Iterable
from types import FunctionType
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.np.arrayobj import populate_array
from numba.np.numpy_support import as_dtype

from games.fingerprint import is_library
from games.lowering import foreign
from games.lowering.emitter import STATUS, Module, scalars_of
from games.lowering.instances import Instance
from games.lowering.memory import WORD, Memory
from games.lowering.program import Program
from games.lowering.types import NEVER, Number, Type


def lower(functions: Iterable[FunctionType], signatures: Iterable[Any]) -> list[Callable[..., Any]]:
    """For each function, the code generator of an intrinsic that takes a tuple of its arguments.
    A function returns None, a number, or an array of one dimension and without gaps."""
    pairs = list(zip(functions, signatures, strict=True))
    program = Program([(function, _argument_types(signature)) for function, signature in pairs])
    return [
        _generator(program, root, pair[1]) for root, pair in zip(program.roots, pairs, strict=True)
    ]


def _argument_types(signature: Any) -> tuple[Type, ...]:
    return tuple(foreign.lowered_type(kind, from_numpy=False) for kind in signature.args)


def _generator(program: Program, root: Instance, signature: Any) -> Callable[..., Any]:
    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        module = Module(context, builder.module, program.constants)
        function = module.write(root)
        values = cgutils.unpack_tuple(builder, given[0], len(signature.args))
        arguments = [
            scalar
            for value, kind in zip(values, signature.args, strict=True)
            for scalar in scalars_of(builder, foreign.from_numba(context, builder, value, kind))
        ]
        memory = Memory.open(context, builder)
        out = cgutils.alloca_once(builder, module.layouts.of(root.result))
        status = builder.call(function, [memory.arena, out, WORD(0), *arguments])
        with builder.if_then(builder.icmp_signed("!=", status, STATUS(0)), likely=False):
            memory.close()
            for (error, message), number in module.errors.items():
                with builder.if_then(builder.icmp_signed("==", status, STATUS(number))):
                    args = (message,) if message else ()
                    context.call_conv.return_user_exc(builder, _importable(error), args)
            builder.unreachable()
        result = _result(context, builder, builder.load(out), root.result, signature.return_type)
        memory.close()
        return result

    return build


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
