"""The paper's segment classification search: photos and targets compared cell by cell."""

from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError, require_count, require_number
from cbir.indexing.derived import Tensors
from cbir.indexing.tables import Table
from cbir.models.byte_products import as_signed, unsigned_products
from cbir.regions.classifier import THRESHOLD
from cbir.regions.layout import RASTER, Layout, as_bytes
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos, grid_sums
from cbir.retrieval.semantic.vectors import Treatment

DISTANCES = ("euclidean", "cosine")


@dataclass(frozen=True)
class GridMetric:
    """The mean, over a `side` x `side` grid, of the distances between classification vectors.

    A cell counts by how much of it the target paints, and by the target's confidence there.
    For the cosine, a photo's vector counts as no shorter than the target's or the membership
    threshold, whichever is less. Otherwise a trace of sky in a cell of nothing would be all sky.
    """

    side: int = 5
    distance: str = "euclidean"
    treatment: Treatment = field(default_factory=Treatment)

    def __post_init__(self) -> None:
        require_number("the grid's side", require_count("the grid's side", self.side), 1, RASTER)
        if self.distance not in DISTANCES:
            raise CbirError(f"distance must be {' or '.join(DISTANCES)}, not {self.distance!r}")

    def distances(self, photos: LabelledPhotos, target: Layout) -> Tensor:
        """(N,)."""
        vectors, weights = self._target(target, photos.categories)
        compare = partial(self._compare, vectors, weights)
        return self.table(photos).scan(lambda one: compare(one["grids"], one["squares"]))

    def table(self, photos: LabelledPhotos) -> Table:
        key, size = ("grid", self.side, self.treatment), self.side**2 * (len(photos.categories) + 4)
        return photos.table(key, size, partial(self._segment, photos))

    def _target(self, target: Layout, categories: list[str]) -> tuple[Tensor, Tensor]:
        vectors = F.pad(self.treatment.vectors(target.memberships, categories), (0, 1), value=1)
        weighted = vectors * self.treatment.weights(target.memberships, categories)[:, None]
        (means,) = grid_sums(target.cells[None] + 1, F.pad(weighted, (0, 0, 1, 0)), self.side)
        cover = means[:, -1]
        return as_bytes(means[:, :-1] / cover[:, None].clamp(min=1e-9)), cover / cover.sum()

    def _segment(self, photos: LabelledPhotos, rows: Tensor) -> tuple[Tensor, Tensors]:
        grids = photos.grids(self.side, self.treatment, rows)
        squares = torch.stack([cell.float().square_().sum(dim=0) for cell in grids])
        return rows, {"grids": as_signed(grids), "squares": squares}

    def _compare(self, vectors: Tensor, weights: Tensor, grids: Tensor, squares: Tensor) -> Tensor:
        own, total = vectors.float().square().sum(dim=1), squares.new_zeros(squares.shape[1])
        for cell, weight in enumerate(weights.tolist()):
            if not weight:
                continue
            products = unsigned_products(vectors[cell, None], grids[cell])[0].float()
            if self.distance == "cosine":
                least = own[cell].clamp(max=(255 * THRESHOLD) ** 2)
                lengths = squares[cell].clamp(min=least).mul_(own[cell]).sqrt_().clamp_(min=1)
                total.addcdiv_(products, lengths, value=-weight)
            else:
                gaps = torch.add(squares[cell], products, alpha=-2).add_(own[cell]).sqrt_()
                total.add_(gaps, alpha=weight / 255)
        return total + (self.distance == "cosine")
