"""The paper's segment classification search: photos and targets compared cell by cell."""

from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError, require_count, require_number
from cbir.regions.layout import RASTER, Layout
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos, grid_sums
from cbir.retrieval.semantic.vectors import Treatment

DISTANCES = ("euclidean", "cosine")


@dataclass(frozen=True)
class GridMetric:
    """The mean, over a `side` x `side` grid, of the distances between classification vectors.

    A cell counts by how much of it the target paints, and by the target's confidence there.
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
        key, size = ("grid", self.side, self.treatment), self.side**2 * (len(photos.categories) + 4)
        parts = photos.table(key, size, partial(self._table, photos))
        return torch.cat([self._compare(vectors, weights, *part) for part in parts])

    def _target(self, target: Layout, categories: list[str]) -> tuple[Tensor, Tensor]:
        vectors = F.pad(self.treatment.vectors(target.memberships, categories), (0, 1), value=1)
        weighted = vectors * self.treatment.weights(target.memberships, categories)[:, None]
        (means,) = grid_sums(target.cells[None] + 1, F.pad(weighted, (0, 0, 1, 0)), self.side)
        return means[:, :-1] / means[:, -1:].clamp(min=1e-9), means[:, -1] / means[:, -1].sum()

    def _table(self, photos: LabelledPhotos, rows: range) -> tuple[Tensor, Tensor]:
        grids = photos.grids(self.side, self.treatment, rows)
        return grids, torch.stack([(cell / 255).square().sum(dim=0) for cell in grids])

    def _compare(self, vectors: Tensor, weights: Tensor, grids: Tensor, squares: Tensor) -> Tensor:
        (cells,) = weights.nonzero(as_tuple=True)
        vectors = vectors[cells]
        # A painted cell has one or two categories, so few of the table's rows are read.
        products = squares.new_empty(len(cells), grids.shape[2])
        for product, cell, vector in zip(products, cells.tolist(), vectors / 255, strict=True):
            (categories,) = vector.nonzero(as_tuple=True)
            torch.mv(
                grids[cell].index_select(0, categories).float().T, vector[categories], out=product
            )
        own = vectors.square().sum(dim=1, keepdim=True)
        if self.distance == "cosine":
            return 1 - weights[cells] @ products.div_(
                (squares[cells] * own).sqrt_().clamp_(min=1e-9)
            )
        return (
            weights[cells] @ products.mul_(-2).add_(squares[cells]).add_(own).clamp_(min=0).sqrt_()
        )
