"""A window that shows an environment's frames."""

import multiprocessing
import os
import queue
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from games import InputError, Rules
from games.errors import require_extra

Frame: TypeAlias = NDArray[np.uint8]  # (rows, columns, 3)

SMALLEST_SIDE = 320


class Window:
    """Some systems allow one only on the main thread."""

    def __init__(self, title: str) -> None:
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        self._pygame, self._held = pygame, set[str]()
        self.is_open = True
        try:
            pygame.display.quit()  # an environment may have started one without a screen
            pygame.display.init()
        except pygame.error as error:
            raise InputError(f"Cannot open a window: {error}") from None
        is_blind = pygame.display.get_driver() in ("offscreen", "dummy")
        if is_blind and "SDL_VIDEODRIVER" not in os.environ:
            raise InputError("Cannot open a window, since there is no display. Try evaluate --gif.")
        pygame.display.set_caption(title)

    def show(self, frame: Frame) -> None:
        pygame, zoom = self._pygame, max(1, SMALLEST_SIDE // min(frame.shape[:2]))
        picture = pygame.transform.scale_by(
            pygame.surfarray.make_surface(frame.swapaxes(0, 1)), zoom
        )
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.get_size():
            screen = pygame.display.set_mode(picture.get_size())
        screen.blit(picture, (0, 0))
        pygame.display.flip()

    def keys(self) -> set[str]:
        """The names of those that are down, or were since the last call. Escape closes."""
        pygame, pressed = self._pygame, set(self._held)
        for event in pygame.event.get():
            if event.type == pygame.KEYDOWN:
                self._held.add(name := pygame.key.name(event.key))
                pressed.add(name)
            elif event.type == pygame.KEYUP:
                self._held.discard(pygame.key.name(event.key))
            self.is_open &= event.type != pygame.QUIT and "escape" not in pressed
        return pressed

    def knows(self, key: str) -> bool:
        with suppress(ValueError):
            return bool(self._pygame.key.name(self._pygame.key.key_code(key)) == key)
        return False


def require_frames(rules: Rules) -> Any:
    """The rules, which are those of an environment that can draw."""
    if not getattr(rules, "can_render", False):
        raise InputError(f"{rules.name} draws no frames. A gym: environment with rgb_array does.")
    require_extra("gym", "Drawing", "pygame")
    return rules


@contextmanager
def screen(title: str) -> Iterator[Callable[[Frame], None]]:
    """Shows frames from any thread, by a process of its own. It drops those it has no time for."""
    context = multiprocessing.get_context("spawn")
    frames, reply = context.Queue(maxsize=2), context.Queue()
    frames.cancel_join_thread()
    process = context.Process(target=_display, args=(title, frames, reply), daemon=True)

    def show(frame: Frame) -> None:
        with suppress(queue.Full):
            frames.put_nowait(frame)

    process.start()
    try:
        if problem := reply.get(timeout=60):
            raise InputError(problem)
        yield show
    finally:
        process.kill()
        process.join()


@contextmanager
def spectating(rules: Rules) -> Iterator[None]:
    """Show one of the instances of an environment that are being played."""
    environment = require_frames(rules)
    with screen(rules.name) as environment.spectator:
        try:
            yield
        finally:
            environment.spectator = None


def _display(title: str, frames: Any, reply: Any) -> None:
    try:
        window = Window(title)
    except InputError as error:
        reply.put(str(error))
        return
    reply.put("")
    parent = multiprocessing.parent_process()
    with suppress(KeyboardInterrupt):
        while window.is_open and parent is not None and parent.is_alive():
            with suppress(queue.Empty):
                window.show(frames.get(timeout=0.05))
            window.keys()
