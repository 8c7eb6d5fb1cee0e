"""What a call, an attribute, a subscript or an operator does to values of each type.

Nearly all of them end in one of three ways: the result is known already, a step is added, or a
function of the library is called. A union is split, and each member is lowered by itself.
"""

import functools
import inspect
import operator
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import Enum
from types import FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from games.fingerprint import is_library
from games.lowering import folding, foreign, numbers
from games.lowering.constants import is_container, is_huge, is_number
from games.lowering.flow import Flow, Label
from games.lowering.functions import Function, is_in_library
from games.lowering.instances import Callees, Instance
from games.lowering.library import arrays, builtins, records, sequences, strings
from games.lowering.library.primitives import stand_in_for
from games.lowering.obstacles import Mismatch, Place, Unsupported
from games.lowering.types import BOOL, INT, NEVER, NONE, Number, Object, Pointer, Static, Struct
from games.lowering.values import (
    NOTHING,
    Closure,
    Generator,
    Inline,
    Known,
    Method,
    Partial,
    Primitive,
    Super,
    Value,
    is_nothing,
)

Keywords = Mapping[str, Value]

MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq"}
SPELLED = {"__getitem__": "Indexing", "__setitem__": "Setting an item", "__len__": "`len`"}
READ_ONLY = (
    "Compiled rules cannot change `self`, a global or a default argument. "
    "Keep what changes in the state, or change a copy."
)


class Operations(Flow, ABC):
    def __init__(self, program: Callees, instance: Instance) -> None:
        super().__init__(program.constants, instance.carried)
        self.program = program
        self.instance = instance

    @property
    @abstractmethod
    def place_of_user(self) -> Place | None: ...

    @abstractmethod
    def paste(self, function: Function, values: Sequence[Value]) -> Value: ...

    @abstractmethod
    def new_object(self, cls: type) -> Object: ...

    @abstractmethod
    def concatenate(self, pieces: Sequence[Value]) -> Value: ...

    # Classes

    def class_of(self, value: Value) -> type | None:
        """The class that holds its methods, unless it is static or a union."""
        if isinstance(value, Known):
            if isinstance(value.value, tuple):
                return type(value.value)
            if not (is_number(value.value) or self.constants.is_data(value.value)):
                return None
        if cls := getattr(value, "cls", None):
            return cls  # type: ignore[no-any-return]
        if isinstance(value.type, Number):
            return builtins.Scalar
        if isinstance(value.type, Pointer):
            return arrays.Address
        return value.type.cls if isinstance(value.type, Struct | Object) else None

    def is_number(self, value: Value) -> bool:
        return self.class_of(value) is builtins.Scalar

    def is_fixed(self, value: Value) -> bool:
        """Whether it is a tuple of known length."""
        return issubclass(self.class_of(value) or object, tuple)

    def is_none(self, value: Value) -> bool:
        return isinstance(value, Known) and value.value is None

    def is_string(self, value: Value) -> bool:
        """Whether it is a constant string, or one of several."""
        if isinstance(value, Known):
            return isinstance(value.value, str)
        kinds = self.members(value)
        return bool(kinds) and all(
            isinstance(k, Static) and isinstance(k.value, str) for k in kinds
        )

    def describe(self, value: Value) -> str:
        cls = self.class_of(value)
        if cls is builtins.Scalar:
            return "a number"
        if isinstance(value, Known):
            return getattr(value.value, "__name__", None) or f"a {type(value.value).__name__}"
        return f"a {getattr(cls, 'python_class', cls or object).__name__}"

    def _find(self, value: Value, name: str, after: type | None = None) -> Any:
        """What the value's class defines under a name, or None."""
        cls = self.class_of(value) or (type(value.value) if isinstance(value, Known) else object)
        order = list(cls.__mro__)
        if cls is builtins.Scalar:
            assert isinstance(value.type, Number)
            only, *others = value.type.classes
            order = [*(c for c in only.__mro__ if not (others or is_library(c.__module__))), cls]
        elif tuple in order:
            order[order.index(tuple) :] = sequences.FixedTuple.__mro__
        for base in order[order.index(after) + 1 if after else 0 :]:
            if name in vars(base) and not is_library(base.__module__):
                return records.in_place_of(name, vars(base)[name])
        return None

    # Attributes and items

    def attribute(self, owner: Value, name: str) -> Value:
        if self.members(owner):
            return self.split(owner, lambda one: self.attribute(one, name))
        if is_nothing(owner):
            return NOTHING
        if self.is_none(owner):
            return self.fail(AttributeError)
        cls = self.class_of(owner)
        if cls is Super:
            after, owner = self.parts(owner)
            found = self._find(owner, name, self.known_value(after, "the class of super()"))
            return self._bind_member(found or records.ignore, owner)
        if isinstance(owner, Known) and not is_container(owner.value, name):
            return self._known_attribute(owner, name)
        if name in (fields := records.field_names(cls)):
            return self.parts(owner)[fields.index(name)]
        found = self._find(owner, name)
        if isinstance(owner.type, Object) and not isinstance(found, property):
            if not records.is_private(owner.type.cls, name):
                return self._field_or(owner, name, found)
            if found is None:
                return self._field(owner, name)
        original = np.float64 if cls is builtins.Scalar else getattr(cls, "python_class", cls)
        if found is None:
            problem = Unsupported if hasattr(original, name) else Mismatch
            raise problem(f"`.{name}` of {self.describe(owner)} does not compile.")
        return self._bind_member(found, owner)

    def _field(self, owner: Value, name: str) -> Value:
        kind = owner.type
        assert isinstance(kind, Object)
        field = kind.read(name, self.instance)
        return self.step(field, lambda e, at: e.builder.load(e.field(at, kind, name)), owner)

    def is_set(self, owner: Value, name: str) -> Value:
        """Whether an object has an attribute of its own."""
        assert isinstance(owner.type, Object)
        flag = records.flag_of(name)
        may_be_set = owner.type.read(flag, self.instance) is not NEVER
        return self._field(owner, flag) if may_be_set else self.known(False)

    def _field_or(self, owner: Value, name: str, inherited: Any) -> Value:
        """A field if it has been set, and otherwise what the class defines."""
        own, unset, done = Label(), Label(), Label()
        self.branch(self.is_set(owner, name), own, unset)
        if self.place(own):
            self.leave(done, self._field(owner, name))
        if self.place(unset):
            self.leave(done, self._inherited(owner, name, inherited))
        return self.arrive(done)

    def _inherited(self, owner: Value, name: str, member: Any) -> Value:
        assert isinstance(owner.type, Object)
        if isinstance(member, functools.cached_property):
            value = self.run(member.func, owner)
            if not owner.type.constant:
                self.set_attribute(owner, name, value)
            return value
        if member is not None and not inspect.ismemberdescriptor(member):
            return self._bind_member(member, owner)
        if getattr(owner.type.cls, name, 0) is None:
            return self.known(None)
        if hasattr(getattr(owner.type.cls, "python_class", None), name):
            raise Unsupported(f"`.{name}` of {self.describe(owner)} does not compile.")
        return self.step(NEVER, lambda emitter: emitter.fail(AttributeError, name))

    def _known_attribute(self, owner: Known, name: str) -> Value:
        if not isinstance(owner.value, ModuleType | type):
            found = self._find(owner, name)
            if isinstance(found, property):
                return self._bind_member(found, owner)
        try:
            value = getattr(owner.value, name)
        except AttributeError as error:
            raise Mismatch(f"{error}.") from None
        if isinstance(value, MethodType) and not is_library(value.__module__):
            return self.pack(Method, [self.known(value.__func__), self.known(value.__self__)])
        return self.known(value)

    def _bind_member(self, member: Any, owner: Value) -> Value:
        if isinstance(member, property):
            return self.run(member.fget, owner)
        if isinstance(member, staticmethod):
            return self.known(member.__func__)
        if isinstance(member, classmethod):
            cls = type(owner.value) if isinstance(owner, Known) else self.class_of(owner)
            return self.pack(Method, [self.known(member.__func__), self.known(cls)])
        if isinstance(inspect.unwrap(member), FunctionType | Primitive):
            return self.pack(Method, [self.known(member), owner])
        return self.known(member)

    def set_attribute(self, owner: Value, name: str, value: Value) -> Value:
        if self.members(owner):
            return self.split(owner, lambda one: self.set_attribute(one, name, value))
        if is_nothing(owner):
            return NOTHING
        if self.is_none(owner):
            return self.fail(AttributeError)
        if isinstance(found := self._find(owner, name), property):
            return self.run(found.fset, owner, value)
        kind = self.writable(owner)
        if not isinstance(kind, Object):
            raise Unsupported(f"Setting `.{name}` of {self.describe(owner)} does not compile.")
        if not records.is_private(kind.cls, name):
            self._set_field(owner, records.flag_of(name), self.known(True))
        return self._set_field(owner, name, value)

    def _set_field(self, owner: Value, name: str, value: Value) -> Value:
        kind = owner.type
        assert isinstance(kind, Object)
        kind.write(name, value.type)

        def build(e: Any, at: Any, new: Any) -> None:
            e.builder.store(e.convert(new, value.type, kind.fields[name]), e.field(at, kind, name))

        return self.step(NONE, build, owner, value)

    def writable(self, value: Value) -> Any:
        """Its type, if rules may change it."""
        if isinstance(value, Known) or getattr(value.type, "constant", False):
            raise Unsupported(READ_ONLY)
        return value.type

    def method(self, owner: Value, name: str, *args: Value) -> Value:
        """Call a special method, such as `__len__`."""
        if self.members(owner):
            return self.split(owner, lambda one: self.method(one, name, *args))
        if is_nothing(owner):
            return NOTHING
        if (
            name in ("__setitem__", "__delitem__")
            and isinstance(owner, Known)
            and owner.value is not None
        ):
            raise Unsupported(READ_ONLY)
        if isinstance(owner, Known) and (items := folding.as_tuple(owner.value)) is not None:
            owner = self.known(items)
        if found := self._find(owner, name):
            return self.run(found, owner, *args)
        if self.is_none(owner) or self.is_number(owner):
            return self.fail(TypeError)
        if name == "__iter__" or name == "__contains__":
            return self.run(getattr(builtins.Fallbacks, name), owner, *args)
        written = SPELLED.get(name, f"`{name}`")
        raise Mismatch(f"{written} of {self.describe(owner)} does not compile.")

    def has_method(self, owner: Value, name: str) -> bool:
        return self._find(owner, name) is not None

    def item(self, owner: Value, index: Value) -> Value:
        if self.members(owner):
            return self.split(owner, lambda one: self.item(one, index))
        if isinstance(owner, Known) and (subscript := arrays.SUBSCRIPTED.get(id(owner.value))):
            return self.run(subscript, index)
        if (
            self.is_string(owner)
            and self.class_of(index) is sequences.Slice
            and not isinstance(index, Known)
        ):
            owner = self.run(strings.text, owner)
        if isinstance(index, Known):
            if isinstance(owner, Known) and (found := folding.item(owner.value, index.value)):
                return self.known(*found)
            if self.is_fixed(owner) and folding.is_position(index.value):
                try:
                    part = self.parts(owner)[index.value]
                except IndexError:
                    return self.fail(IndexError)
                return self.pack(tuple, part) if isinstance(part, list) else part
        elif self.members(index) and isinstance(owner, Known) and isinstance(owner.value, type):
            return self.split(index, lambda one: self.item(owner, one))
        return self.method(owner, "__getitem__", index)

    def contains(self, container: Value, item: Value) -> Value:
        if found := folding.call(operator.contains, (container, item), {}):
            return self.known(*found)
        if self.members(container):
            return self.split(container, lambda one: self.contains(one, item))
        if self.is_string(container) and self.members(item):
            return self.split(item, lambda one: self.contains(container, one))
        if self.is_string(container):
            container = self.run(strings.text, container)
        return self.truth(self.method(container, "__contains__", item))

    def known_value(self, value: Value, what: str) -> Any:
        if not isinstance(value, Known):
            raise Unsupported(f"Here {what} must be a constant.")
        return value.value

    def fixed_items(self, value: Value) -> list[Value]:
        if isinstance(value, Known) and isinstance(value.value, range):
            return [self.known(number) for number in value.value]
        if is_nothing(value):
            self.fail(ValueError)
            return []
        if not self.is_fixed(value):
            raise Unsupported("Here a tuple must have a fixed length. Write it out, as in (a, b).")
        return self.parts(value)

    def unpack(self, value: Value, count: int, star: int | None = None) -> list[Value]:
        """Its items, for so many targets, of which one may be starred."""
        if star is not None:
            value = self.run(builtins.around_star, value, self.known(star), self.known(count))
        value = self._as_fixed(value, count)
        return [NOTHING] * count if is_nothing(value) else self.parts(value)

    def _as_fixed(self, value: Value, count: int) -> Value:
        if self.members(value):
            return self.split(value, lambda one: self._as_fixed(one, count))
        if not self.is_fixed(value):
            return self.run(builtins.fixed, value, self.known(count))
        parts = self.parts(value)
        return self.pack(tuple, parts) if len(parts) == count else self.fail(ValueError)

    # Operators

    def truth(self, value: Value) -> Value:
        if self.members(value):
            return self.split(value, self.truth)
        if is_nothing(value):
            return NOTHING
        if isinstance(value, Known) and not isinstance(value.value, np.ndarray):
            return self.known(bool(value.value))
        if self.is_number(value):
            return numbers.cast(self, value, bool)
        for name in ("__bool__", "__len__"):
            if self.has_method(value, name):
                return self.truth(self.method(value, name))
        return self.known(True)

    def negate(self, value: Value) -> Value:
        truth = self.truth(value)
        if isinstance(truth, Known):
            return self.known(not truth.value)
        return self.step(BOOL, lambda e, bit: e.builder.not_(bit), truth)

    def identical(self, a: Value, b: Value) -> Value:
        if isinstance(a, Known) and isinstance(b, Known):
            return self.known(a.value is b.value)
        if is_nothing(a) or is_nothing(b):
            return NOTHING
        if self._are_tags(a, b) or self._are_tags(b, a):
            tags = [self.tag(value) for value in (a, b)]
            return self.operate(operator.eq, *tags)
        if self.members(a) or self.members(b):
            return self.split_all((a, b), lambda ones: self.identical(*ones))
        if self.class_of(a) is not self.class_of(b) or self.class_of(a) is None:
            return self.known(False)
        if isinstance(a.type, Object):
            return self.step(BOOL, lambda e, x, y: e.builder.icmp_unsigned("==", x, y), a, b)
        if isinstance(a.type, Number) and isinstance(b.type, Number):
            if not a.type.classes & b.type.classes:
                return self.known(False)
            only, *others = a.type.classes | b.type.classes
            if not others and issubclass(only, bool | Enum):
                return self.operate(operator.eq, a, b)
        raise Unsupported(f"`is` on {self.describe(a)} does not compile. Use `==`.")

    def _are_tags(self, a: Value, b: Value) -> bool:
        """Whether two values are the same exactly if their tags are."""
        return bool(self.members(a)) and all(isinstance(kind, Static) for kind in b.type.members)

    def tag(self, value: Value) -> Value:
        if self.members(value):
            return self.step(INT, lambda e, whole: e.tag_of(whole), value)
        return self.known(self.constants.tag(value.type))

    def operate(
        self, op: Any, *values: Value, in_place: bool = False, wraps: bool = False
    ) -> Value:
        """Apply a function of the `operator` module."""
        if any(map(is_nothing, values)):
            return NOTHING
        if (found := folding.call(op, values, {})) and not (wraps and is_huge(*found)):
            return self.known(*found)
        if op in (operator.eq, operator.ne) and all(map(self._is_symbol, values)):
            same = self.identical(*values)
            return same if op is operator.eq else self.negate(same)
        if any(map(self.members, values)):
            return self.split_all(
                values, lambda ones: self.operate(op, *ones, in_place=in_place, wraps=wraps)
            )
        classes = [self.class_of(value) for value in values]
        if all(cls is builtins.Scalar for cls in classes):
            if slow := numbers.in_library(op, values):
                return self.run(builtins.arithmetic, self.known(op), *values, self.known(slow))
            return numbers.operate(self, op, values, wraps)
        if op is operator.mod and self.is_string(values[0]):
            return self.run(strings.interpolated, *values)
        if arrays.Array in classes and not any(map(self.is_none, values)):
            is_update = in_place and classes[0] is arrays.Array
            return self.run(arrays.update if is_update else arrays.operate, self.known(op), *values)
        if op is operator.mul and any(map(self.is_string, values)):
            values = tuple(self.run(strings.text, v) if self.is_string(v) else v for v in values)
        if op is operator.add and all(map(self.is_fixed, values)) and not self._adds(values[0]):
            return self.concatenate(values)
        return self._operate_by_method(op, values, in_place)

    def _is_symbol(self, value: Value) -> bool:
        """Whether it is a plain string, None or a plain enum's member: equal only to itself."""
        if isinstance(value, Known):
            return folding.is_symbol(value.value)
        kinds = self.members(value)
        return bool(kinds) and all(
            isinstance(k, Static) and folding.is_symbol(k.value) for k in kinds
        )

    def _adds(self, value: Value) -> bool:
        return not is_in_library(self._find(value, "__add__"))

    def _operate_by_method(self, op: Any, values: Sequence[Value], in_place: bool) -> Value:
        name = op.__name__.rstrip("_")
        attempts = [(f"__i{name}__", values)] * in_place + [(f"__{name}__", values)]
        attempts.append((f"__{MIRRORED.get(name, f'r{name}')}__", values[::-1]))
        for method, (owner, *others) in attempts:
            if self.has_method(owner, method):
                result = self.method(owner, method, *others)
                if not (isinstance(result, Known) and result.value is NotImplemented):
                    return result
        if op is operator.ne:
            return self.negate(self.operate(operator.eq, *values))
        if op is operator.eq:
            return self.identical(*values)
        if any(map(self.is_none, values)):
            return self.fail(TypeError)
        operands = " and ".join(map(self.describe, values))
        raise Mismatch(f"The operator `{name}` does not compile for {operands}.")

    # Calls

    def run(self, function: Any, *args: Value) -> Value:
        return self.call(self.known(function), args, {})

    def call_starred(
        self, callee: Value, args: Sequence[Value], starred: Sequence[int], keywords: Keywords
    ) -> Value:
        """Call with the arguments at some positions unpacked."""
        if not starred or any(map(is_nothing, (callee, *args))):
            return self.call(callee, args, keywords)
        *rest, last = starred

        def spread(items: Value) -> Value:
            if not self.is_fixed(items):
                if len(args) == 1 and (form := self._starred_form(callee)):
                    return self.call(form, [items], keywords)
                count = self._arguments_wanted(callee) - len(args) - len(keywords) + 1
                items = self.pack(tuple, self.unpack(items, count))
            if is_nothing(items):
                return NOTHING
            spread_out = [*args[:last], *self.parts(items), *args[last + 1 :]]
            return self.call_starred(callee, spread_out, rest, keywords)

        return self.split(args[last], spread) if self.members(args[last]) else spread(args[last])

    def _starred_form(self, callee: Value) -> Value | None:
        """A function that takes all of the callee's arguments as one sequence, if there is one."""
        function, *owner = self.parts(callee) if self.class_of(callee) is Method else [callee]
        target = function.value if isinstance(function, Known) else None
        form = getattr(stand_in_for(target) or target, "starred", None)
        if form is None:
            return None
        return self.pack(Method, [self.known(form), *owner]) if owner else self.known(form)

    def _arguments_wanted(self, callee: Value) -> int:
        cls = self.class_of(callee)
        if cls in (Method, Closure):
            callee = self.parts(callee)[0]
        target = callee.value if isinstance(callee, Known) else None
        if target and not is_library(getattr(target, "__module__", None)):
            signature = target.signature if cls is Closure else inspect.signature(target)
            given = signature.parameters.values()
            if all(p.default is p.empty and p.kind is not p.VAR_POSITIONAL for p in given):
                return len(given) - (cls is Method)
        raise Unsupported(
            "The length of this `*` argument is not fixed. Unpack it first: a, b = x."
        )

    def call(self, callee: Value, args: Sequence[Value], keywords: Keywords) -> Value:
        if self.members(callee):
            return self.split(callee, lambda one: self.call(one, args, keywords))
        if is_nothing(callee):
            return NOTHING
        cls = self.class_of(callee)
        if cls is Method:
            function, owner = self.parts(callee)
            return self.call(function, [owner, *args], keywords)
        if cls is Closure:
            function, captured, defaults = self.parts(callee)
            nested = self.known_value(function, "a function")
            values = self._arguments(nested, args, keywords, self.parts(defaults))
            return self._invoke(nested, [*self.parts(captured), *values])
        if cls is Partial:
            function, first, names, given = self.parts(callee)
            fixed = [self.known_value(name, "a keyword") for name in self.parts(names)]
            named = dict(zip(fixed, self.parts(given), strict=True))
            return self.call(function, [*self.parts(first), *args], {**named, **keywords})
        if found := self._find(callee, "__call__") if cls else None:
            return self.call(self.known(found), [callee, *args], keywords)
        if cls is not None or not isinstance(callee, Known) or callee.value is None:
            return self.method(callee, "__call__", *args)
        return self._call_known(callee.value, args, keywords)

    def _call_known(self, target: Any, args: Sequence[Value], keywords: Keywords) -> Value:
        if any(map(is_nothing, (*args, *keywords.values()))) and not _may_be_obstacle(target):
            return NOTHING
        if isinstance(target, Primitive):
            return target.lower(self, *args, **keywords)
        if found := folding.call(target, args, keywords):
            return self.known(*found)
        target = folding.unwrapped(target)
        if isinstance(target, MethodType) and not is_library(target.__module__):
            return self._call_known(target.__func__, [self.known(target.__self__), *args], keywords)
        if isinstance(target, FunctionType) and not is_library(target.__module__):
            function = self.program.function(target)
            defaults = [*(target.__defaults__ or ()), *(target.__kwdefaults__ or {}).values()]
            values = self._arguments(function, args, keywords, [*map(self.known, defaults)])
            return self._invoke(function, values)
        if isinstance(target, type) and not (
            is_library(target.__module__) or issubclass(target, Enum)
        ):
            return self._construct(target, args, keywords)
        if any(map(self.members, args)):
            return self.split_all(args, lambda ones: self._call_known(target, ones, keywords))
        if isinstance(target, type) and issubclass(target, Enum):
            return self.run(builtins.member, self.known(target), *args)
        stand_in = stand_in_for(target)
        if stand_in is not None and _accepts(stand_in, args, keywords):
            return self._call_known(stand_in, args, keywords)
        if isinstance(target, MethodDescriptorType) and args:  # as in `map(str.upper, names)`
            return self.call(self.attribute(args[0], target.__name__), args[1:], keywords)
        if found := folding.fresh(target, args, keywords):
            return self.run(list if isinstance(found[0], tuple) else np.array, self.known(*found))
        if isinstance(string := getattr(target, "__self__", None), str):
            if target.__name__ == "format":
                return self.call(self.known(strings.filled), [self.known(string), *args], keywords)
            text = self.run(strings.text, self.known(string))
            return self.call(self.attribute(text, target.__name__), args, keywords)
        return foreign.call(self, target, args, keywords)

    def _arguments(
        self, function: Function, args: Sequence[Value], keywords: Keywords, defaults: list[Value]
    ) -> list[Value]:
        try:
            given = function.signature.bind(*args, **keywords).arguments
        except TypeError as error:
            raise Unsupported(
                f"This call of {function.name}() does not compile: {error}."
            ) from None
        values = []
        for name, parameter in function.signature.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                values.append(self.pack(tuple, given.get(name, ())))
            elif parameter.kind is parameter.VAR_KEYWORD:
                values.append(self.call(self.known(dict), [], given.get(name, {})))
            else:
                values.append(given.get(name) or defaults[parameter.default])
        return values

    def _invoke(self, function: Function, values: Sequence[Value]) -> Value:
        if function.in_library and any(map(is_nothing, values)):
            return NOTHING
        if function.is_generator:
            return self.pack(Generator, [self.known(function), self.pack(tuple, values)])
        if function.is_pasted:
            return self.paste(function, values)
        if self.block is None:
            return NOTHING
        callee = self.program.instance(function, tuple(value.type for value in values))
        self.instance.calls.append((callee, self.place_of_user))
        kinds = [value.type for value in values]
        return self.step(callee.result, lambda e, *given: e.call(callee, given, kinds), *values)

    def _construct(self, cls: type, args: Sequence[Value], keywords: Keywords) -> Value:
        if issubclass(cls, Inline):
            return self.pack(cls, args)
        if issubclass(cls, tuple) and hasattr(cls, "_fields"):
            return self.pack(cls, list(records.arguments(self, cls, args, keywords).values()))
        if not records.is_plain_class(cls):
            raise Unsupported(f"{cls.__name__} extends a class that does not compile.")
        kind = self.new_object(cls)
        made = self.step(kind, lambda e: e.allocate_object(kind))
        initialise = self._find(made, "__init__")
        if initialise is records.GENERATED:
            for name, value in records.arguments(self, cls, args, keywords).items():
                self.set_attribute(made, name, value)
            initialise, args, keywords = self._find(made, "__post_init__"), (), {}
        if initialise is not None:
            self.call(self.known(initialise), [made, *args], keywords)
        return made


def _may_be_obstacle(function: Any) -> bool:
    """Whether a call is worth examining even after one of its arguments has failed to compile."""
    if isinstance(function, Primitive) or is_in_library(function) or stand_in_for(function):
        return False
    return not isinstance(function, type)


def _accepts(function: Any, args: Sequence[Value], keywords: Keywords) -> bool:
    if isinstance(function, Primitive):
        function, args = function.lower, [NOTHING, *args]
    try:
        _signature(function).bind(*args, **keywords)
    except TypeError:
        return False
    return True


_signature = functools.cache(inspect.signature)
