"""A function that is ready to be lowered: its rewritten syntax, and what its names refer to."""

import ast
import builtins
import inspect
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property
from types import FunctionType
from typing import Any

from games.lowering import scopes, source, syntax
from games.lowering.scopes import Nested

Parameter = inspect.Parameter


class Function:
    def __init__(
        self,
        definition: ast.FunctionDef,
        outside: Mapping[str, Any],
        file: str,
        in_library: bool,
        captured: tuple[str, ...] = (),
    ) -> None:
        self.definition = definition
        self.name = definition.name
        self.outside = outside  # the values of the names that no enclosing function binds
        self.file = file
        self.in_library = in_library
        self.captured = captured
        self.variables = (*captured, *scopes.parameters(definition))  # bound when it is called
        self.names = {*captured, *scopes.local_names(definition)}
        nodes = list(scopes.own_nodes(definition.body))
        self.is_generator = any(isinstance(node, ast.Yield) for node in nodes)
        loops = (n for n in nodes if isinstance(n, ast.For | ast.While) and not is_unrolled(n))
        self.is_pasted = in_library and not any(loops)  # so that what is known stays known
        self._nested: dict[Nested, Function] = {}

    @classmethod
    def of(cls, function: FunctionType) -> "Function":
        return _of_library(function) if is_in_library(function) else _read(function)

    def nested(self, node: Nested) -> "Function":
        if node not in self._nested:
            captured = tuple(sorted(scopes.free_names(node.definition) & self.names))
            self._nested[node] = Function(
                node.definition, self.outside, self.file, self.in_library, captured
            )
        return self._nested[node]

    @cached_property
    def signature(self) -> inspect.Signature:
        """Each default is given as its index among the function's defaults."""
        given = self.definition.args
        positional = [*given.posonlyargs, *given.args]
        optional = positional[len(positional) - len(given.defaults) :]
        optional += [
            a for a, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default
        ]
        kinds: list[tuple[list[Any], Any]] = [
            (given.posonlyargs, Parameter.POSITIONAL_ONLY),
            (given.args, Parameter.POSITIONAL_OR_KEYWORD),
            ([given.vararg], Parameter.VAR_POSITIONAL),
            (given.kwonlyargs, Parameter.KEYWORD_ONLY),
            ([given.kwarg], Parameter.VAR_KEYWORD),
        ]
        defaults = {argument: index for index, argument in enumerate(optional)}
        return inspect.Signature(
            [
                Parameter(argument.arg, kind, default=defaults.get(argument, Parameter.empty))
                for arguments, kind in kinds
                for argument in filter(None, arguments)
            ]
        )


def is_in_library(function: object) -> bool:
    return (getattr(function, "__module__", None) or "").startswith("games.lowering.")


def is_unrolled(loop: ast.For | ast.While) -> bool:
    """Whether it is the library's `for item in unrolled(items)`."""
    match loop:
        case ast.For(iter=ast.Call(ast.Name("unrolled"))):
            return True
    return False


def _read(function: FunctionType) -> Function:
    in_library = is_in_library(function)
    tree = source.tree_of(function, trusted=in_library)
    definition = syntax.rewrite(tree, function.__code__.co_qualname, in_library)
    if in_library:  # which names a method as the user does
        definition.name = function.__name__.strip("<>")
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # empty
            cells[name] = cell.cell_contents
    outside = ChainMap(cells, function.__globals__, vars(builtins))
    return Function(definition, outside, function.__code__.co_filename, in_library)


_of_library = cache(_read)
