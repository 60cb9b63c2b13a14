"""The batch SOM rule, applied to a TS-SOM's levels from the top down."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.models import TSSOM
from cbir.models.unit_search import NO_UNIT, UnitSearch
from cbir.training.ranks import ALONE, Ranks
from cbir.training.rule import Rule

# A level that starts from its parent is already ordered, so sigma need only narrow by this
# much for each time that its side holds the parent's.
NARROWING_PER_STEP = 0.75
AXIS_ITERATIONS = 30
FLOATS_SMOOTHED_AT_ONCE = 1 << 20


def default_final_sigma(vectors_per_unit: float) -> float:
    """The neighbourhood's last sigma, in units: wider on a crowded map, to keep it ordered."""
    return min(0.5 + 0.12 * math.log2(max(vectors_per_unit, 1)), 0.95)


def smooth(totals: Tensor, side: int, sigma: float) -> Tensor:
    """Filters (side^2, C) values over the map with a separable Gaussian cut at three sigmas."""
    radius, channels = min(math.ceil(3 * sigma), side - 1), totals.shape[1]
    offsets = torch.arange(-radius, radius + 1, device=totals.device)
    kernel = torch.exp(-0.5 * (offsets / sigma) ** 2).repeat(channels, 1, 1, 1)  # (C, 1, 1, taps)
    grid = totals.contiguous().view(1, side, side, channels).permute(0, 3, 1, 2)
    grid = F.conv2d(grid, kernel, padding=(0, radius), groups=channels)
    grid = F.conv2d(grid, kernel.mT, padding=(radius, 0), groups=channels)
    return grid.permute(0, 2, 3, 1).reshape(side * side, channels)


def interpolate(parent: Tensor, parent_side: int, side: int) -> Tensor:
    grid = parent.view(1, parent_side, parent_side, -1).permute(0, 3, 1, 2)
    grid = F.interpolate(grid, size=(side, side), mode="bilinear")
    return grid.permute(0, 2, 3, 1).reshape(side * side, -1)


def principal_plane(search: UnitSearch, side: int, ranks: Ranks) -> Tensor:
    """A regular grid, one standard deviation each way along the two leading principal axes."""
    rows = search.tiles.flatten(0, 1)
    products = ranks.sum(rows.T @ rows)
    covariance = products[:-1, :-1] / products[-1, -1]
    # Orthogonal iteration, because `eigh` fails to converge on some small, regular collections.
    axes = torch.randn(search.dim, 2, generator=torch.Generator().manual_seed(0)).to(rows.device)
    for _ in range(AXIS_ITERATIONS):
        axes, variances = torch.linalg.qr(covariance @ axes)
    spreads = (axes * variances.diagonal().abs().sqrt()).T  # one row only if dim is 1
    steps = torch.linspace(-1, 1, side, device=rows.device)
    plane = steps[:, None, None] * spreads[0] + steps[None, :, None] * spreads[1:].sum(dim=0)
    return plane.flatten(0, 1) + search.centre


def topographic_error(best: Tensor, second: Tensor, side: int) -> Tensor:
    """The share of vectors whose two best units do not touch, at a side or a corner."""
    apart = torch.maximum(
        (best // side - second // side).abs(), (best % side - second % side).abs()
    )
    return ((apart > 1) & (second != NO_UNIT)).float().mean()


class BatchSOM(Rule[TSSOM]):
    """Moves each unit to the neighbourhood-weighted mean of the vectors, a level at a time."""

    def _search_of(self, level: int) -> UnitSearch:
        return self.search_for(level, len(self.model.codebooks[level]))

    @property
    def level(self) -> int:
        return int(self.model.passes_done) // self.model.passes

    def accumulate(self) -> Tensor:
        som = self.model
        search, codebook = self._search_of(self.level), som.codebooks[self.level]
        if not som.passes_done % som.passes:
            codebook.copy_(self._start(search))
        return search.totals(search.nearest(codebook)[0], len(codebook))

    def _start(self, search: UnitSearch) -> Tensor:
        levels, level = self.model.levels, self.level
        if not level:
            return principal_plane(search, levels[0], self.ranks)
        return interpolate(self.model.codebooks[level - 1], levels[level - 1], levels[level])

    def _sigma(self) -> float:
        som, level = self.model, self.level
        parent_side = som.levels[level - 1] if level else 1
        last = som.final_sigma or default_final_sigma(self.count / len(som.codebook))
        first = last * max(NARROWING_PER_STEP * som.levels[level] / parent_side, 1)
        progress = (int(som.passes_done) % som.passes + 1) / som.passes
        return first * (last / first) ** progress

    def update(self, totals: Tensor) -> None:
        som = self.model
        side, codebook, sigma = som.levels[self.level], som.codebooks[self.level], self._sigma()
        weights = smooth(totals[:, -1:], side, sigma)
        unreached = (weights[:, 0] < 1e-20).nonzero()[:, 0]
        kept = codebook[unreached]
        step = max(16, FLOATS_SMOOTHED_AT_ONCE // len(codebook))
        for first in range(0, som.dim, step):
            part = slice(first, min(first + step, som.dim))
            sums = smooth(totals[:, part], side, sigma)
            torch.addcdiv(som.centre[part], sums, weights, out=codebook[:, part])
        codebook[unreached] = kept

    def measure(self) -> dict[str, float]:
        level = max(0, int(self.model.passes_done) - 1) // self.model.passes
        return _errors(self.model, level, self._search_of(level), self.ranks)

    @classmethod
    def final_errors(
        cls, model: TSSOM, vectors: Tensor, ranks: Ranks = ALONE
    ) -> dict[int, dict[str, float]]:
        searches = model.searches(vectors)
        return {
            (level + 1) * model.passes: _errors(model, level, next(searches), ranks)
            for level in range(len(model.levels))
        }


def _errors(som: TSSOM, level: int, search: UnitSearch, ranks: Ranks) -> dict[str, float]:
    side, codebook = som.levels[level], som.codebooks[level]
    best, second = search.nearest(codebook, ranks=2)
    errors = {
        f"quantisation_error/{side}x{side}": search.distances(codebook, best).mean(),
        f"topographic_error/{side}x{side}": topographic_error(best, second, side),
    }
    return ranks.means(errors, search.count)
