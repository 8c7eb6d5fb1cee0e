"""Finds the syntax tree of a function that is running, and makes sure that it is the same one."""

import ast
import copy
import dis
import linecache
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType

from games.lowering.obstacles import Unsupported

_MEANINGFUL = {*dis.hasconst, *dis.hasname, *dis.haslocal, *dis.hascompare, dis.opmap["BINARY_OP"]}


def tree_of(function: FunctionType, trusted: bool) -> ast.FunctionDef | ast.Lambda:
    """A copy of the function's definition. Unless it is trusted, it must give the same bytecode."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    try:
        nodes = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    except SyntaxError:
        nodes = []
    if len(nodes) > 1:  # lambdas on one line
        spots = [(line, column) for line, _, column, end in code.co_positions() if end]
        nodes = [node for node in nodes if any(_covers(node, spot) for spot in spots)][:1]
    if not nodes or not (trusted or _gist(code) in map(_gist, _twins(text, code))):
        raise Unsupported(
            f"The source of {code.co_name}() cannot be read, or has changed since it was imported. "
            "Keep the game in a file, and load it again."
        )
    return copy.deepcopy(nodes[0])


@lru_cache(32)
def _definitions(text: str) -> dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]]:
    found: dict[tuple[str, int], list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
            found[node.name, first] = [node]
        elif isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
    return found


def _covers(node: ast.FunctionDef | ast.Lambda, spot: tuple[int | None, int | None]) -> bool:
    return (node.lineno, node.col_offset) < spot < (node.end_lineno, node.end_col_offset)


def _twins(text: str, code: CodeType) -> Iterator[CodeType]:
    """What the text compiles to at this code's place."""
    place = code.co_name, code.co_firstlineno
    return (twin for twin in _codes(text) if (twin.co_name, twin.co_firstlineno) == place)


@lru_cache(8)
def _codes(text: str) -> list[CodeType]:
    codes = [compile(text, "", "exec", dont_inherit=True)]
    for code in codes:  # which grows
        codes += [const for const in code.co_consts if isinstance(const, CodeType)]
    return codes


def _gist(code: CodeType) -> list[object]:
    """The names, constants and operators. Other bytecode depends on what surrounds a function."""
    operands = (op.argval for op in dis.get_instructions(code) if op.opcode in _MEANINGFUL)
    return [_gist(each) if isinstance(each, CodeType) else each for each in operands]
