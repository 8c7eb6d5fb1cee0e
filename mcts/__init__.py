"""Monte Carlo tree search over flat arrays. It sees rules and an evaluator, never a network.

In reading order:

    search       the way in: a `Request` becomes an `Analysis`, many at once
    tree         the arrays of a tree
    simulate     one simulation (select, expand, back up), and the choice that ends a search
    puct         which move to try, by upper confidence bounds
    gumbel       which move to try at the root, by sequential halving
    solver       exact values, proven from the ends of the game
    cache        how a leaf gets its evaluation: from the cache, or in the next batch
    virtual      how a single game fills a batch, with many leaves of its one tree
    compiled     the three expanders, which play a move for the tree: by compiled rules,
    interpreted  by rules in Python,
    latent       and by MuZero's learned model
    selfplay     whole games of compiled rules, played inside the kernel
    unsearched   what answers in a search's place, where that would see secrets
    lockstep     many games that move together, to learn from without a search
    jit          how all this is compiled
"""

import runpy
from pathlib import Path
from typing import TYPE_CHECKING

_package = runpy.run_path(str(Path(__file__).parent.parent / "games" / "package.py"))
_package["require"]("games")

if TYPE_CHECKING:
    from mcts.search import Analysis
    from mcts.settings import SearchSettings
else:
    __getattr__ = _package["lazy"](__name__, {"Analysis": "search", "SearchSettings": "settings"})

__all__ = ["Analysis", "SearchSettings"]
