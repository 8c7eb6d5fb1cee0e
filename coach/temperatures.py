"""How self-play's temperature changes over a run."""

import math
from itertools import pairwise

_SEVENTHS = (3, 2, 1, 0.7, 0.5, 0.4, 0.0625)
TEMPERATURES = {
    "halving": "1,50%:0.5,75%:0.25",
    "sevenths": ",".join(f"{100 * i / 7}%:{value}" for i, value in enumerate(_SEVENTHS)),
    "smooth": ",".join(f"{u}%:{1.1 * (1 - math.tanh(0.0075 * u))}" for u in range(101)),
}


class Temperatures:
    """A preset, or a first temperature and then changes: `1,50%:0.5` or `1,20000:0.5`.

    A change comes at a share of the run or, without the percent sign, at a number of steps.
    """

    def __init__(self, text: str) -> None:
        self._changes: list[tuple[float, bool, float]] = []  # when, whether in steps, to what
        try:
            for item in TEMPERATURES.get(text, text).split(","):
                when, _, value = item.strip().rpartition(":")
                in_steps = not when.endswith("%")
                at = float(when or 0) if in_steps else float(when[:-1]) / 100
                self._changes.append((at, in_steps, float(value)))
        except ValueError:
            self._changes = []
        if not self._is_sound():
            raise ValueError(
                f"selfplay.temperature_schedule must be one of {', '.join(TEMPERATURES)}, or a "
                "first temperature and later changes in order, as in 1,50%:0.5 or 1,20000:0.5, "
                f"not {text!r}."
            )

    def at(self, progress: float, steps: int) -> float:
        reached = [
            t for at, in_steps, t in self._changes if at <= (steps if in_steps else progress)
        ]
        return reached[-1]

    def _is_sound(self) -> bool:
        changes = self._changes
        in_order = all(a[0] < b[0] for a, b in pairwise(changes) if a[1] == b[1])
        are_numbers = all(at >= 0 and 0 <= value < math.inf for at, _, value in changes)
        return bool(changes) and changes[0][0] == 0 and in_order and are_numbers
