"""Python's containers and built-in functions and the common part of NumPy, written in Python.

This code is only ever lowered, never run. It differs from a user's in four ways:
- A function without loops is pasted into its caller, so constant arguments stay constant, and a
  test of a type or of a constant keeps only one of its branches.
- `tuple(... for ...)` and `for ... in unrolled(...)` are unrolled over a tuple of fixed length.
- `+`, `-`, `*` and `<<` wrap round. A user's numbers are added with `operator.add`.
- It may call the primitives, which are lowered by hand.
"""

from games.lowering.library import (
    builtins,
    copies,
    creation,
    iterators,
    mathematics,
    measures,
    ordered,
    reductions,
    shapes,
    ufuncs,
)

__all__ = [
    "builtins",
    "copies",
    "creation",
    "iterators",
    "mathematics",
    "measures",
    "ordered",
    "reductions",
    "shapes",
    "ufuncs",
]
