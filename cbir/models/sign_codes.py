"""Vectors as the nearest bin of a codebook and one bit an axis, for a first look at millions.

A vector is taken to be its bin's centre plus `size` x `spreads` x the signs of what is left.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.models.lbg import LBG

PLANES = 3  # the bits of each of a query's weights


class SignCodes(nn.Module):
    spreads: Tensor

    def __init__(self, dim: int, bins: int) -> None:
        super().__init__()
        self.codebook = LBG(dim, bins)
        self.register_buffer("spreads", torch.ones(dim))

    def bins_of(self, vectors: Tensor) -> Tensor:
        return self.codebook.search_at(len(self.codebook.sizes) - 1, vectors).nearest(
            self.codebook.bins
        )[0]

    def fit_spreads(self, sample: Tensor) -> None:
        residuals = sample - self.codebook.bins[self.bins_of(sample)]
        self.spreads = residuals.abs().mean(dim=0).clamp(min=1e-9)

    def forward(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(N, dim) -> the (N,) bins, int64 (N, words) signs and (N,) sizes."""
        bins = self.bins_of(vectors)
        residuals = vectors - self.codebook.bins[bins]
        sizes = residuals.abs() @ self.spreads / self.spreads.square().sum()
        return bins, _packed(residuals < 0), sizes

    def queries(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What `estimate_products` needs of (B, dim) vectors: the (B, words, 4) signs and bit
        planes of their weights, the sums of those weights' sizes, and the worth of one level."""
        weights = vectors * self.spreads
        steps = weights.abs().amax(dim=1).clamp(min=1e-30) / (2**PLANES - 1)
        levels = (weights.abs() / steps[:, None]).round().byte()
        planes = [weights < 0, *(levels & 1 << plane for plane in range(PLANES))]
        return torch.stack([*map(_packed, planes)], dim=2), levels.sum(dim=1) * steps, steps


def _packed(bits: Tensor) -> Tensor:
    padded = F.pad(bits, (0, -bits.shape[1] % 64)).numpy(force=True)
    return torch.from_numpy(np.packbits(padded, axis=1).view(np.int64)).to(bits.device)
