"""Rules that rewrite a function into a smaller language, without knowing any types.

Each is a class that changes one kind of node. New nodes keep the line of the one that they replace,
and name the library's functions by a `Constant`, which no name of the user's can hide.
"""

import ast
import importlib
from typing import Any

from games.fingerprint import is_library
from games.lowering import scopes
from games.lowering.library import builtins, dicts, sequences, sets, strings
from games.lowering.scopes import Nested

ITERABLE, SUBJECT = "_iterable_of_comprehension", "(subject)"
LAZY = {"enumerate", "zip", "map", "filter", "iter", "chain", "from_iterable", "islice", "append"}


class Unrolled(ast.expr):
    """In the library, `tuple(element for target in items if conditions)` has a fixed length."""

    _fields = ("element", "target", "items", "conditions")
    element: ast.expr
    target: ast.expr
    items: ast.expr
    conditions: list[ast.expr]


def rewrite(
    node: ast.FunctionDef | ast.Lambda, qualified_name: str, in_library: bool
) -> ast.FunctionDef:
    definition = node if isinstance(node, ast.FunctionDef) else _definition_of(node)
    definition.decorator_list = []
    rules = [Annotations(), Assertions(), YieldFrom(), ListsOnlyRead(), Displays()]
    if in_library:
        rules = [FixedTuples(), *rules]
    else:
        rules += [
            BitCounts(),
            Contexts(),
            Imports(),
            Matches(),
            PrivateNames(qualified_name),
            Supers(definition),
        ]
    for rule in (*rules, Functions()):
        rule.generic_visit(definition)
    SharedVariables.box(definition, set())
    return definition


def constant(value: Any) -> ast.expr:
    return ast.Constant(value)


def call(function: Any, *args: ast.expr) -> ast.Call:
    return ast.Call(constant(function), list(args), [])


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _definition(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
    return ast.FunctionDef(name=name, args=arguments, body=body, decorator_list=[])  # type: ignore[call-overload, no-any-return, unused-ignore]


def _definition_of(node: ast.Lambda) -> ast.FunctionDef:
    return ast.copy_location(_definition("lambda", node.args, [ast.Return(node.body)]), node)


class Rule(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> Any:
        """Rewrite from the leaves up."""
        self.generic_visit(node)
        rule = getattr(self, f"rewrite_{type(node).__name__}", None)
        result = node if rule is None else rule(node)
        for new in result if isinstance(result, list) else [result]:
            if not hasattr(new, "lineno"):
                ast.copy_location(new, node)
        return result


class Annotations(Rule):
    """`x: int = 0` is `x = 0`."""

    def rewrite_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value) if node.value else ast.Pass()


class Assertions(Rule):
    """`assert x` is `if not x: raise AssertionError`."""

    def rewrite_Assert(self, node: ast.Assert) -> ast.stmt:
        return ast.If(node.test, [ast.Pass()], [ast.Raise(constant(AssertionError), None)])


class YieldFrom(Rule):
    """`yield from items` is a loop."""

    def rewrite_Expr(self, node: ast.Expr) -> ast.stmt:
        if not isinstance(node.value, ast.YieldFrom):
            return node
        body: list[ast.stmt] = [ast.Expr(ast.Yield(load("(item)")))]
        return ast.For(ast.Name("(item)", ast.Store()), node.value.value, body, [])


class BitCounts(Rule):
    """`bin(x).count("1")` is `int(x).bit_count()`."""

    def rewrite_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(
                ast.Attribute(ast.Call(ast.Name("bin"), [x]), "count"), [ast.Constant("1")]
            ):
                return ast.Call(ast.Attribute(call(int, x), "bit_count", ast.Load()), [], [])
        return node


class Contexts(Rule):
    """`with suppress(errors)` is a `try` with an `except`, and any other `with` has a `finally`."""

    def rewrite_With(self, node: ast.With) -> list[ast.stmt]:
        body = node.body
        for item in reversed(node.items):
            body = self._inside(item, body)
        return body

    def _inside(self, item: ast.withitem, body: list[ast.stmt]) -> list[ast.stmt]:
        made = item.context_expr
        match made:
            case ast.Call(ast.Name("suppress") | ast.Attribute(_, "suppress"), errors):
                handler = ast.ExceptHandler(_tuple(*errors), None, [ast.Pass()])
                return [ast.Try(body, [handler], [], [])]
        name = f"(context {made.lineno}:{made.col_offset})"
        no_error = [constant(None)] * 3
        enter = ast.Call(ast.Attribute(load(name), "__enter__", ast.Load()), [], [])
        leave = ast.Call(ast.Attribute(load(name), "__exit__", ast.Load()), no_error, [])
        return [
            assign(name, made),
            ast.Assign([item.optional_vars], enter) if item.optional_vars else ast.Expr(enter),
            ast.Try(body, [], [], [ast.Expr(leave)]),
        ]


class ListsOnlyRead(Rule):
    """A list that is written out only to be looped over, searched or used as a shape is a tuple,
    which needs no memory. Such a set of literals is a constant, as in Python."""

    SHAPED = ("zeros", "ones", "empty", "full", "reshape")

    def rewrite_For(self, node: ast.For | ast.comprehension) -> ast.AST:
        node.iter = self._as_tuple(node.iter)
        return node

    rewrite_comprehension = rewrite_For

    def rewrite_Compare(self, node: ast.Compare) -> ast.expr:
        if isinstance(node.ops[-1], ast.In | ast.NotIn):
            node.comparators[-1] = self._as_tuple(node.comparators[-1])
        return node

    def rewrite_Call(self, node: ast.Call) -> ast.expr:
        if getattr(node.func, "attr", None) in self.SHAPED:
            node.args[:1] = map(self._as_tuple, node.args[:1])
        return node

    def _as_tuple(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Set):
            return _stored_set(node, "for item in {}: pass") or node
        return _tuple(*node.elts) if isinstance(node, ast.List) else node


class Displays(Rule):
    """Lists, sets, dicts, slices and formatted strings are made by calls."""

    def rewrite_List(self, node: ast.List) -> ast.expr:
        if not isinstance(node.ctx, ast.Load):
            return ast.Tuple(node.elts, node.ctx)
        if not any(isinstance(item, ast.Starred) for item in node.elts):
            return call(sequences.list_of, *node.elts)
        return call(sequences.joined, *map(self._as_iterable, node.elts))

    def rewrite_Set(self, node: ast.Set) -> ast.expr:
        if stored := _stored_set(node, "items = {}"):
            return call(set, stored)
        return call(sets.set_of, *map(self._as_iterable, node.elts))

    def rewrite_Dict(self, node: ast.Dict) -> ast.expr:
        entries = zip(node.keys, node.values, strict=True)
        parts = [_tuple(_tuple(key, value)) if key else value for key, value in entries]
        return call(dicts.merged, *parts)

    def rewrite_ListComp(self, node: ast.ListComp) -> ast.expr:
        return call(list, ast.GeneratorExp(node.elt, node.generators))

    def rewrite_SetComp(self, node: ast.SetComp) -> ast.expr:
        return call(set, ast.GeneratorExp(node.elt, node.generators))

    def rewrite_DictComp(self, node: ast.DictComp) -> ast.expr:
        return call(dict, ast.GeneratorExp(_tuple(node.key, node.value), node.generators))

    def rewrite_Slice(self, node: ast.Slice) -> ast.expr:
        return call(
            slice, *(part or constant(None) for part in (node.lower, node.upper, node.step))
        )

    def rewrite_JoinedStr(self, node: ast.JoinedStr) -> ast.expr:
        return call(strings.concatenated, *node.values)

    def rewrite_FormattedValue(self, node: ast.FormattedValue) -> ast.expr:
        conversion = {ord("r"): repr, ord("s"): str, ord("a"): ascii}.get(node.conversion)
        value = call(conversion, node.value) if conversion else node.value
        return call(format, value, node.format_spec or constant(""))

    def _as_iterable(self, item: ast.expr) -> ast.expr:
        return item.value if isinstance(item, ast.Starred) else _tuple(item)


def _stored_set(node: ast.expr, usage: str) -> ast.expr | None:
    """The constant, if any, that Python makes of a set of literals. It decides their order."""
    try:
        ast.literal_eval(node)
    except ValueError:
        return None
    constants = compile(usage.format(ast.unparse(node)), "", "exec").co_consts
    return next((constant(each) for each in constants if isinstance(each, frozenset)), None)


def _tuple(*items: ast.expr) -> ast.expr:
    return ast.Tuple(list(items), ast.Load())


class FixedTuples(Rule):
    def rewrite_Call(self, node: ast.Call) -> ast.expr:
        match node:
            case ast.Call(ast.Name("tuple"), [ast.GeneratorExp(element, [loop])]):
                return Unrolled(element, loop.target, loop.iter, loop.ifs)  # type: ignore[arg-type, call-arg, unused-ignore]
        return node


class Imports(Rule):
    """An import from NumPy or the standard library, inside a function, happens now."""

    def rewrite_Import(self, node: ast.Import) -> ast.stmt | list[ast.Assign]:
        if not all(is_library(alias.name) for alias in node.names):
            return node
        names = [
            (a.asname, a.name) if a.asname else (a.name.split(".")[0],) * 2 for a in node.names
        ]
        return [assign(name, constant(importlib.import_module(module))) for name, module in names]

    def rewrite_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt | list[ast.Assign]:
        if node.level or not node.module or not is_library(node.module):
            return node
        module = constant(importlib.import_module(node.module))
        return [
            assign(alias.asname or alias.name, ast.Attribute(module, alias.name, ast.Load()))
            for alias in node.names
        ]


class Matches(Rule):
    """`match` is a chain of `if`."""

    def rewrite_Match(self, node: ast.Match) -> ast.stmt | list[ast.stmt]:
        chain: list[ast.stmt] = []
        for case in reversed(node.cases):
            try:
                tests = [self._test(case.pattern, load(SUBJECT)), case.guard or constant(True)]
            except LookupError:
                return node
            chain = [ast.If(ast.BoolOp(ast.And(), tests), case.body, chain)]
        return [assign(SUBJECT, node.subject), *chain]

    def _test(self, pattern: ast.pattern, subject: ast.expr) -> ast.expr:
        match pattern:
            case ast.MatchValue(value):
                return ast.Compare(subject, [ast.Eq()], [value])
            case ast.MatchSingleton(singleton):
                return ast.Compare(subject, [ast.Is()], [constant(singleton)])
            case ast.MatchOr(patterns):
                return ast.BoolOp(ast.Or(), [self._test(each, subject) for each in patterns])
            case ast.MatchAs(inner, name):
                binding = ast.NamedExpr(ast.Name(name or "(any)", ast.Store()), subject)
                test = self._test(inner, subject) if inner else constant(True)
                return ast.BoolOp(ast.And(), [test, _tuple(binding)])
            case ast.MatchSequence(patterns):
                items = (
                    ast.Subscript(subject, constant(i), ast.Load()) for i in range(len(patterns))
                )
                fits = call(builtins.is_sequence_of, subject, constant(len(patterns)))
                return ast.BoolOp(ast.And(), [fits, *map(self._test, patterns, items)])
            case ast.MatchMapping(keys, patterns, None):
                tests: list[ast.expr] = [call(isinstance, subject, constant(dict))]
                for key, each in zip(keys, patterns, strict=True):
                    tests.append(ast.Compare(key, [ast.In()], [subject]))
                    tests.append(self._test(each, ast.Subscript(subject, key, ast.Load())))
                return ast.BoolOp(ast.And(), tests)
            case ast.MatchClass(cls, [], names, patterns):
                fields = (ast.Attribute(subject, name, ast.Load()) for name in names)
                fits = call(isinstance, subject, cls)
                return ast.BoolOp(ast.And(), [fits, *map(self._test, patterns, fields)])
        raise LookupError


class PrivateNames(Rule):
    """In the class `Board`, `self.__cells` is `self._Board__cells`."""

    def __init__(self, qualified_name: str) -> None:
        self.prefix = "_" + ["", *qualified_name.split(".")][-2].lstrip("_")

    def rewrite_Attribute(self, node: ast.Attribute) -> ast.expr:
        if node.attr.startswith("__") and not node.attr.endswith("__"):
            node.attr = self.prefix + node.attr
        return node


class Supers(Rule):
    """`super()` is `super(__class__, self)`."""

    def __init__(self, definition: ast.FunctionDef) -> None:
        self.first = scopes.parameters(definition)[:1]

    def rewrite_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            node.args = [load(name) for name in ("__class__", *self.first)]
        return node


class Functions(Rule):
    """A `def`, a `lambda` and a generator expression all make a nested function."""

    def rewrite_FunctionDef(self, node: ast.FunctionDef) -> ast.stmt:
        function: ast.expr = self._nested(node)
        for decorator in reversed(node.decorator_list):
            function = ast.Call(decorator, [function], [])
        return assign(node.name, function)

    def rewrite_Lambda(self, node: ast.Lambda) -> ast.expr:
        return self._nested(_definition_of(node))

    def rewrite_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        body: ast.stmt = ast.Expr(ast.Yield(node.elt))
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                body = ast.If(condition, [body], [])
            items = load(ITERABLE) if loop is node.generators[0] else loop.iter
            body = ast.For(loop.target, items, [body], [])
        # `:=` binds in the function around it.
        named = [n.target.id for n in ast.walk(body) if isinstance(n, ast.NamedExpr)]
        arguments = ast.arguments([], [ast.arg(ITERABLE)], None, [], [], None, [])
        definition = _definition("(comprehension)", arguments, [ast.Nonlocal(named), body])
        ast.copy_location(definition, node.elt)
        made: ast.expr = ast.Call(self._nested(definition), [node.generators[0].iter], [])
        for name in named:
            declaration = ast.NamedExpr(ast.Name(name, ast.Store()), constant(None))
            made = ast.IfExp(constant(False), declaration, made)
        return made

    def rewrite_Call(self, node: ast.Call) -> ast.expr:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        for argument in node.args * (name not in LAZY):
            if isinstance(argument, ast.Call) and isinstance(argument.func, Nested):
                argument.func.is_transient = True
        for keyword in node.keywords:
            if keyword.arg == "key" and isinstance(keyword.value, Nested):
                keyword.value.is_transient = True
        return node

    def _nested(self, definition: ast.FunctionDef) -> Nested:
        nested = Nested()
        nested.defaults = [*definition.args.defaults, *filter(None, definition.args.kw_defaults)]
        nested.definition = definition
        nested.is_transient = False
        return nested


class SharedVariables(Rule):
    """A nested function gets copies of the variables that it reads. One that may change later is
    kept in a `Cell`, and `x` becomes `x.value`."""

    def __init__(self, shared: set[str]) -> None:
        self.shared = shared

    @classmethod
    def box(cls, definition: ast.FunctionDef, outer: set[str]) -> None:
        own = scopes.local_names(definition)
        inner = scopes.nested_in(definition)
        changing = own & set().union(*(cls._changing(definition, nested) for nested in inner))
        shared = changing | (outer - own)
        for nested in inner:
            cls.box(nested.definition, shared)
        definition.body = [cls(shared).visit(statement) for statement in definition.body]
        given = scopes.parameters(definition)
        for name in sorted(changing):
            first = load(name) if name in given else constant(builtins.UNSET)
            definition.body.insert(0, assign(name, call(builtins.Cell, first)))

    @staticmethod
    def _changing(definition: ast.FunctionDef, nested: Nested) -> set[str]:
        rebound = scopes.rebound_names(nested.definition)
        if nested.is_transient:
            return rebound
        body = definition.body
        here = next(i for i, statement in enumerate(body) if nested in ast.walk(statement))
        later = {name.id for name in scopes.stores(body[here:])}
        return rebound | (later & scopes.free_names(nested.definition))

    def rewrite_Name(self, node: ast.Name) -> ast.expr:
        return ast.Attribute(load(node.id), "value", node.ctx) if node.id in self.shared else node
