"""Turns a descriptor's vectors into directions that are fitted to one collection."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEAST_SHRINKAGE = 0.1
HEADROOM = 1.25  # for photos that lie further out than any in the sample
PAIRED = 512


def principal_axes(sample: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The (D, K) axes of a centred sample's greatest variance, and their (K,) variances.

    These are shrunk towards their mean, and more so for a small sample. Otherwise whitening would
    set a few photos all equally far apart.
    """
    variances, axes = torch.linalg.eigh((sample.T @ sample).double() / len(sample))
    shrinkage = LEAST_SHRINKAGE + sample.shape[1] / len(sample)
    variances = variances.clamp(min=0) + shrinkage * variances.mean()
    return axes[:, -most:].float(), variances[-most:].float()


def lift_for(coordinates: Tensor) -> Tensor:
    return 2 * coordinates.square().mean().sqrt()


def on_sphere(coordinates: Tensor, lift: Tensor) -> Tensor:
    """(..., K) -> (..., K + 1) of unit length. The further axis keeps a short vector's size."""
    lifted = torch.cat([coordinates, lift.expand(*coordinates.shape[:-1], 1)], dim=-1)
    return F.normalize(lifted, dim=-1, eps=1e-30)


def cosine_spread(directions: Tensor) -> Tensor:
    """The standard deviation of the cosine between two different photos, and at least 0.02."""
    some = directions[:PAIRED]
    cosines = (some @ some.T).triu(1)
    pairs = max(1, len(some) * (len(some) - 1) // 2)
    variance = cosines.square().sum() / pairs - (cosines.sum() / pairs).square()
    return variance.clamp(min=0.02**2).sqrt()


class Whitening(nn.Module):
    """(N, dim) -> int8 (N, width), which times `steps` are vectors of unit length."""

    mean: Tensor
    projection: Tensor
    lift: Tensor
    steps: Tensor
    spread: Tensor

    def __init__(self, dim: int, axes: int) -> None:
        super().__init__()
        self.axes = min(dim, axes)
        self.register_buffer("mean", torch.zeros(dim))
        self.register_buffer("projection", torch.zeros(dim, self.axes))
        self.register_buffer("lift", torch.ones(()))
        self.register_buffer("steps", torch.ones(self.axes + 1))
        self.register_buffer("spread", torch.ones(()))

    @classmethod
    def fitted(cls, sample: Tensor, axes: int, power: float) -> "Whitening":
        """Each axis is divided by its variance to the `power`: 0 keeps, and 0.5 evens them."""
        whitening = cls(sample.shape[1], axes).to(sample.device)
        whitening.mean = sample.double().mean(dim=0).float()
        centred = sample.float() - whitening.mean
        if scale := centred.abs().max():
            vectors, variances = principal_axes(centred / scale, axes)
            whitening.projection = vectors * variances**-power / scale
            whitening.lift = lift_for(centred @ whitening.projection)
        directions = on_sphere(centred @ whitening.projection, whitening.lift)
        whitening.steps = (HEADROOM * directions.abs().amax(dim=0)).clamp(0.1, 1) / 127
        whitening.spread = cosine_spread(directions)
        return whitening

    def forward(self, vectors: Tensor) -> Tensor:
        directions = on_sphere((vectors.float() - self.mean) @ self.projection, self.lift)
        return directions.div_(self.steps).round_().clamp_(-127, 127).to(torch.int8)
