"""A function in a user's file as a player: `my_bot.py:name`, or `my_bot.py:make:depth=3`."""

import inspect
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from arena.faults import PlayerError, move_timeout, too_slow
from arena.players import SimplePlayer
from games import InputError, Position, Rules
from games.errors import nearest
from games.rules import explain
from games.specs import parse_parameters
from games.userfiles import import_file

BOT = re.compile(r"(?P<path>.+?\.py)(?::(?P<function>\w+)(?::(?P<parameters>.*))?)?", re.DOTALL)


class Bot(SimplePlayer):
    """Calls the function for one move at a time, so that it need not be safe for threads."""

    def __init__(self, name: str, rules: Rules) -> None:
        super().__init__(name, rules, self._checked_move)
        self._function = _load_function(name, rules)
        self._timeout = move_timeout()
        self._lock = threading.Lock()
        self._hang: PlayerError | None = None

    def _checked_move(self, position: Position, rng: np.random.Generator) -> int:
        answer = self._ask(position, rng)
        if isinstance(answer, str):
            try:
                return self.rules.parse_move(position, answer)
            except InputError as error:
                raise PlayerError(f"{self.name} made an illegal move. {error}") from None
        if isinstance(answer, Integral) and int(answer) in position.moves.tolist():
            return int(answer)
        shown = answer if isinstance(answer, Integral) else repr(answer)
        raise self._failure(position, f"returned {shown!s:.80}, which is not a legal move.")

    def _ask(self, position: Position, rng: np.random.Generator) -> object:
        """On a thread of its own, which is left behind if it hangs."""
        own = replace(position, moves=position.moves.copy())  # it may shuffle them, or try one
        if isinstance(own.state, np.ndarray):
            own.state = own.state.copy()
        answer: Future[object] = Future()

        def call() -> None:
            try:
                answer.set_result(self._function(own, rng))
            except BaseException as error:  # also exit()
                answer.set_exception(error)

        with self._lock:
            if self._hang is None:
                threading.Thread(target=call, daemon=True).start()
                if not wait([answer], self._timeout).done:
                    self._hang = self._failure(position, f"{too_slow(self._timeout)}.")
            if self._hang is not None:
                raise self._hang
        if (error := answer.exception()) is not None:
            raise self._failure(position, explain(error)) from error
        return answer.result()

    def _failure(self, position: Position, problem: str) -> PlayerError:
        return PlayerError(f"{self.name}, {self.rules.whereabouts(position)}, {problem}")


def _load_function(name: str, rules: Rules) -> Callable[..., object]:
    """A function whose first parameter is `game` makes the player. Any other is the player."""
    parts = BOT.fullmatch(name)
    assert parts is not None
    function = _find_function(Path(parts["path"]), parts["function"])
    keywords = parse_parameters(parts["parameters"] or "")
    if list(inspect.signature(function).parameters)[:1] in (["game"], ["rules"]):
        _require_call(name, function, ["game"], keywords)
        try:
            function = function(rules, **keywords)
        except (Exception, SystemExit) as error:
            raise InputError(f"{name} {explain(error)}") from error
        keywords = {}
    _require_call(name, function, ["position", "rng"], keywords)
    return partial(function, **keywords)


def _find_function(path: Path, name: str | None) -> Callable[..., Any]:
    module = import_file(path)
    functions: dict[str, Callable[..., Any]] = {
        key: value for key, value in vars(module).items() if callable(value)
    }
    if name not in functions:
        own = [key for key, value in functions.items() if inspect.getmodule(value) is module]
        problem = f"has no function {name}.{nearest(name, own)}" if name else "needs a function."
        raise InputError(f"{path} {problem} Write {path}:NAME, with one of: {', '.join(own)}")
    return functions[name]


def _require_call(name: str, function: Any, arguments: list[str], keywords: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        raise InputError(
            f"{name} cannot be called with ({', '.join([*arguments, *keywords])}): {error}. "
            "A player is a function of (position, rng), or a function of (game) that returns "
            "one. Further parameters follow its name, as in my_bot.py:make:depth=3."
        ) from None
