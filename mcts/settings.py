"""What a user can change about the search."""

from typing import Literal

from pydantic import Field

from games.settings import Section

MAX_SIMS = 1_000_000
SELF_PLAY_ONLY = {"rule", "noise", "noise_concentration", "forced_playouts"}


class SearchSettings(Section):
    """The tree search."""

    sims: int = Field(default=32, ge=0, le=MAX_SIMS)
    """Simulations for each move of self-play. AlphaZero takes 20, or fewer for slow rules."""
    rule: Literal["gumbel", "puct"] = "gumbel"
    """How self-play spends them at the root. Gumbel needs far fewer."""
    match_rule: Literal["gumbel", "puct"] = "puct"
    """How matches and analysis spend simulations at the root. They add no noise."""
    exploration: float = Field(default=1.5, ge=0, le=1e6)
    """PUCT's constant: how much the prior counts against the values. AlphaZero takes 0.7."""
    exploration_base: float = Field(default=19652.0, gt=0, le=1e12)
    """MuZero: that constant grows by ln(1 + (visits + 1) / this)."""
    first_play_urgency: float = Field(default=0.2, ge=0, le=1e6)
    """PUCT: how far below its position's value an untried move starts. AlphaZero takes 0.1."""
    prior_temperature: float = Field(default=1.0, ge=0.1, le=100)
    """PUCT, in matches: above 1, less likely moves are tried more. AlphaZero takes 1.5."""
    lower_bound: float = Field(default=0.0, ge=0, le=1e6)
    """PUCT: play the move with the highest value - this / sqrt(visits). At 0, play the most
    visited. AlphaZero takes 0.5."""
    noise: float = Field(default=0.25, ge=0, le=1)
    """PUCT: the share of Dirichlet noise in the root's prior during self-play."""
    noise_concentration: float = Field(default=10.0, gt=0, le=1e6)
    """PUCT: the noise's alpha, times the number of legal moves."""
    forced_playouts: bool = False
    """PUCT: insist on trying noised moves, then prune those visits from the target."""
    gumbel_moves: int = Field(default=16, ge=1, le=10**6)
    """Gumbel: how many moves are tried at the root. AlphaZero takes half of the simulations, from
    2 to 16."""
    gumbel_scale: float = Field(default=1.0, gt=0, le=1e6)
    """Gumbel: the weight of the values against the prior. AlphaZero takes less in a short game."""
    children: int = Field(default=0, ge=0, le=10**6)
    """MuZero: below the root, try only so many moves, drawn by their priors. 0 is all."""
    solver: bool = True
    """Prove wins, draws and losses, and play by the proofs."""
    lookahead: bool = True
    """Solver: try each move of a new position for a win, before asking the network. AlphaZero
    does so where random games show sudden wins."""
    discount: float = Field(default=1.0, gt=0, le=1)
    """What a reward is worth for each move that it lies ahead."""
    cache_mb: int = Field(default=16, ge=0, le=65536)
    """Memory for each thread's cache of the network's answers."""
