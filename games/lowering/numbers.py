"""Arithmetic on scalars, with the results that Python and NumPy give.

The class of a result is found by trying the operator on samples. NumPy's integers wrap round, as
they do in NumPy. Python's never do, so one that outgrows 64 bits raises `Inexact`.
"""

import itertools
import operator
from collections.abc import Sequence
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir

from games.lowering.obstacles import Inexact, Unsupported
from games.lowering.types import Number, number
from games.lowering.values import Known, Lowerer, Value

DType = np.dtype[Any]

COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
RING = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
OVERFLOW = "an int outgrew 64 bits. Take it modulo something smaller, or use NumPy's integers"


def llvm_type(dtype: DType) -> Any:
    if dtype.kind == "f":
        return ir.DoubleType() if dtype.itemsize == 8 else ir.FloatType()
    return ir.IntType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def cast(f: Lowerer, value: Value, cls: type) -> Value:
    """`cls(value)`, for a class of numbers."""
    source, target = value.type, number(cls)
    if source == target:
        return value
    assert isinstance(source, Number)

    def build(e: Any, x: Any) -> Any:
        if cls is int and source.dtype == np.uint64:
            e.fail_if(e.builder.icmp_signed("<", x, x.type(0)), Inexact, OVERFLOW)
        return convert(e, x, source.dtype, target.dtype)

    return f.step(target, build, value)


def convert(e: Any, x: Any, source: DType, target: DType) -> Any:
    b, wanted = e.builder, llvm_type(target)
    if source == target:
        return x
    if target.kind == "b":
        return (b.fcmp_unordered if source.kind == "f" else b.icmp_signed)("!=", x, x.type(0))
    if source.kind == target.kind == "f":
        return (b.fpext if source.itemsize < target.itemsize else b.fptrunc)(x, wanted)
    if target.kind == "f":
        return (b.sitofp if source.kind == "i" else b.uitofp)(x, wanted)
    if source.kind == "f":
        fits = b.and_(
            b.fcmp_ordered("<", x, x.type(2.0**63)), b.fcmp_ordered(">", x, x.type(-(2.0**63)))
        )
        e.fail_if(b.not_(fits), Inexact, "a float that is huge or not a number became an int")
        x, source = b.fptosi(x, ir.IntType(64)), np.dtype(np.int64)
    return _resize(b, x, source, wanted)


def widen(e: Any, x: Any, source: Number, target: Number) -> Any:
    """A number as one of a type that holds more classes. Where ints and floats meet, both are kept
    as floats."""
    if source.dtype == np.int64 and target.dtype.kind == "f":
        shifted = e.builder.add(x, x.type(2**53))
        problem = "an int beyond 2**53 was kept where floats are kept too"
        e.fail_if(e.builder.icmp_unsigned(">", shifted, x.type(2**54)), Inexact, problem)
    return convert(e, x, source.dtype, target.dtype)


def _resize(b: Any, x: Any, source: DType, wanted: Any) -> Any:
    if x.type.width >= wanted.width:
        return x if x.type == wanted else b.trunc(x, wanted)
    return (b.sext if source.kind == "i" else b.zext)(x, wanted)


def in_library(op: Any, values: Sequence[Value]) -> type | None:
    """The class of the result, for a power or a floor division that takes more than a step."""
    if op not in (operator.pow, operator.floordiv, operator.mod):
        return None
    result = _result(op, *map(type_of, values))
    if op is not operator.pow and result.dtype.kind != "f":
        return None
    return (
        next(iter(result.classes)) if len(result.classes) == 1 else type(result.dtype.type().item())
    )


def operate(f: Lowerer, op: Any, values: Sequence[Value], wraps: bool) -> Value:
    kinds = [type_of(value) for value in values]
    result = _result(op, *kinds)
    if op is operator.pos:
        return f.step(result, lambda e, x: convert(e, x, kinds[0].dtype, result.dtype), *values)
    if op in COMPARISONS:
        return f.step(result, lambda e, x, y: _compare(e, op, x, y, *kinds), *values)
    if result.dtype == np.uint64:  # a mask may be too large for any other type
        values = [
            f.known(np.uint64(v.value)) if isinstance(v, Known) and v.value >= 0 else v
            for v in values
        ]
        kinds = [type_of(value) for value in values]

    def build(e: Any, *operands: Any) -> Any:
        xs = [
            convert(e, x, kind.dtype, result.dtype) for x, kind in zip(operands, kinds, strict=True)
        ]
        if result.dtype.kind == "f":
            return _on_floats(e, op, result.classes == {float}, *xs)
        if op is operator.invert:
            return e.builder.not_(*xs)
        if op in BITWISE or result.dtype.kind == "b":
            name = BITWISE.get(op) or {operator.add: "or_", operator.mul: "and_"}[op]
            return getattr(e.builder, name)(*xs)
        is_pythons = any(issubclass(cls, int) for cls in result.classes)
        return _on_integers(e, op, result.dtype.kind == "i", is_pythons and not wraps, *xs)

    return f.step(result, build, *values)


def type_of(value: Value) -> Number:
    kind = number(type(value.value)) if isinstance(value, Known) else value.type
    assert isinstance(kind, Number)
    return kind


@cache
def _result(op: Any, *kinds: Number) -> Number:
    classes = set()
    for samples in itertools.product(*([*map(sample, kind.classes)] for kind in kinds)):
        try:
            classes.add(type(op(*samples)))
        except TypeError:
            continue
    has_floats = any(kind.dtype.kind == "f" for kind in kinds)
    is_on_bits = op in (*BITWISE, operator.invert, operator.lshift, operator.rshift)
    if not classes or (has_floats and is_on_bits):
        raise Unsupported(f"The operator `{op.__name__}` does not take these numbers. Use int(x).")
    if op is operator.invert and any(issubclass(cls, Enum) for cls in classes):
        raise Unsupported("`~` of a flag that is not constant does not compile. Use `^`.")
    if op in (operator.add, operator.invert) and np.bool_ in classes and len(classes) > 1:
        raise Unsupported(
            "These may be NumPy's booleans or Python's, for which `+` and `~` differ. "
            "Use int(x), or `not x`."
        )
    return Number(frozenset(classes))


def sample(cls: Any) -> Any:
    return max(cls, key=abs) if issubclass(cls, Enum) else cls(1)


def _compare(e: Any, op: Any, x: Any, y: Any, left: Number, right: Number) -> Any:
    b, symbol = e.builder, COMPARISONS[op]
    if "f" in (left.dtype.kind, right.dtype.kind):
        dtype = _result(operator.mul, left, right).dtype
        compare = b.fcmp_unordered if op is operator.ne else b.fcmp_ordered
        return compare(symbol, convert(e, x, left.dtype, dtype), convert(e, y, right.dtype, dtype))
    wide = ir.IntType(128 if np.uint64 in left.classes | right.classes else 64)
    return b.icmp_signed(symbol, _resize(b, x, left.dtype, wide), _resize(b, y, right.dtype, wide))


def _on_floats(e: Any, op: Any, is_pythons: bool, x: Any, y: Any = None) -> Any:
    if op is operator.neg:
        return e.builder.fneg(x)
    if op in RING:
        return getattr(e.builder, f"f{RING[op]}")(x, y)
    if is_pythons:
        e.fail_if(e.builder.fcmp_ordered("==", y, y.type(0)), ZeroDivisionError)
    return e.builder.fdiv(x, y)


def _on_integers(e: Any, op: Any, signed: bool, checked: bool, x: Any, y: Any = None) -> Any:
    b = e.builder
    if op is operator.neg:
        op, x, y = operator.sub, x.type(0), x
    if op in (operator.lshift, operator.rshift):
        return _shift(e, op, signed, checked, x, y)
    if op not in RING:
        return _divide(e, op, signed, checked, x, y)
    if not checked:
        return getattr(b, RING[op])(x, y)
    pair = getattr(b, f"s{RING[op]}_with_overflow")(x, y)
    e.fail_if(b.extract_value(pair, 1), Inexact, OVERFLOW)
    return b.extract_value(pair, 0)


def _shift(e: Any, op: Any, signed: bool, checked: bool, x: Any, count: Any) -> Any:
    b, zero, top = e.builder, x.type(0), x.type(x.type.width - 1)
    if checked:
        e.fail_if(b.icmp_signed("<", count, zero), ValueError, "negative shift count")
    is_far = b.icmp_unsigned(">", count, top)
    count = b.select(is_far, top, count)
    if op is operator.rshift:
        return b.ashr(x, count) if signed else b.select(is_far, zero, b.lshr(x, count))
    result = b.select(is_far, zero, b.shl(x, count))
    if checked:
        e.fail_if(b.icmp_signed("!=", b.ashr(result, count), x), Inexact, OVERFLOW)
    return result


def _divide(e: Any, op: Any, signed: bool, checked: bool, x: Any, y: Any) -> Any:
    """`//` or `%`, which round down. NumPy's give 0 for a divisor of 0."""
    b, zero, one = e.builder, x.type(0), x.type(1)
    by_zero = b.icmp_signed("==", y, zero)
    if checked:
        e.fail_if(by_zero, ZeroDivisionError)
    y = b.select(by_zero, one, y)
    if not signed:
        return b.select(by_zero, zero, b.udiv(x, y) if op is operator.floordiv else b.urem(x, y))
    by_minus_one = b.icmp_signed("==", y, y.type(-1))  # which traps on the lowest integer
    x = b.select(by_minus_one, b.neg(x), x)
    y = b.select(by_minus_one, one, y)
    rest = b.srem(x, y)
    went_up = b.and_(b.icmp_signed("!=", rest, zero), b.icmp_signed("<", b.xor(rest, y), zero))
    if op is operator.mod:
        return b.add(rest, b.select(went_up, y, zero))
    return b.select(by_zero, zero, b.sub(b.sdiv(x, y), b.zext(went_up, x.type)))
