"""Games written for alpha-zero-general, in its original dialect or its N-player one."""

from games.adapters.azg.loading import load

__all__ = ["load"]
