"""LBG training: split the bins, then Lloyd steps."""

import torch
from torch import Tensor

from cbir.models import LBG
from cbir.models.unit_search import UnitSearch
from cbir.training.rule import Rule

SPLIT_OFFSET = 0.02  # of the bin's root-mean-square radius


class Lloyd(Rule[LBG]):
    """Pass 0 finds the mean. The number of bins doubles then, and after every `passes` more."""

    def __init__(self, model: LBG, vectors: Tensor) -> None:
        super().__init__(model, vectors)
        self._search = (0, UnitSearch.exhaustive(self.vectors[:0], 1, model.centre))

    def _size_at(self, pass_number: int) -> int:
        splits = -(-pass_number // self.model.passes)
        return min(2**splits, self.model.size)

    def _assign(self) -> tuple[UnitSearch, Tensor, Tensor]:
        size = self._size_at(int(self.model.passes_done))
        if self._search[0] != size:
            self._search = (size, UnitSearch.exhaustive(self.vectors, size, self.model.centre))
        search = self._search[1]
        units = search.nearest(self.model.bins)[0]
        return search, units, search.distances(self.model.bins, units)

    def accumulate(self) -> Tensor:
        """(bins, dim + 2): each bin's sum about the centre, count and squared error."""
        if not self.model.passes_done:
            self.model.bins[0] = self.model.centre
        search, units, distances = self._assign()
        sums = search.totals(units, self._search[0])
        errors = sums.new_zeros(len(sums)).index_add_(0, units, distances.square())
        return torch.cat([sums, errors[:, None]], dim=1)

    def update(self, totals: Tensor) -> None:
        lbg, done = self.model, int(self.model.passes_done)
        sums, counts, errors = totals[:, :-2], totals[:, -2], totals[:, -1]
        filled = counts > 0
        lbg.bins[: len(totals)][filled] = sums[filled] / counts[filled, None] + lbg.centre
        if done + 1 == lbg.total_passes:
            return
        new = torch.arange(len(totals), self._size_at(done + 1), device=totals.device)
        self._split_into(torch.cat([(~filled).nonzero()[:, 0], new]), counts, errors)

    def _split_into(self, vacant: Tensor, counts: Tensor, errors: Tensor) -> None:
        """Seeds new and empty bins by splitting the bins with the most error, worst first."""
        lbg = self.model
        # A bin is split again, each time for less gain, before a nearly exact one is split at all.
        gains = (errors * (counts > 1))[:, None] / torch.arange(1, 5, device=errors.device) ** 2
        worst = gains.flatten().argsort(descending=True, stable=True)[: len(vacant)] // 4
        generator = torch.Generator().manual_seed(
            lbg.seed * lbg.total_passes + int(lbg.passes_done)
        )
        directions = torch.randn(len(vacant), lbg.dim, generator=generator).to(errors.device)
        radii = (errors[worst] / counts[worst].clamp(min=1) / lbg.dim).sqrt()
        offsets = SPLIT_OFFSET * radii[:, None] * directions
        lbg.bins[vacant] = lbg.bins[worst] + offsets
        lbg.bins.index_add_(0, worst, -offsets)

    def measure(self) -> dict[str, float]:
        return {"quantisation_error/bins": self._assign()[2].mean().item()}
