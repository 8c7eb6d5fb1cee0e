"""What a user can change about MuZero."""

from typing import Literal, TypeAlias

from pydantic import Field

from games.settings import Section

PoolName: TypeAlias = Literal["all", "recent", "best", "demonstrations"]


class MuZeroSettings(Section):
    """MuZero: its targets, its loss and its replay. The discount is search.discount."""

    unroll: int = Field(default=5, ge=1, le=100)
    """K: the moves for which the model is unrolled in training."""
    td_steps: int = Field(default=5, ge=1, le=10_000)
    """n: the real rewards in a value target, before it bootstraps."""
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
    """Steps in the window, which holds the episodes last played or reanalysed."""
    episode_sampling: Literal["uniform", "priority"] = "priority"
    """How an episode is drawn from the window. Its priority is the sum of its positions'."""
    position_sampling: Literal["uniform", "priority"] = "priority"
    """How a position is drawn from that episode."""
    priority_alpha: float = Field(default=0.5, ge=0, le=4)
    """A position's priority is its value's error to this power."""
    priority_beta: float = Field(default=0.5, ge=0, le=1)
    """How fully importance weights undo the bias of drawing unevenly."""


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
