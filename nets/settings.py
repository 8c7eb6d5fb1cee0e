"""What a user can change about the network."""

from typing import Literal, TypeAlias

from pydantic import Field

from games.settings import Section

Backend: TypeAlias = Literal["auto", "int8", "float32", "torch"]
Family: TypeAlias = Literal["pooled", "mlp", "lstm", "transformer", "resnet", "resnet_lstm"]


class NetworkSettings(Section):
    """The network: residual for boards, and an MLP for anything else."""

    width: int | None = Field(default=None, ge=1, le=4096)
    """Channels, or hidden units. By default it follows the game and the time budget."""
    depth: int | None = Field(default=None, ge=0, le=100)
    """Residual blocks, or MuZero's layers. By default it follows the game and the time budget."""
    family: Family | None = None
    """AlphaZero's boards are pooled or, in older runs, resnet. MuZero takes all but pooled: by
    default resnet for pictures and larger boards, else mlp."""
    latent: int | None = Field(default=None, ge=2, le=4096)
    """MuZero: the numbers in a latent, or in a resnet its channels."""
    backend: Backend = "auto"
    """What answers the search: int8 (on a GPU, float16), float32 or plain torch. Auto measures."""
