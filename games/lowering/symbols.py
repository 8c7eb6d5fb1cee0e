"""Calls a lowered function by its name in the machine code, which needs no more of this package.

A game's rules share their helpers, so they are written once, into one function's module, and each
of numba's functions for them only passes its call on.
"""

from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic


def declare(context: Any, module: Any, symbol: str, signature: Any) -> Any:
    layout = context.call_conv.get_function_type(signature.return_type, signature.args)
    return cgutils.get_or_insert_function(module, layout, symbol)


def caller(symbol: str, signature: Any) -> Any:
    """A function for numba to call with a tuple of the arguments."""

    def build(context: Any, builder: Any, _: Any, given: Any) -> Any:
        function = declare(context, builder.module, symbol, signature)
        arguments = cgutils.unpack_tuple(builder, given[0], len(signature.args))
        status, result = context.call_conv.call_function(
            builder, function, signature.return_type, signature.args, arguments
        )
        with builder.if_then(status.is_error, likely=False):
            context.call_conv.return_status_propagate(builder, status)
        return result

    return intrinsic(lambda typing, arguments: (signature.return_type(arguments), build))
