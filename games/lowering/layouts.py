"""How the values of each type lie in memory, and constants as LLVM writes them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

from games.lowering.constants import Constants, Data
from games.lowering.library.primitives import ITEM, Buffer
from games.lowering.memory import BYTES, WORD
from games.lowering.numbers import llvm_type
from games.lowering.types import NEVER, Number, Object, Pointer, Static, Struct, Type, Union


class Layouts:
    """For one module of LLVM. A union is its tag, then a slot for each member that needs one."""

    def __init__(self, module: Any, constants: Constants) -> None:
        self.module = module
        self.constants = constants
        self._types: dict[Type, Any] = {}
        self._globals: dict[Data, Any] = {}

    def of(self, kind: Type) -> Any:
        if kind not in self._types:
            match kind:
                case Number():
                    self._types[kind] = llvm_type(kind.dtype)
                case Object() | Pointer():
                    self._types[kind] = BYTES
                case Struct(_, items):
                    self._types[kind] = ir.LiteralStructType(map(self.of, items))
                case Union():
                    self._types[kind] = ir.LiteralStructType(
                        [WORD, *map(self.of, self.slots(kind))]
                    )
                case _:
                    self._types[kind] = ir.LiteralStructType([])
        return self._types[kind]

    def slots(self, kind: Type) -> list[Type]:
        return [member for member in kind.members if not isinstance(member, Static)]

    def field_names(self, kind: Object) -> list[str]:
        return sorted(kind.fields)

    def body(self, kind: Object) -> Any:
        """What an object's address points to."""
        if kind.cls is Buffer:
            return self.of(kind.fields.get(ITEM, NEVER))
        return ir.LiteralStructType(self.of(kind.fields[name]) for name in self.field_names(kind))

    def zero(self, kind: Type) -> Any:
        return self.of(kind)(None)

    def constant(self, data: Data, kind: Type) -> Any:
        """A constant, as a value of a type that holds it."""
        match kind:
            case Number():
                return self.of(kind)((float if kind.dtype.kind == "f" else int)(data.content))
            case Struct(_, items):
                return self.of(kind)(list(map(self.constant, data.content, items)))
            case Union():
                family = data.type.family
                slots = (
                    self.constant(data, m) if m.family == family else self.zero(m)
                    for m in self.slots(kind)
                )
                return self.of(kind)([WORD(self.constants.tag(data.type)), *slots])
            case Object() | Pointer():
                return self._global(data).bitcast(BYTES)
        return self.zero(kind)

    def _global(self, data: Data) -> Any:
        if data in self._globals:
            return self._globals[data]
        kind = data.type
        if not isinstance(kind, Object):
            self._declare_array(data, data.content)
        elif kind.cls is Buffer and _is_words(kind.fields.get(ITEM, NEVER)):  # far quicker
            self._declare_array(data, np.array([*_numbers_in(data)], np.int64))
        elif kind.cls is Buffer:
            layout = ir.ArrayType(self.body(kind), len(data.content))
            self._declare(data, layout)
            items = [self.constant(item, kind.fields[ITEM]) for item in data.content]
            self._globals[data].initializer = layout(items)
        else:
            self._declare(data, self.body(kind))  # first, since a field may lead back to it
            fields = [
                (data.content.get(name), kind.fields[name]) for name in self.field_names(kind)
            ]
            values = [
                self.constant(given, wide) if given else self.zero(wide) for given, wide in fields
            ]
            self._globals[data].initializer = self.body(kind)(values)
        return self._globals[data]

    def _declare_array(self, data: Data, array: NDArray[Any]) -> None:
        layout = ir.ArrayType(ir.IntType(8), array.nbytes)
        self._declare(data, layout).initializer = layout(bytearray(array.tobytes()))

    def _declare(self, data: Data, layout: Any) -> Any:
        variable = self._globals[data] = cgutils.add_global_variable(self.module, layout, "table")
        variable.linkage = "internal"
        variable.global_constant = True
        variable.align = 8
        return variable


def _is_words(kind: Type) -> bool:
    if isinstance(kind, Struct):
        return all(map(_is_words, kind.items))
    return isinstance(kind, Number) and kind.dtype == np.int64


def _numbers_in(data: Data) -> Iterator[int]:
    for item in data.content:
        yield from _numbers_in(item) if isinstance(item.type, Struct) else [item.content]
