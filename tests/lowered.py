"""Runs a function of an integer array in Python and lowered, and compares all that they return."""

import itertools

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from games.lowering.entries import Entry, define, lower
from games.lowering.library import primitives
from games.lowering.symbols import caller

SIZE = 12
SIGNATURE = types.float64[::1](types.int64[::1])
_serials = itertools.count()


def states(count=40, low=-3, high=7):
    return np.random.default_rng(0).integers(low, high, (count, SIZE))


def describe(value, out):
    """Any value as numbers: its kind, its shape and its items in their order."""
    if value is None:
        out.append(-0.25)
    elif isinstance(value, str):
        out.append(ord(value[0]) + len(value) / 8)
    elif is_scalar(value):
        out.append(float(value))
    elif isinstance(value, np.ndarray):
        out.append(ord(value.dtype.char) + 0.5)
        describe_items(value.shape, out)
        describe_items(value.flat, out)
    else:
        out.append(0.75 if isinstance(value, tuple) else 1.75 if isinstance(value, list) else 2.75)
        if is_fixed(value):
            for item in unrolled(value):
                describe_any(item, out)
            out.append(9.25)
            return
        describe_items(value.items() if isinstance(value, dict) else value, out)


def describe_items(items, out):
    for item in items:
        describe_any(item, out)
    out.append(9.25)


is_scalar, is_fixed, unrolled, describe_any = np.isscalar, lambda value: False, iter, describe


def _as_library(function, scope):
    """A twin that is lowered afresh for each type, as the library's functions are."""
    twin = type(function)(function.__code__, scope)
    twin.__module__ = "games.lowering.tests"
    return twin


_scope = {
    "np": np,
    "is_scalar": primitives.is_number,
    "is_fixed": primitives.is_fixed,
    "unrolled": primitives.unrolled,
}
_scope["describe_any"] = _describe = primitives.by_cases(_as_library(describe, _scope))
_scope["describe_items"] = _as_library(describe_items, _scope)


def compiled(function):
    """The function, lowered. It gives the description of its result."""

    def described(state):
        out = [0.0]
        _describe(function(state), out)
        return np.array(out)[1:]

    entries = [Entry(f"tested_{next(_serials)}", described, SIGNATURE)]
    program = lower(entries)

    def build(context, builder, *_):
        define(context, builder.module, program, entries)
        for written in builder.module.functions:
            if written.name.startswith("lowered"):  # optimising is slow, and whole games test it
                written.attributes.add("noinline")
                written.attributes.add("optnone")
        return context.get_dummy_value()

    body = intrinsic(lambda typing: (types.void(), build))
    call = caller(entries[0].symbol, SIGNATURE)
    return numba.njit(SIGNATURE)(lambda state: (body(), call((state,)))[1])


def assert_same(function, inputs=None):
    """Both give the same result and leave the same state, or both raise the same error."""
    lowered, answered = compiled(function), 0
    for state in states() if inputs is None else inputs:
        ours, theirs, expected = state.copy(), state.copy(), []
        try:
            result = function(theirs)
        except (ArithmeticError, LookupError, TypeError, ValueError, NameError) as error:
            with np.testing.assert_raises(type(error)):
                lowered(ours)
            continue
        describe(result, expected)
        found = lowered(ours)
        note = f"for {state.tolist()}, Python gives {result!r}"
        np.testing.assert_allclose(found, expected, rtol=1e-12, err_msg=note)
        np.testing.assert_array_equal(ours, theirs, err_msg=note)
        answered += 1
    assert answered, "Python raised an error on every input"
