"""Sums of planes over the regions of a batch of photos."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import torch
from torch import Tensor

from cbir.regions.planes import look_up

# Neighbouring pixels add to different copies of a sum, so that none waits for the one before.
LANES = 4


@dataclass(frozen=True)
class Tally:
    """The sum that each pixel adds to. The last axis of a result has each photo's regions in turn.

    Sums are float64, so that the order in which a GPU adds does not show in a float16 property.
    """

    slots: Tensor  # int32 (B, H, W)
    shape: tuple[int, ...]

    @classmethod
    def of(cls, labels: Tensor, counts: Sequence[int]) -> Self:
        """The tally of ids (B, H, W), given the number of regions in each photo."""
        firsts = torch.tensor([0, *accumulate(counts[:-1])], device=labels.device)
        lanes = torch.arange(labels.shape[2], device=labels.device) % LANES
        offsets = (firsts[:, None, None] + lanes * sum(counts)).int()
        return cls(labels.int().add_(offsets), (sum(counts),))

    def by(self, kinds: Tensor, count: int) -> "Tally":
        """The tally with a new first axis, which separates pixels by `kinds` below `count`."""
        return Tally(self.slots.add(kinds.int(), alpha=self._size), (count, *self.shape))

    def counts(self) -> Tensor:
        return self._joined(self.slots.flatten().bincount(minlength=self._size)).double()

    def sums(self, *planes: Tensor) -> Tensor:
        """The sums of the planes (B, H, W) over each region, a row for each plane."""
        slots = self.slots.long().flatten()
        zeros = slots.new_zeros(self._size, dtype=torch.float64)
        sums = [zeros.scatter_add(0, slots, plane.double().flatten()) for plane in planes]
        return self._joined(torch.stack(sums))

    def spread(self, values: Tensor) -> Tensor:
        """(B, H, W), with each pixel's entry of `values`, which has the tally's shape."""
        return look_up(values.tile(LANES), self.slots)

    @property
    def _size(self) -> int:
        return LANES * math.prod(self.shape)

    def _joined(self, sums: Tensor) -> Tensor:
        return sums.unflatten(-1, (*self.shape[:-1], LANES, -1)).sum(-2)
