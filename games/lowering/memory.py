"""The memory of one call of a rule: taken by moving a pointer, and given back all at once.

It starts on the stack and goes on in ever larger chunks. A function that can leak nothing that it
made, by its result or its arguments, moves the pointer back as it returns.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

BYTES, WORD = cgutils.voidptr_t, ir.IntType(64)
ON_STACK = 3072
FIRST_CHUNK = 1 << 16
LIMIT = 1 << 30

NEXT, END, START, HELD, TOTAL = range(5)
ARENA = ir.LiteralStructType([BYTES, BYTES, BYTES, BYTES, WORD]).as_pointer()
# What is held is a linked list of blocks. Each is a chunk, or keeps one of numba's arrays alive.
HEADER = ir.LiteralStructType([BYTES, BYTES])  # the next block, and the array's owner or null
HEADER_BYTES = 16


class Memory:
    """One function's way to the arena."""

    def __init__(self, context: Any, builder: Any, arena: Any) -> None:
        self.context = context
        self.builder = builder
        self.arena = arena

    @classmethod
    def open(cls, context: Any, builder: Any) -> "Memory":
        memory = cls(context, builder, cgutils.alloca_once(builder, ARENA.pointee))
        with builder.goto_entry_block():
            space = builder.alloca(ir.ArrayType(WORD, ON_STACK // 8))
        memory._use(builder.bitcast(space, BYTES), WORD(ON_STACK))
        return memory

    def close(self) -> None:
        b = self.builder
        test, body, done = (b.append_basic_block() for _ in range(3))
        b.branch(test)
        b.position_at_end(test)
        block = self._get(HELD)
        b.cbranch(cgutils.is_null(b, block), done, body)
        b.position_at_end(body)
        following, owner = cgutils.unpack_tuple(b, b.load(b.bitcast(block, HEADER.as_pointer())), 2)
        self._set(HELD, following)
        b.call(self._declare("NRT_decref", ir.VoidType(), BYTES), [owner])
        self.context.nrt.free(b, block)
        b.branch(test)
        b.position_at_end(done)

    def take(self, size: Any) -> Any:
        """The address of so many bytes, or null."""
        return self.builder.call(self._routine(Memory._take), [self.arena, size])

    def hold(self, owner: Any, size: Any) -> Any:
        """Keep one of numba's arrays until the end. The result is null if memory has run out."""
        return self._add_block(WORD(0), owner, size)

    def mark(self) -> tuple[Any, Any]:
        return self._get(NEXT), self._get(END)

    def rewind(self, mark: tuple[Any, Any]) -> None:
        """Give back what was taken since the mark, but for chunks that were filled."""
        is_same_chunk = self.builder.icmp_unsigned("==", mark[1], self._get(END))
        self._set(NEXT, self.builder.select(is_same_chunk, mark[0], self._get(START)))

    def _take(self, size: Any) -> None:
        b = self.builder
        size = b.and_(b.add(size, WORD(7)), WORD(-8))
        room = b.sub(b.ptrtoint(self._get(END), WORD), b.ptrtoint(self._get(NEXT), WORD))
        with b.if_then(b.icmp_unsigned(">", size, room), likely=False):
            chunk = b.call(self._routine(Memory._grow, "noinline", "cold"), [self.arena, size])
            with b.if_then(cgutils.is_null(b, chunk)):
                b.ret(chunk)
        address = self._get(NEXT)
        self._set(NEXT, b.gep(address, [size]))
        b.ret(address)

    def _grow(self, size: Any) -> None:
        b = self.builder
        size = b.add(size, b.add(self._get(TOTAL), WORD(FIRST_CHUNK)))
        block = self._add_block(size, BYTES(None), size)
        with b.if_then(cgutils.is_not_null(b, block)):
            self._use(b.gep(block, [WORD(HEADER_BYTES)]), size)
        b.ret(block)

    def _add_block(self, size: Any, owner: Any, weight: Any) -> Any:
        b = self.builder
        self._set(TOTAL, b.add(self._get(TOTAL), weight))
        result = cgutils.alloca_once_value(b, BYTES(None))
        with b.if_then(b.icmp_unsigned("<=", self._get(TOTAL), WORD(LIMIT))):
            block = self.context.nrt.allocate_unchecked(b, b.add(size, WORD(HEADER_BYTES)))
            with b.if_then(cgutils.is_not_null(b, block)):
                header = cgutils.make_anonymous_struct(b, [self._get(HELD), owner])
                b.store(header, b.bitcast(block, HEADER.as_pointer()))
                self._set(HELD, block)
                b.store(block, result)
        return b.load(result)

    def _use(self, start: Any, size: Any) -> None:
        self._set(START, start)
        self._set(NEXT, start)
        self._set(END, self.builder.gep(start, [size]))

    def _routine(self, write: Any, *attributes: str) -> Any:
        function = self._declare(f"arena{write.__name__}", BYTES, ARENA, WORD)
        if function.is_declaration:
            function.linkage = "internal"
            for attribute in attributes:
                function.attributes.add(attribute)
            arena, size = function.args
            write(Memory(self.context, ir.IRBuilder(function.append_basic_block()), arena), size)
        return function

    def _declare(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, arguments)
        return cgutils.get_or_insert_function(self.builder.module, signature, name)

    def _get(self, field: int) -> Any:
        return self.builder.load(cgutils.gep_inbounds(self.builder, self.arena, 0, field))

    def _set(self, field: int, value: Any) -> None:
        self.builder.store(value, cgutils.gep_inbounds(self.builder, self.arena, 0, field))
