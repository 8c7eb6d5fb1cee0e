"""The `Rules` of an environment. Chance moves first, and its outcome is the episode's seed."""

import logging
import math
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import gymnasium
import numpy as np
from numpy.typing import NDArray

from games.adapters.gym.spaces import ActionTable, FrameStack, MaskSource, rendered
from games.errors import InputError, RulesError
from games.game import CHANCE
from games.rules import FAILURES, NO_CHANCES, Position, Rules, explain

T = TypeVar("T")
Environment: TypeAlias = gymnasium.Env[Any, Any]

log = logging.getLogger("zerocoach")

FRAME_SECONDS = 1 / 30  # for a spectator


class EnvironmentFailure(RuntimeError):
    """An environment raised. Its own traceback is the cause."""


@dataclass(slots=True)
class TimeStep:
    env: Environment
    observation: NDArray[Any]
    moves: NDArray[np.int64]
    paid: float = 0.0
    steps: int = 0
    terminated: bool = False
    truncated: bool = False
    is_past: bool = False  # the environment has moved on


class EnvironmentRules(Rules):
    """States are time steps, and None before the reset. Each episode borrows an instance."""

    copyable = False
    truncates = raw_observations = costly_steps = small_steps = True
    scored = foreign = True
    players = 1
    result_range = (-math.inf, math.inf)

    def __init__(
        self,
        name: str,
        env: Environment,
        make: Callable[[], Environment] | None,
        stack: FrameStack,
        table: ActionTable,
        masks: MaskSource,
        steps: int,
    ) -> None:
        """Without `make`, there is only this one instance."""
        self._idle = [env]
        self._make = make
        self._stack = stack
        self._use(table)
        self.binned: tuple[ActionTable, str] | None = None  # another table, and its spec
        self._masks = masks
        self.name = name
        self.spaces = env.observation_space, env.action_space
        self.frames = stack.frames
        self.max_moves = steps + 1  # the reset counts as a move
        self.can_render = env.render_mode == "rgb_array"
        self.frames_per_second = float(env.metadata.get("render_fps") or 30)
        self.spectator: Callable[[NDArray[np.uint8]], object] | None = None
        self._watched = env
        self._shown_at = 0.0
        first = self.play(self.start(), 0)
        self.observation_shape = first.state.observation.shape
        self.abandon(first)

    def take_actions(self, table: Sequence[Sequence[float]]) -> None:
        """A model whose integers were cut into bins keeps those. The first model decides."""
        if self.binned and table == self.binned[0].table:
            self._use(self.binned[0])
            self.spec = self.binned[1]
        self.binned = None

    def _use(self, table: ActionTable) -> None:
        self._table = table
        self.actions = len(table.table)
        self.action_table = table.table

    @cached_property
    def is_exclusive(self) -> bool:
        """Found out by making a second instance, which is then kept for use."""
        if self._make is None:
            return True
        try:
            self._idle.append(self._make())
        except FAILURES as error:
            log.warning(
                "%s plays one episode at a time, since making a second instance %s",
                self.name,
                explain(error),
            )
            return True
        return False

    def frame(self, position: Position) -> NDArray[np.uint8]:
        """A picture of an episode's latest position: (rows, columns, 3)."""
        return self._ask(position, rendered, position.state.env)

    def action_name(self, move: int) -> str:
        return self._table.name(move)

    def abandon(self, position: Position) -> None:
        if not (position.over or position.state.is_past):
            position.state.is_past = True
            self._idle.append(position.state.env)

    def _as_state(self, given: Any) -> Any:
        raise InputError(f"{self.name} cannot be set to a state. An episode begins with a reset.")

    def _start(self) -> None:
        return None

    def _play(self, state: TimeStep | None, move: int) -> TimeStep:
        if state is None:
            return self._reset(move)
        if state.is_past:
            raise InputError(f"{self.name} cannot go back to an earlier position.")
        env, state.is_past = state.env, True
        observation, reward, terminated, truncated, info = env.step(self._table.action(move))
        paid, steps = state.paid + np.asarray(reward, float).item(), state.steps + 1
        if not math.isfinite(paid):
            raise ValueError(f"the reward is not finite: {reward}")
        truncated = not terminated and (truncated or steps + 1 >= self.max_moves)
        has_ended = terminated or truncated
        moves = self._table.allowed(None)
        if not has_ended:
            moves = self._masks.moves(self._table, env, observation, info)
        view = self._stack.look(env, observation, state.observation)
        self._show(env)
        if has_ended:
            self._idle.append(env)
        after = TimeStep(env, view, moves, paid, steps, bool(terminated), bool(truncated))
        self._latest = after
        return after

    def _reset(self, seed: int) -> TimeStep:
        env = self._free_instance()
        observation, info = env.reset(seed=seed)
        moves = self._masks.moves(self._table, env, observation, info)
        self._latest = TimeStep(env, self._stack.look(env, observation, None), moves)
        return self._latest

    def _free_instance(self) -> Environment:
        with suppress(IndexError):  # threads share the list, so it is not asked first
            return self._idle.pop()
        if self._make is None or self.is_exclusive:  # the last episode was left unfinished
            self._latest.is_past = True
            return self._latest.env
        try:
            return self._make()
        except FAILURES as error:
            raise InputError(
                f"{self.name} is needed once for each episode in progress, and making one more "
                f"{explain(error)}\nTo use only one, add :instances=1 to its name."
            ) from error

    def _show(self, env: Environment) -> None:
        """Follow one instance for as long as it is in use, and skip frames rather than wait."""
        if self.spectator is not None:
            waited = time.monotonic() - self._shown_at
            if waited > (FRAME_SECONDS if env is self._watched else 3 * FRAME_SECONDS):
                self.spectator(rendered(env))
                self._watched, self._shown_at = env, time.monotonic()

    def _is_over(self, state: TimeStep | None) -> bool:
        return state is not None and state.terminated

    def _is_cut(self, state: TimeStep | None) -> bool:
        return state is not None and state.truncated

    def _mover(self, state: TimeStep | None) -> int:
        return CHANCE if state is None else 0

    def _legal_moves(self, state: TimeStep) -> NDArray[np.int64]:
        return state.moves

    def _chances(self, state: None) -> NDArray[np.float64]:
        return NO_CHANCES

    def _results(self, state: TimeStep | None) -> NDArray[np.float64]:
        return np.array([0.0 if state is None else state.paid])

    def _observe(self, state: TimeStep) -> NDArray[np.float32]:
        return state.observation.astype(np.float32, copy=False)

    def _key(self, state: TimeStep | None) -> Hashable:
        return None if state is None else state.observation.tobytes()

    def _move_name(self, state: TimeStep | None, move: int) -> str:
        return str(move) if state is None else self.action_name(move)

    def _draw(self, state: TimeStep | None) -> str:
        if state is None:
            return "(not yet reset)"
        view = state.observation
        text = f"step {state.steps}, return {state.paid:.6g}"
        if view.ndim == 1:
            text += "\n" + np.array2string(view, precision=3, suppress_small=True, threshold=40)
        return text

    def _ask(self, position: Position, rule: Callable[..., T], *args: Any) -> T:
        """Python heeds Ctrl-C and has tracebacks, so there is no watchdog and no write-up."""
        try:
            return rule(*args)
        except InputError:
            raise
        except gymnasium.error.DependencyNotInstalled as error:
            raise InputError(f"{self.name}: {error}") from None
        except SystemExit as error:
            raise RulesError(f"{self.name} {explain(error)}") from error
        except Exception as error:
            raise EnvironmentFailure(f"{self.name} raised {error!r}") from error
