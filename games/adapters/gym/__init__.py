"""Gymnasium's environments, as games for one player that can only be played forwards."""

from games.errors import require_extra

require_extra("gym", "A gym: environment", "gymnasium", "PIL")

from games.adapters.gym.loading import environment_names, load

__all__ = ["environment_names", "load"]
