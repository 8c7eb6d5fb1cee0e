"""Builds one function's blocks of steps, and follows its variables through branches and loops."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from games.lowering.constants import Constants
from games.lowering.obstacles import Mismatch
from games.lowering.types import (
    BOOL,
    INT,
    NEVER,
    Static,
    Struct,
    Type,
    Union,
    join,
    join_all,
    union,
)
from games.lowering.values import NOTHING, Known, Narrowed, Packed, Part, Value, is_nothing

UNBOUND = object()  # what a variable holds before it is assigned
RESULT = "result"  # the variable that takes a value to a label


class Step(NamedTuple):
    result: Value
    build: Callable[..., Any]  # (emitter, *the operands in LLVM) -> the result in LLVM
    operands: tuple[Value, ...]
    catches: tuple[Any, ...] = ()  # the exception classes of each `except` around it
    caught: Value | None = None  # the index of the one that it must go on at, or -1


@dataclass(eq=False)
class Block:
    steps: list[Step] = field(default_factory=list)
    copies: list[tuple[Value, Value]] = field(default_factory=list)  # (merged, incoming), last
    merged: list[Value] = field(default_factory=list)  # values that its predecessors copy to
    condition: Value | None = None
    successors: tuple["Block", ...] = ()  # two if there is a condition; none after a failure


Variables = dict[Hashable, "Value | Merge"]


@dataclass(eq=False)
class Label:
    """A place that jumps lead to."""

    edges: list[tuple[Block, Variables]] = field(default_factory=list)
    block: Block | None = None  # set early for the head of a loop, which is jumped back to
    merges: list["Merge"] = field(default_factory=list)  # those of a loop's head that were read


@dataclass(eq=False)
class Merge:
    """A variable that arrives at a label with several values. It gets a type only if it is read,
    so a name can be used again for something else."""

    label: Label
    name: Hashable
    site: Hashable = None  # of a loop, whose types are kept from one lowering to the next
    value: Value | None = None


class Flow:
    def __init__(self, constants: Constants, carried: dict[Hashable, Type]) -> None:
        self.constants = constants
        self.carried = carried  # the types of the variables that loops carry round
        self.grew = False  # whether one of those proved too narrow, so that this is to be redone
        self.blocks = [Block()]
        self.block: Block | None = self.blocks[0]  # None where no path leads
        self.variables: Variables = {}
        self.handlers: list[tuple[Any, Label]] = []  # each `except` around here, innermost first

    def known(self, value: Any) -> Known:
        return Known(value, self.constants.type_of)

    def typed(self, value: Value) -> Value:
        """The value, or what its type alone shows it to be."""
        return self.known(value.type.value) if isinstance(value.type, Static) else value

    def step(self, kind: Type, build: Callable[..., Any], *operands: Value) -> Value:
        if self.block is None or any(map(is_nothing, operands)):
            return NOTHING
        result = Value(kind)
        if self.handlers:
            self._step_in_try(Step(result, build, operands))
        else:
            self.block.steps.append(Step(result, build, operands))
        return self.typed(result)

    def _step_in_try(self, step: Step) -> None:
        assert self.block is not None
        handlers, self.handlers, caught = self.handlers, [], Value(INT)
        catches = tuple(classes for classes, _ in handlers)
        self.block.steps.append(step._replace(catches=catches, caught=caught))
        for index, (_, handler) in enumerate(handlers):
            on = Label()
            is_this = self.step(
                BOOL, lambda e, x, y: e.builder.icmp_signed("==", x, y), caught, self.known(index)
            )
            self.branch(is_this, handler, on)
            self.place(on)
        self.handlers = handlers

    def fail(self, error: type[BaseException], message: str = "") -> Value:
        self.step(NEVER, lambda emitter: emitter.fail(error, message))
        self.block = None
        return NOTHING

    def pack(self, cls: type, parts: Sequence[Value]) -> Value:
        if any(map(is_nothing, parts)):
            return NOTHING
        known = [part.value for part in parts if isinstance(part, Known)]
        return (
            self.known(tuple(known))
            if cls is tuple and len(known) == len(parts)
            else Packed(cls, parts)
        )

    def parts(self, value: Value) -> list[Value]:
        """The items of a struct."""
        if isinstance(value, Packed):
            return value.parts
        if isinstance(value, Known) and isinstance(value.value, tuple):
            return [self.known(item) for item in value.value]
        assert isinstance(value.type, Struct)
        return [self.typed(Part(kind, value, i)) for i, kind in enumerate(value.type.items)]

    # Unions

    def members(self, value: Value) -> tuple[Type, ...]:
        """The alternatives of a union, and none for any other value."""
        is_union = not isinstance(value, Known | Packed) and isinstance(value.type, Union)
        return value.type.members if is_union else ()

    def holds(self, value: Value, member: Type) -> Value:
        return self.step(BOOL, lambda emitter, whole: emitter.has_tag(whole, member), value)

    def without(self, value: Value, member: Type) -> Value:
        """The value, where it is certain not to be of this member of its union."""
        if member not in self.members(value):
            return value
        return self.typed(Narrowed(union(m for m in value.type.members if m != member), value))

    def excluding(self, value: Value, member: Type, error: type[BaseException]) -> Value:
        """The value, or an error if it is of this member of its union."""
        if member in self.members(value):
            self.step(BOOL, lambda e, found: e.fail_if(found, error), self.holds(value, member))
        return self.without(value, member)

    def split(self, value: Value, operation: Callable[[Value], Value]) -> Value:
        """Lower an operation once for each member of a union. If it suits only some, the rule
        presumably keeps the others away, and they raise an error as they would in Python."""
        done, members, mismatches = Label(), self.members(value), []
        for member in members:
            yes, no = Label(), Label()
            is_last = member is members[-1]
            self.branch(self.known(True) if is_last else self.holds(value, member), yes, no)
            if self.place(yes):
                start, body = self.block, Block()
                assert start is not None
                self._enter(body, [start])
                try:
                    self.leave(done, operation(self.typed(Narrowed(member, value))))
                except Mismatch as mismatch:
                    mismatches.append(mismatch)
                    self.block, self.variables = start, dict(yes.edges[0][1])
                    start.successors = ()
                    self.fail(TypeError)
            self.place(no)
        if mismatches and len(mismatches) == len(members):
            raise mismatches[0]
        return self.arrive(done)

    def split_all(
        self, values: Sequence[Value], operation: Callable[[Sequence[Value]], Value]
    ) -> Value:
        """Lower an operation once for each combination of members."""
        i = next((i for i, value in enumerate(values) if self.members(value)), None)
        if i is None:
            return operation(values)
        before, after = values[:i], values[i + 1 :]
        return self.split(values[i], lambda one: self.split_all([*before, one, *after], operation))

    # Jumps

    def jump(self, label: Label) -> None:
        if self.block is not None:
            edge = self.block, self.variables
            label.edges.append(edge)
            if label.block is not None:
                self.block.successors = (label.block,)
                for merge in list(label.merges):
                    self._carry(merge, *edge)
        self.block = None
        self.variables = {}

    def branch(self, condition: Value, yes: Label, no: Label) -> None:
        if isinstance(condition, Known) or self.block is None:
            self.jump(yes if isinstance(condition, Known) and condition.value else no)
            return
        origin, variables = self.block, self.variables
        origin.condition = condition
        origin.successors = Block(), Block()
        self.blocks += origin.successors
        for self.block, label in zip(origin.successors, (yes, no), strict=True):
            self.variables = dict(variables)
            self.jump(label)

    def place(self, label: Label) -> bool:
        """Go on from a label, and say whether any path leads there."""
        self.jump(label)
        if len(label.edges) == 1:
            self.block, self.variables = label.edges[0]
        elif label.edges:
            self._open(label)
            scopes = [variables for _, variables in label.edges]
            self.variables = {}
            for name in dict.fromkeys(name for scope in scopes for name in scope):
                first = scopes[0].get(name)
                same = first is not None and all(scope.get(name) is first for scope in scopes)
                self.variables[name] = first if first and same else Merge(label, name)
        return self.block is not None

    def leave(self, label: Label, result: Value) -> None:
        """Jump with a value."""
        self.variables = self.variables | {RESULT: result}
        self.jump(label)

    def arrive(self, label: Label) -> Value:
        """Go on from a label, with the value that was taken there."""
        if not self.place(label):
            return NOTHING
        result = self.read(RESULT)
        del self.variables[RESULT]
        return result

    def loop(self, site: Hashable, assigned: Iterable[Hashable]) -> Label:
        """Start a loop in which these variables may change. Jump to the label to go round."""
        label, variables = Label(), self.variables
        self.jump(label)
        self._open(label)
        self.variables = variables | {name: Merge(label, name, site) for name in assigned}
        return label

    def _open(self, label: Label) -> None:
        label.block = Block()
        self._enter(label.block, [origin for origin, _ in label.edges])

    def _enter(self, block: Block, origins: list[Block]) -> None:
        self.block = block
        self.blocks.append(block)
        for origin in origins:
            origin.successors = (block,)

    # Variables

    def read(self, name: Hashable, variables: Variables | None = None) -> Value:
        found = (self.variables if variables is None else variables).get(name)
        if not isinstance(found, Merge):
            return found or self.known(UNBOUND)
        if found.value is None:
            (self._merge if found.site is None else self._merge_in_loop)(found)
        assert found.value is not None
        return found.value if isinstance(found.value, Known) else self.typed(found.value)

    def _merge(self, merge: Merge) -> None:
        incoming = [self.read(merge.name, variables) for _, variables in merge.label.edges]
        if merge.value is not None:  # by way of a loop's head
            return
        first = incoming[0]
        if isinstance(first, Known) and all(_is_same(first, other) for other in incoming):
            merge.value = first
            return
        merged = self._declare(merge, join_all(value.type for value in incoming))
        for (origin, _), value in zip(merge.label.edges, incoming, strict=True):
            origin.copies.append((merged, value))

    def _merge_in_loop(self, merge: Merge) -> None:
        entering = self.read(merge.name, merge.label.edges[0][1])
        if merge.value is not None:  # by way of an outer loop's head
            return
        key = merge.site, merge.name
        self.carried[key] = join(self.carried.get(key, NEVER), entering.type)
        self._declare(merge, self.carried[key])
        merge.label.merges.append(merge)
        for edge in list(merge.label.edges):
            self._carry(merge, *edge)

    def _declare(self, merge: Merge, kind: Type) -> Value:
        assert merge.label.block is not None
        merge.value = Value(kind)
        merge.label.block.merged.append(merge.value)
        return merge.value

    def _carry(self, merge: Merge, origin: Block, variables: Variables) -> None:
        assert merge.value is not None
        value = self.read(merge.name, variables)
        origin.copies.append((merge.value, value))
        key = merge.site, merge.name
        self.carried[key] = join(self.carried[key], value.type)
        self.grew |= self.carried[key] != merge.value.type


def _is_same(a: Known, b: Value) -> bool:
    if not isinstance(b, Known) or type(a.value) is not type(b.value):
        return False
    return a.value is b.value or (type(a.value) is int and a.value == b.value)
