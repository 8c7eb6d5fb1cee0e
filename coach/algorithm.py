"""The seam between the one loop and a way to learn. `coach.defaults` chooses the algorithm, once.

An `Algorithm` says what a game leaves behind, how that is kept and sampled, and what a network
should make of it. The loop, self-play and the learner never ask which one they have.
"""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.workers import Workers
from coach.config import Config
from coach.examples import Shard, ShardDirectory, Table, Trajectory
from coach.optimisers import PEAK_RATES
from coach.selfplay import SelfPlayJob
from games import Rules
from games.sampling import sample
from nets.alphazero import is_board
from nets.checkpoint import build_network
from nets.network import Architecture, Network
from nets.snapshot import Snapshot

ToTensor: TypeAlias = Callable[[NDArray[Any]], Tensor]  # on the learner's device, in its precision

UNTIMED_EXAMPLES = 4000
MOST_MEMORY = 0.5  # of the window's, for one iteration's examples, which are held beside it
PYTHON_SIM_SECONDS = 6e-5  # what a simulation of interpreted rules costs beside the rules


class Loss(NamedTuple):
    total: Tensor
    terms: dict[str, Tensor]  # as means, before their weights
    errors: Tensor | None = None  # (batch,) of the values, where replay is prioritised


class Algorithm(ABC):
    iteration_share = 1.0  # of the usual size of an iteration
    least_averaged = 0  # updates: after a shorter fit, a candidate has the last weights
    plays_ahead = False  # whether self-play may outrun a slow learner, rather than wait for it
    explores_in_early_gates = False  # whether they are played with self-play's noise
    reports_games = False  # whether observers hear of each game, as they do with one player
    is_offline = False  # it plays no games, and learns from stored ones alone
    is_on_policy = False  # it learns from the champion's newest games alone, so none is stored
    searches = True  # whether its networks play by a search
    job = SelfPlayJob  # how its games are played
    reuse_flag: str  # for advice: the setting for how often an example is trained on
    window_flag: str  # and the one for how long it is kept

    def __init__(self, rules: Rules, config: Config) -> None:
        self.rules = rules
        self.config = config

    @abstractmethod
    def defaults(self, minutes: float | None) -> dict[str, Any]:
        """The settings that follow from the game and the budget, shaped like `config.toml`."""

    @abstractmethod
    def check(self, has_stored_examples: bool) -> None:
        """Refuse a game or settings that it cannot learn with."""

    @abstractmethod
    def architecture(self, net: str | None) -> Architecture:
        """The network that the settings ask for, or the user's own."""

    @staticmethod
    @abstractmethod
    def settings_for(architecture: Architecture, stored: dict[str, Any]) -> dict[str, Any]:
        """What the `stored` settings need, for a network that takes these weights."""

    @abstractmethod
    def examples(self, trajectory: Trajectory, bootstrap_weight: float) -> Table:
        """The rows that one game leaves to learn from."""

    @abstractmethod
    def replay_buffer(self) -> "ReplayBuffer": ...

    @abstractmethod
    def loss(self, network: Any, batch: Any, tensor: ToTensor) -> Loss:
        """Of a batch that its replay buffer has sampled."""

    @property
    def least_fitted(self) -> float:
        """Fewer new examples than these take no less time to train on."""
        return 0

    @abstractmethod
    def updates_for(self, rows: int) -> int:
        """How many batches so many new rows are worth."""

    @abstractmethod
    def rescale(self, network: Any, replay: Any) -> None:
        """Fit the units of a network's inputs or outputs to the replay window."""

    def peak_rate(self, architecture: Architecture) -> float:
        """The highest learning rate of a run."""
        settings = self.config.learner
        return settings.learning_rate or PEAK_RATES[settings.optimiser]

    def gate_sims(self, rejections: int) -> int:
        """For each move of the gate, after so many rejections in a row."""
        return self.config.search.sims

    def branching(self) -> int | None:
        """The edges of a node in its searches, if those are not the legal moves."""
        return None

    def activations(self) -> int:
        """A low estimate of the numbers that training holds for each example of a batch."""
        shape, network = self.rules.observation_shape, self.config.network
        cells = math.prod(shape[1:]) if is_board(shape) else 1
        return (2 * (network.depth or 0) + 1) * (network.width or 0) * cells

    @property
    def untimed_examples(self) -> int:
        """In an iteration of a run that has no limit in minutes."""
        return round(UNTIMED_EXAMPLES * self.iteration_share)

    @property
    def most_examples(self) -> int:
        """In an iteration that is sized by the clock."""
        example_mb = 4 * math.prod(self.rules.observation_shape) / 2**20
        return math.ceil(MOST_MEMORY * self.config.replay.memory_mb / example_mb)

    def grown_size(self, minutes: float) -> dict[str, int]:
        """The larger width and depth that a run of so many minutes in all should have, if any."""
        return {}

    def early_architectures(self) -> dict[float, Architecture]:
        """Smaller networks that a new run may learn with first, each until so many minutes."""
        return {}

    def game_seconds(self) -> float:
        """About what one game of self-play costs a core, or 0 if that is too little to matter."""
        if self.rules.compiled or self.rules.costly_steps:
            return 0.0
        games = sample(self.rules)
        sims = games.length * (self.config.search.sims + 1)
        return sims * (games.step_seconds + PYTHON_SIM_SECONDS)

    def untrained_network(self, net: str | None = None) -> Network:
        return self.build(self.architecture(net))

    def build(self, architecture: Architecture) -> Network:
        """An untrained network, from the run's seed."""
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.config.seed)
            return build_network(self.rules, architecture)

    def _exploration_defaults(self) -> dict[str, float]:
        """About one random move a game, and random openings unless dice give the variety."""
        games = sample(self.rules)
        return {
            "random_moves": round(min(0.05, 1 / games.length), 3),
            "opening_plies": 0 if games.has_dice else min(12, round(games.length / 2)),
        }


class ReplayBuffer(ABC):
    """A window of recent positions, from which batches are sampled."""

    total = 0  # rows that the run has ever played
    window: Table | None = None

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        # For the identity and each symmetry: where each number of the observation comes from,
        # (symmetries, numbers), and where each move goes, (symmetries, actions).
        numbers = np.arange(math.prod(rules.observation_shape))
        actions = np.arange(rules.actions)
        sources, images = [numbers], [actions]
        for symmetry in rules.symmetries:
            sources.append(numbers.reshape(-1, len(symmetry.cells))[:, symmetry.cells].ravel())
            unmoved = actions[len(symmetry.moves) :]
            images.append(np.concatenate([np.argsort(symmetry.moves), unmoved]))
        self._sources = np.array(sources)
        self._move_images = np.array(images)

    def __len__(self) -> int:
        return 0 if self.window is None else len(self.window)

    @abstractmethod
    def add(self, played: Any) -> None:
        """Add the run's own newest games."""

    @abstractmethod
    def add_external(self, shards: Iterable[Shard]) -> None:
        """Add games from elsewhere."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What the shards do not hold, as tensors and plain data."""

    @abstractmethod
    def restore(self, own: ShardDirectory, external: ShardDirectory, state: dict[str, Any]) -> None:
        """Fill the window from the run's shards, and from what `state` returned, if anything."""

    @abstractmethod
    def sample(self, size: int, rng: np.random.Generator, newest: int | None = None) -> Any:
        """A batch from the window, or from its newest rows, each under a random symmetry."""

    def update_priorities(self, batch: Any, loss: Loss) -> None:  # noqa: B027
        """Hear how a batch was fitted. A buffer that samples evenly has no use for that."""

    def reanalyse(
        self,
        latest: Snapshot,
        workers: Workers,
        wanted: int,
        rng: np.random.Generator,
        stop: threading.Event,
    ) -> int:
        """Search stored positions again, and return how many. Offline, it aims at `wanted`."""
        return 0

    def observations(self, count: int, rng: np.random.Generator) -> NDArray[np.float32]:
        assert self.window is not None
        return self.window.observation[rng.integers(len(self), size=count)].astype(np.float32)

    def _augment(
        self, rows: NDArray[np.int64], symmetries: NDArray[np.int64]
    ) -> NDArray[np.float32]:
        """The observations of `rows` (batch, ...), under the `symmetries` (batch,)."""
        assert self.window is not None
        views = self.window.observation[rows]
        flat = views.reshape(len(rows), -1, self._sources.shape[1])
        for symmetry, sources in enumerate(self._sources[1:], start=1):
            chosen = symmetries == symmetry
            flat[chosen] = flat[chosen].take(sources, axis=2)
        return views.astype(np.float32)
