"""A player whose moves can be loosened, and followed one by one."""

import io
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from arena.play.window import Frame
from arena.players import Chooser, Player, SearchPlayer
from games import Position, Rules
from mcts.search import Analysis, Task

GIF_WIDTH = 360


class Step(NamedTuple):
    position: Position
    move: int | None = None  # None at the end
    analysis: Analysis | None = None  # if a search chose the move


Watcher: TypeAlias = Callable[[Step], object]


class Watched(Player):
    """With any watcher, it plays one game at a time."""

    def __init__(
        self, player: Player, temperature: float, noise: bool, watchers: Sequence[Watcher]
    ) -> None:
        self.name, self.rules, self.sims = player.name, player.rules, player.sims
        self.move_seconds = player.move_seconds
        self.interactive = player.interactive or bool(watchers)
        self._player, self._watchers = player, watchers
        self._temperature, self._noise = temperature, noise

    def chooser(self) -> Chooser:
        player = self._player
        search = player.search() if isinstance(player, SearchPlayer) else None
        own = player.chooser() if search is None else None

        def choose(position: Position, rng: np.random.Generator) -> Task[int | None]:
            if own is not None:
                analysis, move = None, (yield from own(position, rng))
            else:
                assert search is not None and isinstance(player, SearchPlayer)
                analysis = yield search, player.request(position, rng)._replace(explore=self._noise)
                if self._temperature:
                    move = analysis.draw_move(self._temperature, rng)
                else:
                    move = player.pick(position, analysis, rng)
            self._tell(Step(position, move, analysis))
            return move

        return choose

    def see_ending(self, end: Position) -> None:
        self._player.see_ending(end)
        self._tell(Step(end))

    def _tell(self, step: Step) -> None:
        for watcher in self._watchers:
            watcher(step)


class GifRecorder:
    """A watcher that keeps the frames of the first episode, for a GIF."""

    def __init__(self, frame: Callable[[Position], Frame]) -> None:
        self._frame, self._images, self._has_ended = frame, list[Any](), False

    def __call__(self, step: Step) -> None:
        from PIL import Image

        if not self._has_ended:
            image = Image.fromarray(self._frame(step.position))
            image.thumbnail((GIF_WIDTH, 4 * GIF_WIDTH))
            self._images.append(image.quantize(64, Image.Quantize.FASTOCTREE))
        self._has_ended |= step.move is None

    def gif(self, frame_seconds: float) -> bytes:
        buffer, (first, *rest) = io.BytesIO(), self._images
        duration = max(20, round(1000 * frame_seconds))  # browsers slow down anything faster
        first.save(buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return buffer.getvalue()


class Trace:
    """A watcher that keeps each move as a line of JSON."""

    def __init__(self, rules: Rules, aloud: bool) -> None:
        self._rules, self._aloud, self._episode, self._step = rules, aloud, 1, 0
        self.lines: list[str] = []

    def __call__(self, step: Step) -> None:
        position, move, view = step
        if move is None:
            self._episode, self._step = self._episode + 1, 0
            return
        self._step += 1
        names = [self._rules.move_name(position, each) for each in position.moves]
        policy = dict(zip(names, view.policy.round(4).tolist(), strict=True)) if view else None
        action, value = self._rules.move_name(position, move), view and float(view.value[0])
        line = {"episode": self._episode, "step": self._step, "action": action}
        self.lines.append(json.dumps(line | {"value": value, "policy": policy}) + "\n")
        if self._aloud:
            shares = "".join(f"  {name}: {share:.0%}" for name, share in (policy or {}).items())
            print(f"episode {self._episode}, step {self._step}: {action}  {shares}")
