"""Which names a piece of syntax binds, and which it takes from the function around it."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any


class Nested(ast.expr):
    """A function inside another: a `def`, a `lambda` or a comprehension."""

    _fields = ("defaults",)  # only they are evaluated where it stands
    defaults: list[ast.expr]
    definition: ast.FunctionDef
    is_transient: bool  # whether it is used up before any variable that it reads can change


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node in these, but for the insides of nested functions."""
    for node in nodes:
        yield from ast.walk(node)


def parameters(definition: ast.FunctionDef) -> list[str]:
    given = definition.args
    every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
    return [parameter.arg for parameter in every if parameter]


def stores(nodes: Iterable[ast.AST]) -> list[ast.Name]:
    names = (node for node in own_nodes(nodes) if isinstance(node, ast.Name))
    return [name for name in names if not isinstance(name.ctx, ast.Load)]


def nonlocals(definition: ast.FunctionDef) -> set[str]:
    return {name for node in _of_kind(definition, ast.Nonlocal) for name in node.names}


def local_names(definition: ast.FunctionDef) -> set[str]:
    stored = {name.id for name in stores(definition.body)}
    return {*parameters(definition), *stored} - nonlocals(definition)


def nested_in(definition: ast.FunctionDef) -> list[Nested]:
    return _of_kind(definition, Nested)


def free_names(definition: ast.FunctionDef) -> set[str]:
    """The names that it, or a function inside it, takes from further out."""
    used = {name.id for name in _of_kind(definition, ast.Name)}
    inner = (free_names(nested.definition) for nested in nested_in(definition))
    return used.union(*inner) - local_names(definition)


def rebound_names(definition: ast.FunctionDef) -> set[str]:
    """Those of its free names that it, or a function inside it, assigns to."""
    inner = (rebound_names(nested.definition) for nested in nested_in(definition))
    return nonlocals(definition).union(*inner) - local_names(definition)


def _of_kind(definition: ast.FunctionDef, kind: type) -> list[Any]:
    return [node for node in own_nodes(definition.body) if isinstance(node, kind)]
