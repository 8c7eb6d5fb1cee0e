"""Keeps a number of actors at work, and replaces those that are lost."""

import itertools
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError, RayTaskError

from coach.cluster.actor import Actor

log = logging.getLogger("zerocoach")

PATIENCE = 120.0  # seconds without any actor, before the run gives up
TICK = 0.05


@dataclass(eq=False)
class Member:
    actor: Any
    number: int  # never used again, so a replacement plays other games
    is_ready: bool = False
    load: int = 0  # calls in flight


class Call(NamedTuple):
    member: Member
    on_result: Callable[[Any], object]
    on_loss: Callable[[], object]


class Crew:
    """Each call is answered once or lost, and never retried by Ray, so nothing counts twice."""

    def __init__(self, count: int, *preparation: object) -> None:
        self._preparation = [ray.put(each) for each in preparation]
        self._numbers, self._calls = itertools.count(), dict[Any, Call]()
        self._alone_since: float | None = None
        self.is_lost = False
        self.members = [self._hire() for _ in range(count)]

    @property
    def ready(self) -> int:
        """How many actors have started."""
        return sum(member.is_ready for member in self.members)

    def free(self, most_load: int) -> list[Member]:
        members = [member for member in self.members if member.is_ready and member.load < most_load]
        return sorted(members, key=lambda member: member.load)

    def track(
        self,
        member: Member,
        reference: Any,
        on_result: Callable[[Any], object],
        on_loss: Callable[[], object] = lambda: None,
    ) -> None:
        member.load += 1
        self._calls[reference] = Call(member, on_result, on_loss)

    def collect(self) -> None:
        """Wait a moment for answers, and pass each on."""
        try:
            if references := list(self._calls):
                ray.wait(references, timeout=TICK)
                for reference in ray.wait(references, num_returns=len(references), timeout=0)[0]:
                    self._settle(reference, self._calls.pop(reference))
        except ConnectionError:  # to the cluster as a whole
            self.is_lost = True
        if not self.ready:
            self._alone_since = self._alone_since or time.monotonic()
            self.is_lost |= time.monotonic() > self._alone_since + PATIENCE

    def dismiss(self) -> None:
        members, self.members, self._calls = self.members, [], {}
        for member in members:
            ray.kill(member.actor)

    def _hire(self) -> Member:
        """It starts when Ray finds it a core. Until then, the others do without it."""
        kind: Any = ray.remote(num_cpus=1, max_restarts=0)(Actor)
        member = Member(kind.remote(), next(self._numbers))
        self.track(member, member.actor.prepare.remote(*self._preparation), lambda nothing: None)
        return member

    def _settle(self, reference: Any, call: Call) -> None:
        member = call.member
        member.load -= 1
        try:
            result = ray.get(reference)
        except RayTaskError as error:  # the actor is well, and the game or our code is not
            if isinstance(error.cause, RayError):
                return self._replace(call)
            raise error.cause from RuntimeError(error.traceback_str)
        except RayError:
            return self._replace(call)
        # Only finished work counts as a sign of life: actors may die on each try.
        if member.is_ready:
            self._alone_since = None
        member.is_ready = member in self.members
        call.on_result(result)
        return None

    def _replace(self, call: Call) -> None:
        call.on_loss()
        if call.member in self.members:
            log.warning("A Ray actor was lost with its unfinished games. Another is asked for.")
            ray.kill(call.member.actor)
            self.members[self.members.index(call.member)] = self._hire()
