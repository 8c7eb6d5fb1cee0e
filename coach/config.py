"""The one tree of settings. Each is a flag of `train`, and a line of `config.toml`."""

from typing import Literal, TypeAlias

from pydantic import Field, field_validator

from arena.settings import GateSettings
from coach.temperatures import Temperatures
from games.settings import Section
from mcts.settings import SearchSettings
from nets.settings import NetworkSettings

DEFAULT_MINUTES = 3.0
# A resume does not take these from the run's `config.toml`.
THIS_CALL_ONLY = (
    *("minutes", "iterations", "steps", "collect_only"),
    *("threads", "device", "ray", "workers"),
)


class SelfPlaySettings(Section):
    """Self-play: the games that the champion plays against itself."""

    examples: int | None = Field(default=None, ge=1, le=10**9)
    """New examples in an iteration. By default it follows the time budget. Without one it is
    4,000, or 1,000 in MuZero and 20,000 with hidden information."""
    parallel_games: int | None = Field(default=None, ge=1, le=65536)
    """Games in flight on each thread, and so the batch. By default a timed run of AlphaZero
    measures the best number, and any other takes up to 64."""
    temperature: float | None = Field(default=None, ge=0)
    """How freely the first move is drawn. By default 1, or 0 for Gumbel, which draws its own."""
    final_temperature: float = Field(default=0.15, ge=0)
    """What the temperature falls towards."""
    temperature_half_life: float = Field(default=8.0, gt=0)
    """The moves in which it falls half of the way."""
    temperature_schedule: str | None = None
    """One temperature for all moves, which follows the run: a first value with changes, as in
    1,50%:0.5 or, by steps, 1,20000:0.5. The presets are halving (from 1 to 0.25), sevenths (from 3
    to 0.06) and smooth (from 1.1 to 0.4)."""
    opening_plies: int | None = Field(default=None, ge=0, le=10**7)
    """Games start after up to this many random moves. By default it follows the game."""
    random_moves: float | None = Field(default=None, ge=0, le=1)
    """The share of later moves that are random. By default about one move a game."""
    full_searches: float = Field(default=1.0, gt=0, le=1)
    """The share of moves with a full search. The rest get a fifth of the simulations, and in
    AlphaZero yield no example."""
    decided_searches: float | None = Field(default=None, gt=0, le=1)
    """What is left of that share once a game is decided. AlphaZero takes 0.15 in long games."""
    outcome_weight: float = Field(default=0.95, ge=0, le=1)
    """Lambda of the value target: 1 is the game's result, and 0 the search's value."""

    @field_validator("temperature_schedule")
    @classmethod
    def _is_a_schedule(cls, text: str | None) -> str | None:
        if text is not None:
            Temperatures(text)
        return text


class ReplaySettings(Section):
    """Replay: the examples that training draws from."""

    window_share: float = Field(default=0.25, gt=0, le=1)
    """The newest share of all examples so far."""
    memory_mb: float = Field(default=500.0, gt=0, le=1e9)
    """The most memory that the window may take. A timed iteration plays up to half as much."""
    compression: int = Field(default=6, ge=0, le=9)
    """The zlib level of stored examples. 0 is none."""


class LearnerSettings(Section):
    """The learner, which makes each iteration's candidate."""

    optimiser: Literal["muon", "adam", "sgd"] = "muon"
    """Muon for hidden layers with Adam for the rest, AdamW, or SGD with momentum."""
    learning_rate: float | None = Field(default=None, gt=0, le=1e30)
    """The peak rate. By default it follows the optimiser and the network."""
    schedule: Literal[
        "linear", "constant", "step", "cosine", "restarts", "one_cycle", "exponential"
    ] = "linear"
    """How the rate follows the budget. Linear is flat for the first half, and then falls. Step
    drops at a half and at three quarters, cosine and exponential fall all along, restarts is four
    cosines, and one_cycle first rises for 30%."""
    weight_decay: float = Field(default=0.1, ge=0, le=1000)
    """How fast weights shrink, as in AdamW. SGD takes a hundredth of it."""
    batch_size: int = Field(default=128, ge=2, le=1_000_000)
    """Examples in a training step. AlphaZero takes 256 for a board."""
    reuse: float = Field(default=2.0, gt=0, le=10_000)
    """Examples trained on, for each new one."""
    value_weight: float = Field(default=1.0, ge=0, le=1e6)
    """The weight of the value loss, beside the policy loss."""
    gradient_clip: float = Field(default=5.0, ge=0)
    """The largest norm of a gradient. 0 is no limit."""
    precision: Literal["auto", "float32", "float64", "bfloat16", "float16"] = "auto"
    """Auto, float32, float64, or mixed precision with bfloat16 or float16. Auto is bfloat16 for
    convolutions, where the device has it."""
    epochs: float = Field(default=4.0, gt=0, le=10_000)
    """Passes over --examples, as far as half of --minutes allows."""


PoolName: TypeAlias = Literal["all", "recent", "best", "demonstrations"]


class MuZeroSettings(Section):
    """MuZero: its targets, its loss and its replay. The discount is search.discount."""

    unroll: int = Field(default=5, ge=0, le=100)
    """K: the moves for which the model is unrolled in training. At 0 it learns no dynamics."""
    td_steps: int = Field(default=5, ge=0, le=10_000)
    """n: the real rewards in a value target, before it bootstraps. At 0 it is the search's."""
    bootstrap: Literal["network", "search"] = "network"
    """Where the value after those comes from: the learner's network, or the stored search."""
    updates_per_step: float = Field(default=0.06, gt=0, le=1000)
    """Batches trained on for each step played or reanalysed. It replaces learner.reuse."""
    loss: Literal["cross_entropy", "kl", "squared"] = "kl"
    """For values and rewards. Squared makes each a plain number, with no support."""
    support: int = Field(default=50, ge=1, le=1000)
    """Atoms on each side of 0. They reach a return of about this number squared."""
    reward_weight: float = Field(default=1.0, ge=0, le=1e6)
    """The weight of the reward loss. At 0, an ended episode keeps its last reward as its value."""
    consistency_weight: float = Field(default=0.5, ge=0, le=1e6)
    """The weight of the loss that pulls each imagined latent towards the real one."""
    window_steps: int = Field(default=30_000, ge=1)
    """Steps in the window, which holds the episodes last played or reanalysed. It holds more if
    one iteration brings more."""
    episode_sampling: Literal["uniform", "priority"] = "priority"
    """How an episode is drawn from the window. Its priority is the sum of its positions'."""
    position_sampling: Literal["uniform", "priority"] = "priority"
    """How a position is drawn from that episode."""
    priority_alpha: float = Field(default=0.5, ge=0, le=4)
    """A position's priority is its value's error to this power."""
    priority_beta: float = Field(default=0.5, ge=0, le=1)
    """How fully importance weights undo the bias of drawing unevenly."""

    @property
    def bootstraps_from_network(self) -> bool:
        """Never without a real reward, where a value would be its own target."""
        return self.bootstrap == "network" and self.td_steps > 0


class ReanalyseSettings(Section):
    """Reanalyse: MuZero searches stored episodes again, for fresh targets without new steps."""

    share: float = Field(default=0.75, ge=0, le=1)
    """The share of reanalysed steps among all. 0 is off, and 1 trains offline."""
    mode: Literal["ratio", "chance"] = "ratio"
    """Ratio steers the share of steps to the setting. Chance tosses a coin for each episode."""
    pool_all: int = Field(default=5000, ge=0)
    """Episodes in the pool that keeps a random sample of all. 0 turns a pool off."""
    pool_recent: int = Field(default=0, ge=0)
    """Episodes in the pool of the most recent."""
    pool_best: int = Field(default=0, ge=0)
    """Episodes in the pool of the highest returns."""
    pool_demonstrations: int = Field(default=1000, ge=0)
    """Episodes in the pool of those that a person recorded."""
    remove_from: tuple[PoolName, ...] = ()
    """The pools that give up an episode when it is drawn. The others keep it."""


class MirrorSettings(Section):
    """Mirror descent, for games with hidden information. Its unit is a random game's result."""

    step: float = Field(default=1.2, gt=0, le=1000)
    """How far an iteration moves the logits at first, for each unit of a move's value."""
    magnet: float = Field(default=0.2, ge=0, le=1000)
    """The pull towards uniform play, at first. More is steadier, and settles on looser play."""
    half_life: float = Field(default=15.0, gt=0, le=1e9)
    """The iterations after which the magnet has halved. It goes on falling, and the step faster."""


class Config(Section):
    """The run."""

    minutes: float | None = Field(default=None, gt=0, le=10**7)
    """Wall time for this call, all included. By default 3, unless there is another bound."""
    iterations: int | None = Field(default=None, ge=1, le=10**9)
    """Stop when the run has this many iterations in all."""
    steps: int | None = Field(default=None, ge=1, le=10**15)
    """MuZero: stop when self-play has made this many steps in all. The gate's do not count."""
    algorithm: Literal["alphazero", "muzero", "mmd"] | None = None
    """By default AlphaZero, MuZero for a gym: environment, and mmd for hidden information."""
    collect_only: bool = False
    """Let the champion play and store its games, without any training."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """With one thread and no limit in minutes, the same seed gives the same run."""
    threads: int | None = Field(default=None, ge=1, le=1024)
    """Cores to keep busy. By default all, or one for a small MuZero model on compiled rules."""
    device: str = "auto"
    """Where networks run: auto, cpu, cuda (or cuda:1 and so on) or mps."""
    ray: str | None = None
    """Play on Ray: local starts it here, HOST:PORT joins a cluster, and auto finds this node's."""
    workers: int | None = Field(default=None, ge=1, le=10_000)
    """Ray's actors, of one core each. By default one for each core that it has."""
    search: SearchSettings = SearchSettings()
    network: NetworkSettings = NetworkSettings()
    selfplay: SelfPlaySettings = SelfPlaySettings()
    learner: LearnerSettings = LearnerSettings()
    replay: ReplaySettings = ReplaySettings()
    gate: GateSettings = GateSettings()
    muzero: MuZeroSettings = MuZeroSettings()
    reanalyse: ReanalyseSettings = ReanalyseSettings()
    mmd: MirrorSettings = MirrorSettings()
