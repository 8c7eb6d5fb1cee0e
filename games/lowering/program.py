"""Lowers all that some functions call, once for each set of argument types, until types settle.

Types only grow. A function is lowered again whenever a type that it relied on has grown: that of a
variable in a loop, of a field or an item, or of a callee's result.
"""

import sys
from collections.abc import Hashable, Iterator, Sequence
from types import FunctionType

from games.lowering.constants import Constants
from games.lowering.functions import Function
from games.lowering.instances import Instance
from games.lowering.obstacles import Obstacle, Obstacles, Place, Unsupported
from games.lowering.types import Struct, Type, join
from games.lowering.walker import Walker

MOST_LOWERINGS = 100  # of one instance
MOST_NESTED = 12  # tuples inside tuples
PYTHON_FRAMES = 20_000  # callees are lowered from inside their callers


class Program:
    def __init__(self, roots: Sequence[tuple[FunctionType, tuple[Type, ...]]]) -> None:
        """Lower functions for these argument types, or raise `Obstacles`."""
        self.constants = Constants()
        self._functions: dict[FunctionType, Function] = {}
        self._instances: dict[Hashable, Instance] = {}
        self._stack: list[Instance] = []
        try:
            self.roots = [Instance(self.function(root), arguments) for root, arguments in roots]
        except Unsupported as error:
            raise Obstacles([Obstacle(None, str(error))]) from None
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, PYTHON_FRAMES))
        try:
            while any(instance.stale for instance, _ in self._reached()):
                seen: set[Instance] = set()
                for root in self.roots:
                    self._refresh(root, seen)
        finally:
            sys.setrecursionlimit(limit)
        found = [
            Obstacle(obstacle.place or place, obstacle.problem)
            for instance, place in self._reached()
            for obstacle in instance.obstacles
        ]
        if found:
            raise Obstacles(list(dict.fromkeys(found)))

    def function(self, function: FunctionType) -> Function:
        if function not in self._functions:
            self._functions[function] = Function.of(function)
        return self._functions[function]

    def instance(self, function: Function, arguments: tuple[Type, ...]) -> Instance:
        """What a call from the function that is being lowered leads to."""
        if any(isinstance(kind, Struct) and kind.depth > MOST_NESTED for kind in arguments):
            raise Unsupported("Tuples are nested ever deeper here. Keep such a chain in a list.")
        instance = self._recursion(function, arguments)
        if instance is None:
            instance = self._instances.setdefault(
                (function, arguments), Instance(function, arguments)
            )
        if instance in self._stack:
            instance.stale |= not instance.is_recursive
            instance.is_recursive = True
        else:
            self._lower(instance)
        instance.callers.add(self._stack[-1])
        return instance

    def _recursion(self, function: Function, arguments: tuple[Type, ...]) -> Instance | None:
        """A user's function that calls itself has one instance for all depths."""
        if function.in_library:
            return None
        for instance in self._stack:
            if instance.function is function:
                wider = tuple(map(join, instance.arguments, arguments))
                instance.stale |= wider != instance.arguments
                instance.arguments = wider
                return instance
        return None

    def _refresh(self, instance: Instance, seen: set[Instance]) -> None:
        if instance not in seen:
            seen.add(instance)
            self._lower(instance)
            self._stack.append(instance)
            for callee, _ in instance.calls:
                self._refresh(callee, seen)
            self._stack.pop()

    def _lower(self, instance: Instance) -> None:
        self._stack.append(instance)
        while instance.stale:
            instance.stale = False
            instance.lowerings += 1
            kinds = [
                m for kind in (instance.result, *instance.carried.values()) for m in kind.members
            ]
            is_deep = any(isinstance(kind, Struct) and kind.depth > MOST_NESTED for kind in kinds)
            if instance.lowerings > MOST_LOWERINGS or is_deep:
                problem = (
                    f"The types in {instance.function.name}() never settle. "
                    "Does it build a string, or nest tuples, in a loop? Use a list."
                )
                instance.obstacles = [Obstacle(None, problem)]
                break
            Walker(self, instance).lower()
            result = instance.returned.type
            if instance.is_recursive:
                result = join(instance.result, result)
            if result != instance.result:
                instance.result = result
                for caller in instance.callers:
                    caller.stale = True
        self._stack.pop()

    def _reached(self) -> Iterator[tuple[Instance, Place | None]]:
        """Each instance that can be called, with the user's line that leads to it."""
        found: list[tuple[Instance, Place | None]] = [(root, None) for root in self.roots]
        seen = set(found)
        for instance, origin in found:  # which grows
            yield instance, origin
            for callee, place in instance.calls:
                if (call := (callee, place or origin)) not in seen:
                    seen.add(call)
                    found.append(call)
