"""The values that `tune` may try for a setting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from coach.config import THIS_CALL_ONLY, Config
from games import InputError
from games.settings import Section


@dataclass(frozen=True)
class Range:
    """`search.sims=8:64`, `learner.learning-rate=1e-4:1e-2:log`, `learner.optimiser=adam,muon`
    or, for all choices of a setting, its name alone."""

    name: str
    values: tuple[Any, ...]  # the choices, or the two bounds
    kind: Literal["choice", "linear", "log"]

    @classmethod
    def parse(cls, text: str) -> "Range":
        name, _, rest = (part.strip() for part in text.partition("="))
        name = name.removeprefix("--").replace("-", "_")
        if name in (*THIS_CALL_ONLY, "seed", "algorithm"):
            raise InputError(f"{name} is the same in every trial, so it cannot have a range.")
        if name not in Config.names():
            Config.parse(nested({name: 0}))  # which suggests the nearest
            raise InputError(f"There is no setting {name}.")
        words = rest.split(":") if ":" in rest else rest.split(",") if rest else _choices(name)
        kind: Any = "choice" if ":" not in rest else words.pop() if words[2:] else "linear"
        values = tuple(dict.fromkeys(_value(name, word) for word in words))
        if kind == "choice" and len(values) > 1:
            return cls(name, values, kind)
        are_bounds = len(words) == len(values) == 2 and {*map(type, values)} <= {int, float}
        if kind in ("linear", "log") and are_bounds and values[0] < values[1]:
            if kind == "log" and values[0] <= 0:
                raise InputError(f"The log range of {name} must start above 0.")
            return cls(name, values, kind)
        raise InputError(
            f"Cannot read the range {text!r}. Write LOW:HIGH, LOW:HIGH:log or A,B,C after the =."
        )

    def grid(self) -> Sequence[Any]:
        if self.kind == "choice":
            return self.values
        if self.kind == "linear" and isinstance(self.values[0], int):
            return range(self.values[0], self.values[1] + 1)
        raise InputError(f"A grid needs the values of {self.name} listed, as in {self.name}=A,B,C.")

    def suggest(self, trial: Any) -> Any:
        if self.kind == "choice":
            return trial.suggest_categorical(self.name, self.values)
        ask = trial.suggest_int if isinstance(self.values[0], int) else trial.suggest_float
        return ask(self.name, *self.values, log=self.kind == "log")


def nested(settings: dict[str, Any]) -> dict[str, Any]:
    """`{"search.sims": 8}` as `{"search": {"sims": 8}}`."""
    tree: dict[str, Any] = {}
    for name, value in settings.items():
        section, _, leaf = name.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[leaf] = value
    return tree


def _value(name: str, word: Any) -> Any:
    """Checked, and of the setting's own type."""
    found: Any = Config.parse(nested({name: word.strip() if isinstance(word, str) else word}))
    for part in name.split("."):
        found = getattr(found, part)
    return found


def _choices(name: str) -> list[Any]:
    kind: Any = Config
    for part in name.split("."):
        assert issubclass(kind, Section)
        kind = kind.model_fields[part].annotation
    literals = [each for each in (kind, *get_args(kind)) if get_origin(each) is Literal]
    return list(get_args(literals[0])) if literals else [False, True] if kind is bool else []
