"""Region maps as runs along their rows, of which there are some twenty times fewer than pixels."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.regions.tally import Tally


class Runs:
    """The runs of ids (B, H, W) in raster order: float64 `row`, `left` and `length`, (N,) each."""

    def __init__(self, labels: Tensor, tally: Tally) -> None:
        self.size = height, width = labels.shape[1:]
        changes = F.pad(labels.diff(dim=2), (1, 0), value=1).flatten()
        starts = changes.nonzero()[:, 0]
        self._offsets = F.pad(starts, (0, 1), value=len(changes))
        self.length = self._offsets.diff().double()
        self.row, self.left = (starts // width % height).double(), (starts % width).double()
        self._count = tally.shape[-1]
        self._regions = (tally.slots.take(starts) % self._count).long()

    def along(self, plane: Tensor) -> Tensor:
        """(B, H, W) -> (N,): the sum along each run."""
        values = plane.double().flatten()
        return torch.segment_reduce(values, "sum", offsets=self._offsets, unsafe=True)

    def by_region(self, values: Iterable[Tensor]) -> Tensor:
        """K times (N,) -> (K, R): the sums over each region's runs."""
        rows = torch.stack(list(values))
        sums = rows.new_zeros(len(rows), self._count)
        return sums.scatter_add_(1, self._regions.expand_as(rows), rows)

    def greatest(self, values: Tensor) -> Tensor:
        """Positive (N,) -> (R,): the greatest among each region's runs."""
        return values.new_zeros(self._count).scatter_reduce_(0, self._regions, values, "amax")
