"""All that a run's folder says about it. Reading it loads neither rules nor a user's network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from arena.elo import Standing
from arena.ratings import Rating
from arena.results import ResultStore
from arena.tournament import Entrant
from coach.configfile import read_config
from coach.report.lineage import Lineage
from coach.report.sidefiles import CLOSING, SAMPLE, read_side_file
from coach.run import Run
from nets.checkpoint import Checkpoint


class Rated(NamedTuple):
    entrant: Entrant
    seconds: float  # into the run
    rating: Rating


@dataclass(frozen=True)
class Layer:
    name: str
    shape: tuple[int, ...]
    size: int
    mean: float
    deviation: float
    largest: float
    moved: float | None  # the root mean square change since the untrained network


class RunData:
    def __init__(self, run: Run, name: str) -> None:
        self.run, self.name, self.card = run, name, run.card()
        self.game: str = self.card["game"]["name"]
        self.players: int = self.card["game"]["players"]
        self.lineage, self.metrics = Lineage(run), run.metrics()
        self.is_environment = bool(self.card["game"]["action_table"])
        self.played = [line for line in self.metrics if line["games"]]  # those with self-play
        self.seconds: float = self.metrics[-1]["elapsed"] if self.metrics else 0.0
        self.sample, self.closing = read_side_file(run, SAMPLE), read_side_file(run, CLOSING)
        self.store = ResultStore(run.ratings_file)
        entrants = self.lineage.entrants
        variants = [variant for entrant in entrants for variant in (entrant, entrant.bare)]
        met = {key for variant in variants for key in self.store.opponents(variant.key)}
        self.opponents = sorted(filter(Entrant.is_fixed, met), key=lambda key: (len(key), key))
        self.ratings = self.lineage.ratings(self.store, self.opponents, max(2, self.players))

    @property
    def untrained(self) -> Entrant:
        return self.lineage.entrants[0]

    @property
    def champion(self) -> Entrant:
        return self.lineage.entrants[-1]

    def rated(self) -> list[Rated]:
        """The checkpoints that have a rating, in order. The untrained network always has."""
        return [
            Rated(entrant, seconds, self.ratings.lead(entrant.key))
            for entrant, seconds in zip(self.lineage.entrants, self.lineage.seconds, strict=True)
            if entrant.key in self.ratings.players
        ]

    def standing(self, player: Entrant, opponent: Entrant) -> Standing | None:
        return self.store.standing(player.key, opponent.key)

    def settings(self) -> dict[str, Any]:
        """By the names of their flags."""
        return dict(_flattened(read_config(self.run.config_file)))

    def layers(self) -> list[Layer]:
        """The champion's weight matrices. Biases and norms, of one dimension, are left out."""
        paths = self.run.checkpoints
        first, last = (Checkpoint.load(path).weights for path in (paths[0], paths[-1]))
        layers = []
        for name, tensor in last.items():
            if tensor.ndim > 1 and tensor.numel():
                weights, before = tensor.float(), first.get(name)
                fits = before is not None and before.shape == tensor.shape
                moved = float((weights - first[name]).square().mean().sqrt()) if fits else None
                statistics = weights.mean(), weights.std(correction=0), weights.abs().max()
                mean, deviation, largest = map(float, statistics)
                short = name.removeprefix("body.").removesuffix(".weight")
                shape = tuple(tensor.shape)
                layers.append(Layer(short, shape, tensor.numel(), mean, deviation, largest, moved))
        return layers


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        flag = prefix + name.replace("_", "-")
        if isinstance(value, dict):
            yield from _flattened(value, f"{flag}.")
        else:
            yield flag, value
