"""A function as it is lowered for one set of argument types."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Protocol

from games.lowering.constants import Constants
from games.lowering.flow import Block
from games.lowering.functions import Function
from games.lowering.obstacles import Obstacle, Place
from games.lowering.types import NEVER, Object, Type
from games.lowering.values import NOTHING, Value


@dataclass(eq=False)
class Instance:
    function: Function
    arguments: tuple[Type, ...]
    result: Type = NEVER
    is_recursive: bool = False
    stale: bool = True
    lowerings: int = 0
    callers: set["Instance"] = field(default_factory=set)
    # Kept from one lowering to the next, by their place in the function.
    carried: dict[Hashable, Type] = field(default_factory=dict)
    objects: dict[Hashable, Object] = field(default_factory=dict)
    # From the latest lowering.
    parameters: list[Value] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    last: Block | None = None
    returned: Value = NOTHING
    calls: list[tuple["Instance", Place | None]] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)


class Callees(Protocol):
    """The `Program`, as a function that is being lowered sees it."""

    constants: Constants

    def function(self, function: FunctionType) -> Function: ...
    def instance(self, function: Function, arguments: tuple[Type, ...]) -> Instance: ...
