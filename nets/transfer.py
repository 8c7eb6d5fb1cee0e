"""Carrying what a network has learned into a larger one, or to a variant of its game."""

from collections.abc import Mapping

import torch
from torch import Tensor

from nets.alphazero import AlphaZeroNetwork, PooledResNet, Residual, zero_init
from nets.network import Network


def can_grow(small: Network, large: Network) -> bool:
    """Whether they are built-in networks of one kind, and the second is no smaller."""
    first, second = small.architecture, large.architecture
    is_built_in = isinstance(small, AlphaZeroNetwork) and not (first.custom or second.custom)
    is_no_smaller = first.width <= second.width and first.depth <= second.depth
    return is_built_in and type(small.body) is type(large.body) and is_no_smaller


@torch.no_grad()
def grow(small: Network, large: Network) -> None:
    """Make an untrained `large` give the same answers as `small` (Net2Net: Chen et al., 2016).

    New channels keep their random weights, so that they differ, but the old ones do not listen to
    them yet. A new block adds nothing to the residual stream until it has been trained.
    """
    blocks = [each for each in large.modules() if isinstance(each, Residual)]
    for block in blocks[small.architecture.depth :]:
        zero_init(list(block.second.modules())[-1])
    weights = large.state_dict()
    for name, old in small.state_dict().items():
        if old.ndim > 1:
            weights[name][: len(old)] = 0
        weights[name][tuple(map(slice, old.shape))] = old


@torch.no_grad()
def carry_over(weights: Mapping[str, Tensor], network: Network) -> list[str]:
    """Load the layers that still fit, and return the names of those that do not.

    Convolutions fit a board of any size, but a layer that reads or names each cell does not.
    """
    own = network.state_dict()
    if isinstance(network, AlphaZeroNetwork) and not network.scored:
        del own["value_scale"]  # which follows from the game's range of results
    misfits = [
        name.rpartition(".")[0]
        for name in own
        if name not in weights or weights[name].shape != own[name].shape
    ]
    for name in own:
        if name.rpartition(".")[0] not in misfits:
            own[name].copy_(weights[name])
    if isinstance(network.body, PooledResNet) and "body.from_placed" in misfits:
        zero_init(network.body.from_placed)  # or its noise would drown what the means still say
    return [name.removeprefix("body.") for name in dict.fromkeys(misfits)]
