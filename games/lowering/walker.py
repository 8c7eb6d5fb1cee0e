"""Walks the statements and expressions of one function, and of those that are pasted into it."""

import ast
import operator
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from games.lowering import scopes
from games.lowering.flow import UNBOUND, Label
from games.lowering.functions import Function, is_unrolled
from games.lowering.instances import Callees, Instance
from games.lowering.library import builtins, sequences, strings
from games.lowering.obstacles import Inexact, Obstacle, Place, Unsupported, problem_of
from games.lowering.operations import Operations
from games.lowering.syntax import Unrolled
from games.lowering.types import NEVER, NONE, Object, Static
from games.lowering.values import NOTHING, Closure, Generator, Known, Value, is_nothing

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
ADVICE: dict[type, str] = {
    ast.Global: "`global` does not compile. Keep all that changes in the state.",
    ast.Match: "This `match` has a pattern that does not compile. Use `if` and `elif`.",
    ast.ClassDef: "A class inside a function does not compile. Move it to the top of the file.",
    ast.Import: "This import does not compile. Move it to the top of the file.",
    ast.ImportFrom: "This import does not compile. Move it to the top of the file.",
    ast.Yield: "The value of a `yield` does not compile. Let it stand as a statement.",
}
MOST_PASTED = 60  # functions inside one another
LONGEST_GROWN_TUPLE = 6
MOST_NARROWED = 12  # members of a union
MOST_BLOCKS = 50_000
ERROR_IN_FINALLY = "an error left a `with`, or a `try` with `finally`. Catch it inside"
TOO_MANY_CASES = (
    "The values here come in too many kinds to compile. Use numbers in place of strings."
)


@dataclass(eq=False)
class Frame:
    """One copy of a function's body."""

    function: Function
    site: int
    caller: "Frame | None"
    done: Label = field(default_factory=Label)
    loops: list[tuple[Label, Label]] = field(default_factory=list)  # to continue, and to break
    consume: Callable[[Value], None] | None = None  # lowers the loop body that a `yield` runs
    assigned_by_consumer: Sequence[Hashable] = ()
    node: ast.AST | None = None
    line: int = 0


class Walker(Operations):
    def __init__(self, program: Callees, instance: Instance) -> None:
        super().__init__(program, instance)
        self.frame = Frame(instance.function, 0, None)
        self._visits = Counter[Hashable]()

    def lower(self) -> None:
        instance = self.instance
        instance.calls, instance.obstacles = [], []
        instance.parameters = [Value(kind) for kind in instance.arguments]
        try:
            instance.returned = self._run(self.frame, [self.typed(p) for p in instance.parameters])
        except Exception as error:
            instance.obstacles.append(Obstacle(None, problem_of(error)))
            instance.returned = NOTHING
        instance.blocks, instance.last = self.blocks, self.block
        instance.stale |= self.grew

    # Frames

    @property
    def in_library(self) -> bool:
        return self.frame.function.in_library

    @property
    def may_repeat(self) -> bool:
        """Whether a value that grows here might do so without end."""
        return self.instance.is_recursive or bool(self.frame.loops)

    @property
    def place_of_user(self) -> Place | None:
        frame: Frame | None = self.frame
        while frame is not None and frame.function.in_library:
            frame = frame.caller
        return Place(frame.function.file, frame.line) if frame else None

    def site(self, purpose: Hashable) -> int:
        """A number for this point of the function, which is the same in its next lowering."""
        spot = self.frame.site, self.frame.node, purpose
        self._visits[spot] += 1
        return hash((spot, self._visits[spot]))

    def new_object(self, cls: type) -> Object:
        return self.instance.objects.setdefault(self.site(cls), Object(cls))

    def paste(self, function: Function, values: Sequence[Value]) -> Value:
        return self._run(self._new_frame(function), values)

    def _new_frame(self, function: Function) -> Frame:
        callers, frame = [], self.frame
        while frame.caller is not None:
            callers.append(frame.function)
            frame = frame.caller
        if len(callers) > MOST_PASTED or (function in callers and not function.in_library):
            raise Unsupported("A generator that calls itself does not compile. Return a list.")
        return Frame(function, self.site(function), self.frame)

    @contextmanager
    def _inside(self, frame: Frame, handlers: list[Any]) -> Iterator[None]:
        outer = self.frame, self.handlers
        self.frame, self.handlers = frame, handlers
        try:
            yield
        finally:
            self.frame, self.handlers = outer

    def _run(self, frame: Frame, values: Sequence[Value]) -> Value:
        frame.line = getattr(frame.function.definition, "lineno", self.frame.line)
        with self._inside(frame, self.handlers):
            for name, value in zip(frame.function.variables, values, strict=True):
                self._bind(name, value)
            self.statements(frame.function.definition.body)
            self.leave(frame.done, self.known(None))
            result = self.arrive(frame.done)
        for name in frame.function.names:
            self.variables.pop((frame.site, name), None)
        return result

    def _visit(self, node: ast.AST) -> Any:
        """Lower a node. In a user's function an obstacle is noted, and the search goes on."""
        frame = self.frame
        outer = frame.node, frame.line
        frame.node, frame.line = node, getattr(node, "lineno", frame.line)
        block, variables = self.block, self.variables
        try:
            if len(self.blocks) > MOST_BLOCKS:
                raise Unsupported(TOO_MANY_CASES)
            return getattr(self, f"_{type(node).__name__.lower()}", self._refuse)(node)
        except Exception as error:
            if frame.function.in_library:
                raise
            self.instance.obstacles.append(Obstacle(self.place_of_user, problem_of(error)))
            self.block, self.variables = block, dict(variables)
            return NOTHING
        finally:
            frame.node, frame.line = outer

    def _refuse(self, node: ast.AST) -> None:
        raise Unsupported(ADVICE.get(type(node), "This syntax does not compile."))

    # Statements

    def statements(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            if self.block is not None:
                self._visit(node)

    def _pass(self, node: ast.stmt) -> None:
        pass

    _nonlocal = _pass

    def _expr(self, node: ast.Expr) -> None:
        if not isinstance(node.value, ast.Yield):
            self.value(node.value)
            return
        item = self.value(node.value.value) if node.value.value else self.known(None)
        assert self.frame.consume is not None
        if self.block is not None:
            self.frame.consume(item)

    def _return(self, node: ast.Return) -> None:
        result = self.value(node.value) if node.value else self.known(None)
        self.leave(self.frame.done, self.known(None) if self.frame.consume else result)

    def _raise(self, node: ast.Raise) -> None:
        """The message is kept only if it is a literal. Python finds the true one afterwards."""
        made = node.exc if isinstance(node.exc, ast.Call) else None
        error = self.value(made.func if made else node.exc) if node.exc else NOTHING
        if not (isinstance(error, Known) and isinstance(error.value, type)):
            raise Unsupported("This `raise` does not compile. Name the exception's class.")
        literals = [
            arg.value for arg in (made.args if made else []) if isinstance(arg, ast.Constant)
        ]
        self.fail(error.value, str(literals[0]) if literals else "")

    def _assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._store(target, value)

    def _augassign(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            return self._binary(node.op, old, self.value(node.value), in_place=True)

        match node.target:
            case ast.Name(name):
                self._bind(name, updated(self._name(node.target)))
            case ast.Attribute(whole, name):
                owner = self.value(whole)
                self.set_attribute(owner, name, updated(self.attribute(owner, name)))
            case ast.Subscript(whole, part):
                owner, index = self.value(whole), self.value(part)
                self.method(owner, "__setitem__", index, updated(self.item(owner, index)))

    def _delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self.method(self.value(target.value), "__delitem__", self.value(target.slice))
            else:
                self._store(target, self.known(UNBOUND))

    def _store(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self._bind(name, value)
            case ast.Attribute(owner, name):
                self.set_attribute(self.value(owner), name, value)
            case ast.Subscript(owner, index):
                self.method(self.value(owner), "__setitem__", self.value(index), value)
            case ast.Starred(inner):
                self._store(inner, value)
            case ast.Tuple(targets):
                stars = [i for i, each in enumerate(targets) if isinstance(each, ast.Starred)]
                parts = self.unpack(value, len(targets), *stars)
                for each, part in zip(targets, parts, strict=True):
                    self._store(each, part)

    def _bind(self, name: str, value: Value) -> None:
        is_named = not self.in_library and self.frame.function.name != "(comprehension)"
        if is_named and self.class_of(value) is Generator:
            value = self.run(builtins.once, value)
        self.variables[self.frame.site, name] = value

    def _if(self, node: ast.If) -> None:
        yes, no, done = Label(), Label(), Label()
        self._test(node.test, yes, no)
        for label, body in ((yes, node.body), (no, node.orelse)):
            if self.place(label):
                self.statements(body)
                self.jump(done)
        self.place(done)

    def _try(self, node: ast.Try) -> None:
        (self._finally if node.finalbody else self._except)(node)

    def _finally(self, node: ast.Try) -> None:
        """Each way out of the body gets a copy of the last lines, except an error's."""
        frame, handlers = self.frame, self.handlers
        if _effects_of(node)[1]:
            raise Unsupported("A `yield` in `with` or `finally` does not compile. Return a list.")
        done, loops = frame.done, frame.loops
        ended, returned, failed, after = Label(), Label(), Label(), Label()
        jumps = [(Label(), Label()) for _ in loops[-1:]]
        frame.done, frame.loops, self.handlers = returned, jumps, [(BaseException, failed)]
        try:
            self._except(node)
        finally:
            frame.done, frame.loops, self.handlers = done, loops, handlers
        self.jump(ended)
        if self.place(failed):
            self.fail(Inexact, ERROR_IN_FINALLY)
        result = self.arrive(returned)
        self.statements(node.finalbody)
        self.leave(done, result)
        ways = zip(jumps[0], loops[-1], strict=True) if loops else ()
        for way, target in (*ways, (ended, after)):
            if self.place(way):
                self.statements(node.finalbody)
                self.jump(target)
        self.place(after)

    def _except(self, node: ast.Try) -> None:
        outer, done = self.handlers, Label()
        classes = [
            self.known_value(self.value(handler.type), "the exception's class")
            if handler.type
            else BaseException
            for handler in node.handlers
        ]
        labels = [Label() for _ in node.handlers]
        self.handlers = [*zip(classes, labels, strict=True), *outer]
        self.statements(node.body)
        self.handlers = outer
        self.statements(node.orelse)
        for handler, label in zip(node.handlers, labels, strict=True):
            self.jump(done)
            if self.place(label):
                self.statements(handler.body)
        self.place(done)

    def _break(self, node: ast.Break) -> None:
        self.jump(self.frame.loops[-1][1])

    def _continue(self, node: ast.Continue) -> None:
        self.jump(self.frame.loops[-1][0])

    def _while(self, node: ast.While) -> None:
        head = self.loop(self.site(ast.While), self._assigned_in(node))
        body, exhausted, done = Label(), Label(), Label()
        self._test(node.test, body, exhausted)
        if self.place(body):
            self._round(node.body, done)
            self.jump(head)
        self.place(exhausted)
        self.statements(node.orelse)
        self.place(done)

    def _for(self, node: ast.For) -> None:
        """Paste the generator's body here, with the loop's body in place of each `yield`."""
        done, consumer, handlers = Label(), self.frame, self.handlers

        def consume(item: Value) -> None:
            with self._inside(consumer, handlers):
                self._store(node.target, item)
                self._round(node.body, done)

        def iterate(items: Value) -> Value:
            if self.members(items):
                return self.split(items, iterate)
            if is_nothing(items):  # the body may hold more obstacles
                consume(NOTHING)
            elif self.class_of(items) is not Generator:
                iterate(self.method(items, "__iter__"))
            else:
                function, values = self.parts(items)
                assert isinstance(function, Known)
                frame = self._new_frame(function.value)
                frame.consume, frame.assigned_by_consumer = consume, self._assigned_in(node)
                self._run(frame, self.parts(values))
            return self.known(None)

        if self.in_library and is_unrolled(node):
            for item in self.fixed_items(self.value(node.iter)):
                consume(item)
        else:
            iterate(self.value(node.iter))
        self.statements(node.orelse)
        self.place(done)

    def _round(self, body: Sequence[ast.stmt], done: Label) -> None:
        end = Label()
        self.frame.loops.append((end, done))
        self.statements(body)
        self.frame.loops.pop()
        self.place(end)

    def _assigned_in(self, loop: ast.stmt) -> list[Hashable]:
        names, yields = _effects_of(loop)
        own = [(self.frame.site, name) for name in names]
        return [*own, *self.frame.assigned_by_consumer] if yields else [*own]

    # Conditions

    def _test(self, node: ast.expr, yes: Label, no: Label) -> None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                self._test(operand, no, yes)
            case ast.BoolOp(kind, [*earlier, last]):
                for operand in earlier:
                    on = Label()
                    self._test(operand, *((on, no) if isinstance(kind, ast.And) else (yes, on)))
                    self.place(on)
                self._test(last, yes, no)
            case (
                ast.Name(name)
                | ast.Compare(ast.Name(name))
                | ast.Call(ast.Name("isinstance"), [ast.Name(name), _])
            ) if name in self.frame.function.names:
                self._narrow(name, node, yes, no)
            case _:
                self._branch_on(self.value(node), yes, no)

    def _branch_on(self, value: Value, yes: Label, no: Label) -> None:
        condition = self.truth(value)
        if is_nothing(condition) and self.in_library:  # whose tests of types must not go both ways
            self.fail(ValueError)
        self.branch(condition, yes, no)

    def _narrow(self, name: str, test: ast.expr, yes: Label, no: Label) -> None:
        """Test each member of a variable's union, so that a branch gets only its own."""
        key = self.frame.site, name

        def branch(member: Value) -> Value:
            self.variables[key] = member
            self._branch_on(self.value(test), yes, no)
            return NOTHING

        value = self.read(key)
        if 0 < len(self.members(value)) <= MOST_NARROWED:
            self.split(value, branch)
        else:
            self._branch_on(self.value(test), yes, no)

    # Expressions

    def value(self, node: ast.expr) -> Value:
        result: Value = NOTHING if self.block is None else self._visit(node)
        return result

    def _constant(self, node: ast.Constant) -> Value:
        return self.known(node.value)

    def _name(self, node: ast.Name) -> Value:
        function = self.frame.function
        if node.id not in function.names:
            if node.id not in function.outside:
                raise Unsupported(f"`{node.id}` is not defined.")
            return self.known(function.outside[node.id])
        value = self.read((self.frame.site, node.id))
        if isinstance(value, Known) and value.value is UNBOUND:
            return self.step(NEVER, lambda emitter: emitter.fail(UnboundLocalError))
        return self.excluding(value, Static(UNBOUND), UnboundLocalError)

    def _namedexpr(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self._store(node.target, value)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        return self.attribute(self.value(node.value), node.attr)

    def _subscript(self, node: ast.Subscript) -> Value:
        return self.item(self.value(node.value), self.value(node.slice))

    def _tuple(self, node: ast.Tuple) -> Value:
        if not any(isinstance(item, ast.Starred) for item in node.elts):
            return self.pack(tuple, [self.value(item) for item in node.elts])
        pieces = [
            self.value(item.value)
            if isinstance(item, ast.Starred)
            else self.pack(tuple, [self.value(item)])
            for item in node.elts
        ]
        return self.concatenate(pieces)

    def concatenate(self, pieces: Sequence[Value]) -> Value:
        """One tuple of all their items. Its length is fixed unless it might grow without end."""
        if all(map(self.is_fixed, pieces)):
            items = [item for piece in pieces for item in self.parts(piece)]
            if self.in_library or not (self.may_repeat or len(items) > LONGEST_GROWN_TUPLE):
                return self.pack(tuple, items)
        return self.run(sequences.Tuple, self.run(sequences.joined, *pieces))

    def _unrolled(self, node: Unrolled) -> Value:
        results = []
        for item in self.fixed_items(self.value(node.items)):
            self._store(node.target, item)
            if all(self.known_value(self.value(test), "a test") for test in node.conditions):
                results.append(self.value(node.element))
        return self.pack(tuple, results)

    def _nested(self, node: scopes.Nested) -> Value:
        function = self.frame.function.nested(node)
        captured = [self.read((self.frame.site, name)) for name in function.captured]
        defaults = [self.value(default) for default in node.defaults]
        parts = self.known(function), self.pack(tuple, captured), self.pack(tuple, defaults)
        return self.pack(Closure, parts)

    def _call(self, node: ast.Call) -> Value:
        callee = self.value(node.func)
        starred = [i for i, arg in enumerate(node.args) if isinstance(arg, ast.Starred)]
        args = [self.value(arg.value if isinstance(arg, ast.Starred) else arg) for arg in node.args]
        keywords = {keyword.arg or "": self.value(keyword.value) for keyword in node.keywords}
        if "" in keywords:
            raise Unsupported("`**` in a call does not compile. Name each argument.")
        return self.call_starred(callee, args, starred, keywords)

    def _binop(self, node: ast.BinOp) -> Value:
        return self._binary(node.op, self.value(node.left), self.value(node.right))

    def _binary(self, symbol: ast.operator, a: Value, b: Value, in_place: bool = False) -> Value:
        if self.may_repeat and not self.in_library and self.is_string(a):
            a = self.run(strings.text, a)
        # The library's own counting and hashing may wrap round.
        return self.operate(OPERATORS[type(symbol)], a, b, in_place=in_place, wraps=self.in_library)

    def _unaryop(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return self.negate(operand)
        return self.operate(OPERATORS[type(node.op)], operand)

    def _ifexp(self, node: ast.IfExp) -> Value:
        yes, no, done = Label(), Label(), Label()
        self._test(node.test, yes, no)
        for label, result in ((yes, node.body), (no, node.orelse)):
            if self.place(label):
                self.leave(done, self.value(result))
        return self.arrive(done)

    def _boolop(self, node: ast.BoolOp) -> Value:
        done = Label()
        for operand in node.values[:-1]:
            self._leave_if(self.value(operand), isinstance(node.op, ast.Or), done)
        self.leave(done, self.value(node.values[-1]))
        return self.arrive(done)

    def _leave_if(self, value: Value, truth: bool, done: Label) -> None:
        stop, on = Label(), Label()
        self._branch_on(value, *((stop, on) if truth else (on, stop)))
        if self.place(stop):
            self.leave(done, self.without(value, NONE) if truth else value)
        self.place(on)

    def _compare(self, node: ast.Compare) -> Value:
        done, left = Label(), self.value(node.left)
        for symbol, operand in zip(node.ops, node.comparators, strict=True):
            right = self.value(operand)
            match symbol:
                case ast.In() | ast.NotIn():
                    result = self.contains(right, left)
                case ast.Is() | ast.IsNot():
                    result = self.identical(left, right)
                case _:
                    result = self.operate(OPERATORS[type(symbol)], left, right)
            if isinstance(symbol, ast.NotIn | ast.IsNot):
                result = self.negate(result)
            if operand is not node.comparators[-1]:
                self._leave_if(result, False, done)
            left = right
        self.leave(done, result)
        return self.arrive(done)


@cache
def _effects_of(loop: ast.stmt) -> tuple[list[str], bool]:
    """The names that a loop assigns to, and whether it yields."""
    names = sorted({name.id for name in scopes.stores([loop])})
    return names, any(isinstance(node, ast.Yield) for node in ast.walk(loop))
