"""Writes a lowered function, and all that it calls, into a module of LLVM.

Each function takes the arena and a place for its result, and returns 0 or the number of an error.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from games.lowering import numbers
from games.lowering.constants import Constants
from games.lowering.flow import Block, Step
from games.lowering.instances import Instance
from games.lowering.layouts import Layouts
from games.lowering.memory import ARENA, BYTES, LIMIT, WORD, Memory
from games.lowering.obstacles import Inexact
from games.lowering.types import (
    NEVER,
    Number,
    Object,
    Pointer,
    Static,
    Struct,
    Type,
    Union,
    contains,
)
from games.lowering.values import Known, Narrowed, Packed, Part, Value

STATUS = ir.IntType(32)
OURS_ALONE = (
    Inexact,
    MemoryError,
    RecursionError,
)  # Python might not raise them, so none is caught
DEEPEST = 1000  # calls of recursive functions, as in Python


class Module:
    def __init__(self, context: Any, module: Any, constants: Constants) -> None:
        self.context = context
        self.layouts = Layouts(module, constants)
        self.errors: dict[tuple[type[BaseException], str], int] = {}
        self.emitters: dict[Instance, Emitter] = {}
        self._catchers: dict[tuple[Any, ...], Any] = {}

    def write(self, roots: Sequence[Instance]) -> list[Any]:
        functions = [self.emitter(root).function for root in roots]
        for catches, catcher in self._catchers.items():  # now that all errors have numbers
            b, index = ir.IRBuilder(catcher.append_basic_block()), WORD(-1)
            for (error, _), status in self.errors.items():
                matching = (i for i, classes in enumerate(catches) if issubclass(error, classes))
                if error not in OURS_ALONE and (first := next(matching, None)) is not None:
                    is_this = b.icmp_signed("==", catcher.args[0], STATUS(status))
                    index = b.select(is_this, WORD(first), index)
            b.ret(index)
        return functions

    def catcher(self, catches: tuple[Any, ...]) -> Any:
        """A function from a status to the index of the first `except` that catches it, or -1."""
        if catches not in self._catchers:
            module = self.layouts.module
            catcher = ir.Function(
                module, ir.FunctionType(WORD, [STATUS]), module.get_unique_name("catcher")
            )
            catcher.linkage = "internal"
            self._catchers[catches] = catcher
        return self._catchers[catches]

    def emitter(self, instance: Instance) -> "Emitter":
        if instance not in self.emitters:
            self.emitters[instance] = Emitter(self, instance)
            self.emitters[instance].write()
        return self.emitters[instance]


class Emitter:
    """Writes one function. Each step's `build` is given this, for its builder and its helpers."""

    def __init__(self, module: Module, instance: Instance) -> None:
        self.module = module
        self.instance = instance
        self.context = module.context
        self.layouts = layouts = module.layouts
        scalars = [s for kind in instance.arguments for s in _scalar_types(layouts.of(kind))]
        signature = ir.FunctionType(
            STATUS, [ARENA, layouts.of(instance.result).as_pointer(), WORD, *scalars]
        )
        name = layouts.module.get_unique_name(f"lowered.{instance.function.name}")
        self.function = ir.Function(layouts.module, signature, name)
        self.function.linkage = "internal"
        arena, self._out, self._depth, *self._scalars = self.function.args
        arena.add_attribute("noalias")
        self._out.add_attribute("noalias")
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        self.memory = Memory(self.context, self.builder, arena)
        self.allocates = instance.is_recursive  # since its callees are not all known yet
        self._values: dict[Value, Any] = {}
        self._slots: dict[Value, Any] = {}
        self._landing: tuple[Any, Any] | None = None  # inside `try`: a block, and a status's slot

    def write(self) -> None:
        b, instance = self.builder, self.instance
        scalars = iter(self._scalars)
        for parameter in instance.parameters:
            self._values[parameter] = self._gather(self.layouts.of(parameter.type), scalars)
        mark = self.memory.mark()
        starts = {block: b.append_basic_block() for block in instance.blocks}
        b.branch(starts[instance.blocks[0]])
        for block in _in_order(instance.blocks[0]):
            b.position_at_end(starts[block])
            if block is instance.blocks[0] and instance.is_recursive:
                self._depth = b.add(self._depth, WORD(1))
                self.fail_if(b.icmp_signed(">", self._depth, WORD(DEEPEST)), RecursionError)
            self._write_block(block)
            if block is instance.last:
                self._return(mark)
            elif block.condition is not None:
                self._branch(block.condition, *(starts[each] for each in block.successors))
            elif block.successors:
                b.branch(starts[block.successors[0]])
        for written in self.function.blocks:
            if not written.is_terminated:
                ir.IRBuilder(written).unreachable()

    def _write_block(self, block: Block) -> None:
        for merged in block.merged:
            self._values[merged] = self.builder.load(self._slot(merged))
        for step in block.steps:
            (self._write_step if step.caught is None else self._write_step_in_try)(step)
        for merged, incoming in block.copies:
            self.builder.store(self.value_as(incoming, merged.type), self._slot(merged))

    def _write_step(self, step: Step) -> None:
        built = step.build(self, *map(self.value, step.operands))
        if step.result.type is NEVER:
            self.fail(Inexact, "a value was read before it was set")
        self._values[step.result] = self.layouts.zero(step.result.type) if built is None else built

    def _write_step_in_try(self, step: Step) -> None:
        """Its errors lead to a landing, which returns those that no `except` catches."""
        assert step.caught is not None
        b = self.builder
        status = self.on_stack(STATUS)
        landing = b.append_basic_block()
        b.store(STATUS(0), status)
        self._landing = landing, status
        self._write_step(step)
        self._landing = None
        b.store(self._values[step.result], self._slot(step.result))
        b.branch(landing)
        b.position_at_end(landing)
        self._values[step.result] = b.load(self._slot(step.result))
        status = b.load(status)
        caught = self._values[step.caught] = b.call(self.module.catcher(step.catches), [status])
        is_error = b.icmp_signed("!=", status, STATUS(0))
        self._leave_if(b.and_(is_error, b.icmp_signed("<", caught, WORD(0))), status)

    def _branch(self, condition: Value, yes: Any, no: Any) -> None:
        if condition.type is NEVER:
            self.builder.branch(yes)
        else:
            self.builder.cbranch(self.value(condition), yes, no)

    def _return(self, mark: tuple[Any, Any]) -> None:
        result, arguments = self.instance.result, self.instance.arguments
        self.builder.store(self.value_as(self.instance.returned, result), self._out)
        leaks = contains(result, Pointer) or any(contains(k, Object) for k in (result, *arguments))
        if self.allocates and not leaks:
            self.memory.rewind(mark)
            self.allocates = False
        self.builder.ret(STATUS(0))

    def _slot(self, merged: Value) -> Any:
        if merged not in self._slots:
            self._slots[merged] = self.on_stack(self.layouts.of(merged.type))
        return self._slots[merged]

    # Values

    def value(self, value: Value) -> Any:
        match value:
            case Known():
                return self.value_as(value, value.type)
            case Packed():
                return self.struct([self.value(part) for part in value.parts])
            case Part():
                return self.builder.extract_value(self.value(value.whole), value.index)
            case Narrowed():
                return self.convert(self.value(value.whole), value.whole.type, value.type)
        return self.layouts.zero(NEVER) if value.type is NEVER else self._values[value]

    def value_as(self, value: Value, kind: Type) -> Any:
        if isinstance(value, Known):
            return self.layouts.constant(self.layouts.constants.data(value.value), kind)
        return self.convert(self.value(value), value.type, kind)

    def convert(self, value: Any, source: Type, target: Type) -> Any:
        """A value as one of a type that holds it."""
        if source == target:
            return value
        if source is NEVER or isinstance(target, Static):
            return self.layouts.zero(target)
        if isinstance(source, Union) or isinstance(target, Union):
            return self._convert_union(value, source, target)
        if isinstance(source, Number) and isinstance(target, Number):
            return numbers.widen(self, value, source, target)
        assert isinstance(source, Struct) and isinstance(target, Struct), (source, target)
        items = cgutils.unpack_tuple(self.builder, value, len(source.items))
        return self.struct(list(map(self.convert, items, source.items, target.items)))

    def _convert_union(self, value: Any, source: Type, target: Type) -> Any:
        sources = {m.family: (i, m) for i, m in enumerate(self.layouts.slots(source), start=1)}

        def slot(member: Type) -> Any:
            if member.family not in sources:
                return self.layouts.zero(member)
            index, kind = sources[member.family]
            given = self.builder.extract_value(value, index) if isinstance(source, Union) else value
            return self.convert(given, kind, member)

        if not isinstance(target, Union):
            return slot(target)
        tag = (
            self.tag_of(value)
            if isinstance(source, Union)
            else WORD(self.layouts.constants.tag(source))
        )
        return self.struct([tag, *map(slot, self.layouts.slots(target))])

    def struct(self, items: Sequence[Any]) -> Any:
        return cgutils.make_anonymous_struct(self.builder, items)

    def select(self, condition: Any, one: Any, other: Any) -> Any:
        """Item by item, which LLVM simplifies better than a choice of whole structs."""
        if not isinstance(one.type, ir.LiteralStructType):
            return self.builder.select(condition, one, other)
        pairs = (
            cgutils.unpack_tuple(self.builder, v, len(one.type.elements)) for v in (one, other)
        )
        return self.struct([self.select(condition, *pair) for pair in zip(*pairs, strict=True)])

    def tag_of(self, value: Any) -> Any:
        return self.builder.extract_value(value, 0)

    def has_tag(self, value: Any, member: Type) -> Any:
        tag = WORD(self.layouts.constants.tag(member))
        return self.builder.icmp_signed("==", self.tag_of(value), tag)

    # Memory

    def on_stack(self, layout: Any) -> Any:
        entry = ir.IRBuilder(self.function.entry_basic_block)
        entry.position_at_start(self.function.entry_basic_block)
        return entry.alloca(layout)

    def allocate(self, layout: Any, count: Any) -> Any:
        b = self.builder
        self.allocates = True
        count = b.select(b.icmp_unsigned(">", count, WORD(LIMIT)), WORD(LIMIT + 1), count)
        address = self.memory.take(b.mul(count, WORD(self.context.get_abi_sizeof(layout))))
        self.require_memory(address)
        return address

    def require_memory(self, address: Any) -> None:
        problem = f"one call of a compiled rule may use {LIMIT >> 30} GB"
        self.fail_if(cgutils.is_null(self.builder, address), MemoryError, problem)

    def allocate_object(self, kind: Object) -> Any:
        body = self.layouts.body(kind)
        address = self.allocate(body, WORD(1))
        self.builder.store(body(None), self.element(address, body, WORD(0)))
        return address

    def field(self, address: Any, kind: Object, name: str) -> Any:
        if name not in kind.fields:
            return self.on_stack(self.layouts.of(NEVER))
        body = self.builder.bitcast(address, self.layouts.body(kind).as_pointer())
        return cgutils.gep_inbounds(
            self.builder, body, 0, self.layouts.field_names(kind).index(name)
        )

    def element(self, address: Any, layout: Any, index: Any) -> Any:
        return self.builder.gep(self.builder.bitcast(address, layout.as_pointer()), [index])

    def as_address(self, pointer: Any) -> Any:
        return self.builder.bitcast(pointer, BYTES)

    # Calls and errors

    def call(self, callee: Instance, values: Sequence[Any], kinds: Sequence[Type]) -> Any:
        b, other = self.builder, self.module.emitter(callee)
        self.allocates |= other.allocates
        out = self.on_stack(self.layouts.of(callee.result))
        given = map(self.convert, values, kinds, callee.arguments)
        scalars = [scalar for value in given for scalar in scalars_of(b, value)]
        status = b.call(other.function, [self.memory.arena, out, self._depth, *scalars])
        self._leave_if(b.icmp_signed("!=", status, STATUS(0)), status)
        return b.load(out)

    def _gather(self, layout: Any, scalars: Iterator[Any]) -> Any:
        if not isinstance(layout, ir.LiteralStructType):
            return next(scalars)
        return self.struct([self._gather(element, scalars) for element in layout.elements])

    def fail_if(self, condition: Any, error: type[BaseException], message: str = "") -> None:
        errors = self.module.errors
        self._leave_if(condition, STATUS(errors.setdefault((error, message), len(errors) + 1)))

    def _leave_if(self, condition: Any, status: Any) -> None:
        b = self.builder
        failure, onward = b.append_basic_block(), b.append_basic_block()
        b.cbranch(condition, failure, onward).set_weights([1, 9999])
        b.position_at_end(failure)
        if self._landing is None:
            b.ret(status)
        else:
            b.store(status, self._landing[1])
            b.branch(self._landing[0])
        b.position_at_end(onward)

    def fail(self, error: type[BaseException], message: str = "") -> None:
        self.fail_if(cgutils.true_bit, error, message)


def scalars_of(builder: Any, value: Any) -> Iterator[Any]:
    """A struct is passed item by item, so that LLVM can see which of them are constant."""
    if isinstance(value.type, ir.LiteralStructType):
        for index in range(len(value.type.elements)):
            yield from scalars_of(builder, builder.extract_value(value, index))
    else:
        yield value


def _scalar_types(layout: Any) -> list[Any]:
    if not isinstance(layout, ir.LiteralStructType):
        return [layout]
    return [scalar for element in layout.elements for scalar in _scalar_types(element)]


def _in_order(first: Block) -> list[Block]:
    """The blocks, each after all those that every path to it must pass."""
    blocks, seen = [first], {first}
    for block in blocks:  # which grows
        blocks += [following for following in block.successors if following not in seen]
        seen.update(block.successors)
    return blocks
