"""LBG training: split the bins, then Lloyd steps."""

from bisect import bisect_left

import torch
from torch import Tensor

from cbir.models import LBG
from cbir.models.unit_search import NO_UNIT, UnitSearch
from cbir.training.ranks import ALONE, Ranks
from cbir.training.rule import Rule

SPLIT_OFFSET = 0.02  # of the bin's root-mean-square radius
# Stepping past the mean converges sooner and leaves poor minima. Each size ends on a plain step.
OVERSHOOT = 1.9
CELLS_PER_BIN = 16  # the nearest cells, in whose windows a bin is put if there is room


def windows_of(cells: Tensor, cell_count: int, width: int) -> Tensor:
    """(cells, width) lists of bins, from the (ranks, bins) cells that are nearest to each bin.

    Bin `i` began as cell `i`, and comes first in its list so that no list is empty. Then come the
    bins that have the cell as their nearest, then as their second nearest, and so on.
    """
    own, bins = (torch.arange(n, device=cells.device) for n in (cell_count, cells.shape[1]))
    listed = (cells != NO_UNIT) & (cells != bins)
    cells, bins = torch.cat([own, cells[listed]]), torch.cat([own, bins.expand_as(cells)[listed]])
    cells, order = cells.sort(stable=True)
    place = torch.arange(len(cells), device=cells.device) - torch.searchsorted(cells, own)[cells]
    windows = cells.new_full((cell_count, width + 1), NO_UNIT)  # the last takes the overflow
    windows[cells, place.clamp_(max=width)] = bins[order]
    return windows[:, :width]


class Lloyd(Rule[LBG]):
    """The LBG rule: pass 0 finds the mean, and the bins double then and every `passes` more."""

    def _size_at(self, pass_number: int) -> int:
        splits_left = (self.model.total_passes - 1 - pass_number) // self.model.passes
        return -(-self.model.size // 2**splits_left)

    def _width(self, level: int, size: int) -> int:
        """The number of a window's places in use, in proportion to the level's bins so far."""
        return self.model.windows(level).shape[1] * size // self.model.sizes[level]

    def _assign(self, pass_number: int) -> tuple[UnitSearch, Tensor]:
        lbg, size = self.model, self._size_at(pass_number)
        level = bisect_left(lbg.sizes, size)
        search = self.search_for(level, size)
        if level:
            search.compare_with(lbg.windows(level)[:, : self._width(level, size)])
        else:
            search.compare_with(torch.arange(size, device=lbg.bins.device)[None])
        return search, search.nearest(lbg.bins)[0]

    def accumulate(self) -> Tensor:
        """(bins, dim + 2): each bin's sum about the centre, count and sum of squares."""
        done = int(self.model.passes_done)
        search, units = self._assign(done)
        sums = search.totals(units, self._size_at(done))
        squares = sums.new_zeros(len(sums)).index_add_(0, units, search.squares)
        return torch.cat([sums, squares[:, None]], dim=1)

    def update(self, totals: Tensor) -> None:
        lbg, done = self.model, int(self.model.passes_done)
        sums, counts, squares = totals[:, :-2], totals[:, -2], totals[:, -1]
        size, filled = len(totals), counts > 0
        means = sums / counts.clamp(min=1)[:, None]
        steps = filled[:, None] * (OVERSHOOT if done % lbg.passes else 1.0)
        lbg.bins[:size].lerp_(means + lbg.centre, steps)
        if done + 1 == lbg.total_passes:
            return
        next_size = self._size_at(done + 1)
        level = bisect_left(lbg.sizes, next_size)
        if level and size == lbg.sizes[level - 1]:
            lbg.codebooks[level - 1].copy_(lbg.bins[:size])
        new = torch.arange(size, next_size, device=totals.device)
        if len(vacant := torch.cat([(~filled).nonzero()[:, 0], new])):
            self._split_into(vacant, counts, (squares - (means * sums).sum(1)).clamp_(min=0))
            if level:
                self._fill_windows(level, next_size)

    def _fill_windows(self, level: int, size: int) -> None:
        lbg, width = self.model, self._width(level, size)
        cells = lbg.codebooks[level - 1]
        nearest = lbg.search_at(level - 1, lbg.bins[:size]).nearest(cells, CELLS_PER_BIN)
        lbg.windows(level)[:, :width] = windows_of(nearest, len(cells), width)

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
        return _errors(
            self.model, *self._assign(max(0, int(self.model.passes_done) - 1)), self.ranks
        )

    @classmethod
    def final_errors(
        cls, model: LBG, vectors: Tensor, ranks: Ranks = ALONE
    ) -> dict[int, dict[str, float]]:
        search = model.search(vectors)
        return {model.total_passes: _errors(model, search, search.nearest(model.bins)[0], ranks)}


def _errors(lbg: LBG, search: UnitSearch, units: Tensor, ranks: Ranks) -> dict[str, float]:
    error = search.distances(lbg.bins, units).mean()
    return ranks.means({"quantisation_error/bins": error}, search.count)
