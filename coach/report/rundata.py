"""All that a run's folder says about it. Reading it loads neither rules nor a user's network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from arena.elo import Standing, expected_score
from arena.play.scenes import Json, heading
from arena.ratings import Rating
from arena.results import ResultStore
from arena.tournament import Entrant
from coach.configfile import read_config
from coach.defaults import algorithm_of
from coach.report.lineage import RANDOM, Lineage, yardstick_for
from coach.report.sidefiles import CLOSING, read_sample, read_side_file
from coach.run import Run
from coach.shell import program
from games.errors import command_line
from games.loading import imports_nothing
from games.settings import flat
from nets.checkpoint import Checkpoint
from nets.files import GameInfo

REJECTIONS_IN_A_PLATEAU = 4
GAMES_FOR_A_RATING = 20


class Match(NamedTuple):
    opponent: str
    standing: Standing


class Rated(NamedTuple):
    entrant: Entrant
    seconds: float  # into the run
    rating: Rating
    games: int


@dataclass(frozen=True)
class Layer:
    name: str
    shape: tuple[int, ...]
    size: int
    mean: float
    deviation: float
    largest: float
    moved: float | None  # the root mean square change since the anchor, if that is another


class RunData:
    def __init__(self, run: Run, name: str) -> None:
        self.run, self.name, self.card = run, name, run.card()
        self.game = TypeAdapter(GameInfo).validate_python(self.card["game"])
        self.players = self.game.players
        self.lineage, self.metrics = Lineage(run), run.metrics()
        self.played = [line for line in self.metrics if line["games"]]  # those with self-play
        self.gates = [line for line in self.metrics if line["gate"]["decided"]]
        self.seconds: float = self.metrics[-1]["elapsed"] if self.metrics else 0.0
        self.sample = read_sample(run)
        self.closing = read_side_file(run, CLOSING)
        self.store = ResultStore(run.ratings_file)
        entrants = self.lineage.entrants
        variants = [variant for entrant in entrants for variant in (entrant, entrant.bare)]
        met = {key for variant in variants for key in self.store.opponents(variant.key)}
        self.opponents = sorted(filter(Entrant.is_fixed, met), key=lambda key: (len(key), key))
        self.ratings = self.lineage.ratings(self.store, self.opponents, max(2, self.players))
        self.algorithm = algorithm_of(self.card)

    @property
    def heading(self) -> tuple[str, str]:
        """The game's title, and its parameters in words."""
        title, variant = heading(self.game.name)
        scenes = self.sample.get("scenes")
        return (scenes and scenes[0]["picture"]["title"]) or title, variant

    @property
    def is_gated(self) -> bool:
        """Whether candidates have to play for their promotion."""
        return any(line["gate"]["games"] for line in self.gates) or not self.lineage.promotions

    @property
    def has_levelled_off(self) -> bool:
        needed = max(REJECTIONS_IN_A_PLATEAU, len(self.gates) // 4)
        return len(self.gates) >= needed and not any(n["accepted"] for n in self.gates[-needed:])

    def standing(self, player: Entrant, opponent: Entrant) -> Standing | None:
        return self.store.standing(player.key, opponent.key)

    def score_interval(self, standing: Standing) -> tuple[float, float]:
        seats = max(2, self.players)
        return expected_score(standing.elo_low, seats), expected_score(standing.elo_high, seats)

    def matches(self, player: Entrant) -> list[Match]:
        """The player's, against the anchor with as much search, and against fixed opponents."""
        anchor = self.lineage.anchor if player.sims else self.lineage.anchor.bare
        keys = {self.lineage.anchor_name: anchor.key} | {key: key for key in self.opponents}
        return [
            Match(name, standing)
            for name, key in keys.items()
            if (standing := self.store.standing(player.key, key))
        ]

    def headline(self, player: Entrant) -> Match | None:
        """The one of its matches that says most."""
        matches = {match.opponent: match for match in self.matches(player)}
        if self.players == 1:  # whose mean result needs no opponent
            return max(matches.values(), key=lambda match: match.standing.games, default=None)
        return matches.get(yardstick_for(player, self.store).name) or matches.get(RANDOM.name)

    def gate_matches(self, line: Json) -> list[Standing]:
        """An iteration's match, if any round was finished, and then its tie-break, if any."""
        gate = line["gate"]
        return [Standing(**match) for match in (gate["standing"], gate["tie_break"]) if match]

    def rated(self) -> list[Rated]:
        """The checkpoints that have a rating, in order. The anchor always has."""
        return [
            Rated(entrant, seconds, self.ratings.lead(entrant.key), self._record(entrant.key)[1])
            for entrant, seconds in zip(self.lineage.entrants, self.lineage.seconds, strict=True)
            if entrant.key in self.ratings.players
        ]

    def rated_opponents(self) -> dict[str, float]:
        """The Elo of each fixed opponent that its games pin down. Defeats alone only bound it."""
        elos = {}
        for name in self.opponents:
            dropped, games = self._record(name)
            if games >= GAMES_FOR_A_RATING and 2 <= dropped <= games - 2:
                elos[name] = self.ratings.lead(name).elo
        return elos

    @property
    def is_within_reach(self) -> bool:
        """Whether commands can name it from here. A report gets shared, so it tells no more."""
        return self.run.path.resolve().is_relative_to(Path.cwd())

    @property
    def folder(self) -> str:
        """The run, for commands that are typed here or else in the folder that holds it."""
        path = self.run.path.resolve()
        relative = path.relative_to(Path.cwd()).as_posix() if self.is_within_reach else path.name
        return f"./{relative}" if relative.startswith("-") else relative

    @property
    def measuring_command(self) -> str:
        return self.player_command("report", "--seconds", 60)

    def player_command(self, command: str, *flags: object) -> str:
        game = [] if imports_nothing(self.game.spec) else ["--game", self.game.spec]
        return self._command(command, self.folder, *flags, *game)

    def training_command(self, *flags: object) -> str:
        return self._command("train", self.game.spec, "--out", self.folder, *flags)

    def settings(self) -> dict[str, Any]:
        """By the names of their flags."""
        settings = flat(read_config(self.run.config_file))
        return {name.replace("_", "-"): value for name, value in settings.items()}

    def layers(self) -> list[Layer]:
        """The champion's weight matrices. Biases and norms, of one dimension, are left out."""
        paths = self.lineage.paths
        first, last = (Checkpoint.load(path).weights for path in (paths[0], paths[-1]))
        layers = []
        for name, tensor in last.items():
            if tensor.ndim > 1 and tensor.numel():
                weights, before = tensor.float(), first.get(name)
                fits = len(paths) > 1 and before is not None and before.shape == tensor.shape
                moved = float((weights - first[name]).square().mean().sqrt()) if fits else None
                statistics = weights.mean(), weights.std(correction=0), weights.abs().max()
                mean, deviation, largest = map(float, statistics)
                short = name.removeprefix("body.").removesuffix(".weight")
                shape = tuple(tensor.shape)
                layers.append(Layer(short, shape, tensor.numel(), mean, deviation, largest, moved))
        return layers

    def _record(self, key: str) -> tuple[float, int]:
        """The points that the first side took in a player's rated games, and how many those are."""
        tallies = self.store.tallies(self.ratings.players)
        own = [tally for tally in tallies if key in (tally.player, tally.opponent)]
        return sum(tally.points for tally in own), round(sum(tally.games for tally in own))

    def _command(self, *words: object) -> str:
        net = ["--net", self.card["net"]] if self.card["net"] else []
        start = program() if self.is_within_reach else "zerocoach"  # main.py is not over there
        return f"{start} {command_line(*words, *net)}"


def verdict(line: Json) -> str:
    if line["accepted"]:
        return "accepted"
    return "rejected" if line["gate"]["decided"] else "cut short"
