"""What a user can change about the gate."""

from typing import Literal

from pydantic import Field

from games.settings import Section
from mcts.settings import MAX_SIMS

DEFAULT_SIMS = 200
"""Simulations a move for a checkpoint in a match or an analysis."""


class GateSettings(Section):
    """The gate: the match that a candidate must win to become the champion."""

    test: Literal["sequential", "classic", "guard", "none"] = "sequential"
    """Sequential stops once the evidence is clear. Classic wants a share of the decisive games.
    Guard, the default with hidden information, passes all but a clearly weaker candidate."""
    games: int | None = Field(default=None, ge=1, le=10**6)
    """The most games to play. By default half of the iteration's games, from 16 to 128. In an
    environment it is 16, and 64 in the last gate. If classic, it is 40."""
    sims: int | None = Field(default=None, ge=0, le=MAX_SIMS)
    """Simulations a move. AlphaZero takes a quarter of self-play's, and more after rejections.
    MuZero takes all of them, or half where an episode may pass 750 steps."""
    elo: float = Field(default=35.0, gt=0, le=800)
    """Sequential: tell a candidate that is this much stronger from one as much weaker."""
    error_rate: float = Field(default=0.1, gt=0, lt=0.5)
    """Sequential: stop early once a mistake is this unlikely. At the cap, it is likelier."""
    win_share: float = Field(default=0.6, gt=0.5, le=1)
    """Classic: the share of the decisive games that the candidate must win."""
    patience: int | None = Field(default=None, ge=1)
    """End the run after this many rejections in a row."""
    roll_back: bool = False
    """After a rejection, put the champion's weights back into the learner."""
