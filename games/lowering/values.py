"""What an expression evaluates to while a function is being lowered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

from games.lowering.types import NEVER, Object, Reader, Struct, Type


class Value:
    """A value that is computed when the rule runs."""

    def __init__(self, kind: Type) -> None:
        self.type = kind


class Known(Value):
    """A value that is known already. It gets a type only if it is needed when the rule runs."""

    def __init__(self, value: Any, type_of: Callable[[Any], Type]) -> None:
        self.value = value
        self._type_of = type_of

    @cached_property
    def type(self) -> Type:  # type: ignore[override]
        return self._type_of(self.value)


class Packed(Value):
    """A struct whose parts are at hand, so that taking it apart again costs nothing."""

    def __init__(self, cls: type, parts: Sequence[Value]) -> None:
        self.cls = cls
        self.parts = list(parts)

    @cached_property
    def type(self) -> Type:  # type: ignore[override]
        return Struct(self.cls, tuple(part.type for part in self.parts))


class Part(Value):
    """One item of a struct."""

    def __init__(self, kind: Type, whole: Value, index: int) -> None:
        super().__init__(kind)
        self.whole = whole
        self.index = index


class Narrowed(Value):
    """A union's value, where a test has ruled out some of its members."""

    def __init__(self, kind: Type, whole: Value) -> None:
        super().__init__(kind)
        self.whole = whole


NOTHING = Value(NEVER)


def is_nothing(value: Value) -> bool:
    return type(value) not in (Known, Packed) and value.type is NEVER


class Inline:
    """The base of the dataclasses whose instances are structs."""


@dataclass
class Method(Inline):
    function: Any
    owner: Any


@dataclass
class Partial(Inline):
    python_class = partial
    func: Any
    args: tuple[Any, ...]
    names: tuple[str, ...]  # of the keywords
    values: tuple[Any, ...]


@dataclass
class Closure(Inline):
    function: Any
    captured: tuple[Any, ...]
    defaults: tuple[Any, ...]


@dataclass
class Generator(Inline):
    """A generator that has not started. The loop that reads it gets a copy of its body."""

    function: Any
    variables: tuple[Any, ...]


@dataclass
class Super(Inline):
    after: type
    owner: Any


@dataclass(frozen=True)
class Primitive:
    """A function of the library that is lowered by hand: `lower(operations, *values)`."""

    lower: Callable[..., Value]


class Lowerer(Protocol):
    """What a primitive may ask of the `Operations` that lower its caller."""

    @property
    def instance(self) -> Reader: ...

    def known(self, value: Any) -> Known: ...
    def typed(self, value: Value) -> Value: ...
    def known_value(self, value: Value, what: str) -> Any: ...
    def step(self, kind: Type, build: Callable[..., Any], *operands: Value) -> Value: ...
    def fail(self, error: type[BaseException], message: str = "") -> Value: ...
    def pack(self, cls: type, parts: Sequence[Value]) -> Value: ...
    def parts(self, value: Value) -> list[Value]: ...
    def tag(self, value: Value) -> Value: ...
    def excluding(self, value: Value, member: Type, error: type[BaseException]) -> Value: ...
    def split_all(self, values: Sequence[Value], operation: Callable[[Any], Value]) -> Value: ...
    def new_object(self, cls: type) -> Object: ...
    def writable(self, value: Value) -> Any: ...

    def class_of(self, value: Value) -> type | None: ...
    def is_number(self, value: Value) -> bool: ...
    def is_fixed(self, value: Value) -> bool: ...
    def is_none(self, value: Value) -> bool: ...
    def has_method(self, owner: Value, name: str) -> bool: ...
    def describe(self, value: Value) -> str: ...

    def attribute(self, owner: Value, name: str) -> Value: ...
    def is_set(self, owner: Value, name: str) -> Value: ...
    def set_attribute(self, owner: Value, name: str, value: Value) -> Value: ...
    def item(self, owner: Value, index: Value) -> Value: ...
    def method(self, owner: Value, name: str, *args: Value) -> Value: ...
    def truth(self, value: Value) -> Value: ...
    def operate(self, op: Any, *values: Value) -> Value: ...
    def run(self, function: Any, *args: Value) -> Value: ...
    def call(
        self, callee: Value, args: Sequence[Value], keywords: Mapping[str, Value]
    ) -> Value: ...
