"""What a user can change about the network."""

from typing import Literal, TypeAlias

from pydantic import Field

from games.settings import Section

Backend: TypeAlias = Literal["auto", "int8", "float32", "torch"]


class NetworkSettings(Section):
    """The network: residual for boards, and an MLP for anything else."""

    width: int | None = Field(default=None, ge=1, le=4096)
    """Channels, or hidden units. By default it follows the game and the time budget."""
    depth: int | None = Field(default=None, ge=0, le=100)
    """Residual blocks. By default it follows the game and the time budget."""
    backend: Backend = "auto"
    """What answers the search: onnxruntime in int8 or float32, or torch. Auto measures."""
