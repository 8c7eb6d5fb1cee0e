"""`copy.copy`, `copy.deepcopy` and `dataclasses.astuple`, which copies too."""

import copy
import dataclasses
from typing import Any

from games.lowering.library import records
from games.lowering.library.arrays import Array
from games.lowering.library.dicts import Dict
from games.lowering.library.iterators import Cursor, Endless
from games.lowering.library.primitives import (
    by_cases,
    has,
    is_constant,
    is_fixed,
    is_object,
    primitive,
    refuse,
    stands_for,
    unrolled,
)
from games.lowering.library.sequences import List, Tuple
from games.lowering.memory import BYTES, WORD
from games.lowering.obstacles import Inexact
from games.lowering.types import INT, Object, Struct
from games.lowering.values import Known, Lowerer, Method, Partial, Value


@stands_for(copy.copy)
def shallow_copy(value: Any) -> Any:
    if isinstance(value, (Cursor, Endless)):
        refuse("A copy of an iterator does not compile. Keep an index in its place.")
    if has(value, "__copy__"):
        return value.__copy__()
    if isinstance(value, (List, Dict, set, Array)):
        return value.copy()
    return records.copy(value) if is_object(value) and not has(value, "_at") else value


@stands_for(copy.deepcopy)
def deep_copy(value: Any) -> Any:
    if _holds_records(value):
        return _deep(value, List(), List())
    if isinstance(value, list):
        return _copy_rows(value)
    if isinstance(value, Dict):
        made = value.copy()
        Dict._update(made, zip(value, _copy_rows(List(value.values())), strict=True))
        return made
    if is_fixed(value):
        for item in unrolled(value):
            if is_object(item) or isinstance(item, Array):
                refuse("A deep copy of a tuple that holds lists does not compile. Copy each part.")
    elif is_object(value) and not isinstance(value, (set, frozenset)):
        refuse("A deep copy of this object does not compile. Copy each of its parts.")
    return copy.copy(value)


def _copy_rows(rows: Any) -> Any:
    """A list that is there twice is copied once, as in Python."""
    made = List()
    for i, row in enumerate(rows):
        made.append(copy.deepcopy(row))
        if is_object(row):
            made[i] = made[next(j for j in range(i + 1) if rows[j] is row)]
    return made


@stands_for(dataclasses.astuple)
@primitive
def as_tuple(f: Lowerer, obj: Value) -> Value:
    cls = f.class_of(obj)
    if cls is None or not dataclasses.is_dataclass(cls):
        return f.fail(TypeError)
    values = [f.attribute(obj, field.name) for field in dataclasses.fields(cls)]
    return f.pack(tuple, [f.run(_as_item, value) for value in values])


@by_cases
def _as_item(value: Any) -> Any:
    if is_object(value) and has(value, "__dataclass_fields__"):
        return as_tuple(value)
    if is_fixed(value):
        return _with_parts(value, _as_item)
    if isinstance(value, list):
        return [_as_item(item) for item in value]
    if isinstance(value, Tuple):
        return Tuple(_as_item(item) for item in value)
    if is_object(value):
        refuse("astuple compiles for numbers, strings, arrays, lists and tuples. Name each field.")
    return deep_copy(value)


# Objects of a user's classes, which may share their parts and lead back to one another


@primitive
def _holds_records(f: Lowerer, value: Value) -> Value:
    """Whether it leads to an object of a user's class that a rule has made, or to a function that
    is bound to something."""
    kinds = list(value.type.members)
    for kind in kinds:  # which grows
        if isinstance(kind, Struct) and kind.cls in (Method, Partial):
            return f.known(True)
        inner = kind.items if isinstance(kind, Struct) else ()
        if isinstance(kind, Object) and not kind.constant:
            if not kind.cls.__module__.startswith("games.lowering."):
                return f.known(True)
            kind.read("", f.instance)  # so that a field which it gains later is seen too
            inner = tuple(kind.fields.values())
        kinds += [member for each in inner for member in each.members if member not in kinds]
    return f.known(False)


@by_cases
def _deep(value: Any, copies: Any, arrays: Any) -> Any:
    """`copies` has the addresses of each object so far and of its copy."""
    if isinstance(value, Array):
        key = _address(value.address), value.shape, value.strides
        if key in arrays:
            raise Inexact("a deep copy met one array twice. Copy each part")
        arrays.append(key)
        return value.copy()
    if isinstance(value, Method) and _is_built_in(value.function):
        refuse("A deep copy of a method of a list or its like does not compile. Keep the list.")
    if is_fixed(value) or isinstance(value, (Method, Partial)):
        return _with_parts(value, lambda part: _deep(part, copies, arrays))
    if not is_object(value):
        return value
    return deep_copy(value) if is_constant(value) else _deep_object(value, copies, arrays)


def _deep_object(value: Any, copies: Any, arrays: Any) -> Any:
    if has(value, "__deepcopy__") or has(value, "__copy__"):
        refuse("A deep copy of a class that says how to copy it does not compile. Call a method.")
    if isinstance(value, (set, frozenset)) and _holds_records(value):
        refuse("A deep copy of a set of objects does not compile. Use a list.")
    if isinstance(value, Tuple):
        return Tuple(_deep(item, copies, arrays) for item in value)
    for original, twin in copies:
        if original == _address(value):
            return _object_at(twin, value)  # which gives a copy the type of its original
    made: Any = value if isinstance(value, frozenset) else shallow_copy(value)
    copies.append((_address(value), _address(made)))
    if isinstance(value, List):
        for i, item in enumerate(value):
            made[i] = _deep(item, copies, arrays)
    elif isinstance(value, Dict):
        made.clear()
        for key in value:
            _deep_entry(value, made, key, copies, arrays)
    elif not isinstance(value, (set, frozenset)):
        _change_fields(made, lambda field: _deep(field, copies, arrays))
    return made


@by_cases
def _deep_entry(source: Any, target: Any, key: Any, copies: Any, arrays: Any) -> None:
    target[_deep(key, copies, arrays)] = _deep(source[key], copies, arrays)


@primitive
def _is_built_in(f: Lowerer, function: Known) -> Value:
    return f.known(function.value.__module__.startswith("games.lowering."))


@primitive
def _address(f: Lowerer, value: Value) -> Value:
    return f.step(INT, lambda e, at: e.builder.ptrtoint(at, WORD), value)


@primitive
def _object_at(f: Lowerer, address: Value, like: Value) -> Value:
    return f.step(like.type, lambda e, at: e.builder.inttoptr(at, BYTES), address)


@primitive
def _with_parts(f: Lowerer, items: Value, change: Value) -> Value:
    parts = [f.call(change, [part], {}) for part in f.parts(items)]
    return f.pack(f.class_of(items) or tuple, parts)


@primitive
def _change_fields(f: Lowerer, record: Value, change: Value) -> Value:
    for name in records.own_fields(f, record):
        f.run(_change_field, record, f.known(name), change)
    return f.known(None)


def _change_field(record: Any, name: str, change: Any) -> None:
    if records.is_set(record, name):
        setattr(record, name, change(getattr(record, name)))
