"""Values and rewards of any size, as a network's outputs and back."""

import torch
from torch import Tensor, nn

EPSILON = 0.001


def squash(x: Tensor) -> Tensor:
    """MuZero's h: a square root, with a small slope that keeps its inverse tame."""
    return x.sign() * ((x.abs() + 1).sqrt() - 1) + EPSILON * x


def unsquash(y: Tensor) -> Tensor:
    """The inverse, in a form that does not subtract nearly equal numbers."""
    size = y.abs() + (1 + EPSILON)
    root = 2 * size / (1 + (1 + 4 * EPSILON * size).sqrt())
    return y.sign() * (root * root - 1)


class Support(nn.Module):
    """Logits over the whole numbers from -reach to reach, or with no reach, one plain number."""

    atoms: Tensor

    def __init__(self, reach: int) -> None:
        super().__init__()
        self.reach, self.size = reach, 2 * reach + 1
        self.register_buffer("atoms", torch.arange(-reach, reach + 1.0), persistent=False)

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The places of the two atoms round h(x), and their weights: both (..., 2)."""
        y = squash(x).clamp(-self.reach, self.reach)
        low = y.floor().clamp(max=self.reach - 1)
        places = torch.stack([low, low + 1], -1).long() + self.reach
        return places, torch.stack([1 - (y - low), y - low], -1)

    def decode(self, outputs: Tensor) -> Tensor:
        """(..., atoms) to (...)."""
        outputs = outputs.to(self.atoms.dtype)
        return unsquash((outputs.softmax(-1) * self.atoms if self.reach else outputs).sum(-1))

    def loss(self, outputs: Tensor, x: Tensor, kl: bool = False) -> Tensor:
        """Cross-entropy, KL divergence or the squared error, for each of `x`."""
        outputs = outputs.to(self.atoms.dtype)
        if not self.reach:
            return (outputs.squeeze(-1) - squash(x)).square()
        places, wanted = self.encode(x)
        cross_entropy = -(wanted * outputs.log_softmax(-1).gather(-1, places)).sum(-1)
        return cross_entropy + wanted.xlogy(wanted).sum(-1) if kl else cross_entropy
