"""A collection's labelled regions, laid out so that a query reads only what it needs."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary, proxy

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.regions.layout import (
    CELLS,
    GEOMETRY,
    MEMBERSHIPS,
    RASTER,
    RELATIONS,
    Layout,
    nearest_positions,
)
from cbir.retrieval.semantic.vectors import Treatment

PHOTOS_PER_CHUNK = 512
TABLES_KEPT = 4

Table = TypeVar("Table")


def grid_sums(cells: Tensor, rows: Tensor, side: int) -> Tensor:
    """(B, side^2, K): over each grid cell, the mean of the (R, K) `rows` that `cells` index."""
    along = nearest_positions(RASTER, side, cells.device)
    grid_cell = (along[:, None] * side + along).flatten()
    sizes = grid_cell.bincount()
    photos = torch.arange(len(cells), device=cells.device)[:, None] * RASTER**2
    starts = (photos + sizes.cumsum(0) - sizes).flatten()
    ordered = cells.flatten(1)[:, grid_cell.argsort(stable=True)].flatten()
    return F.embedding_bag(ordered, rows, starts, mode="mean").view(len(cells), side * side, -1)


class LabelledPhotos:
    _of: ClassVar["WeakKeyDictionary[Collection, LabelledPhotos]"] = WeakKeyDictionary()

    @classmethod
    def of(cls, collection: Collection) -> "LabelledPhotos":
        if collection not in cls._of:
            cls._of[collection] = cls(proxy(collection))
        return cls._of[collection]

    def __init__(self, collection: Collection) -> None:
        if MEMBERSHIPS not in collection.stages:
            raise CbirError(
                "this index has no labelled regions; `cbir index DIR --descriptors full` adds "
                "them, and so does `--weights classic`, which needs no download"
            )
        self.collection = collection
        self.categories: list[str] = collection.settings(MEMBERSHIPS)["categories"]
        self._tables: dict[Hashable, Any] = {}

    def layout(self, row: int) -> Layout:
        (memberships,) = self.collection.entries(MEMBERSHIPS, [row])
        cells = self.collection.vectors(CELLS)[row].long()
        return Layout(cells, memberships.to(cells.device) / 255)

    def table(self, key: Hashable, make: Callable[[], Table]) -> Table:
        """Keeps the few tables that were used last."""
        table = self._tables.pop(key) if key in self._tables else make()
        self._tables = dict(list(self._tables.items())[1 - TABLES_KEPT :]) | {key: table}
        return table

    @cached_property
    def memberships(self) -> tuple[Tensor, Tensor]:
        """uint8 (all regions, C), photo after photo, and the number that each photo has."""
        return self.collection.joined(MEMBERSHIPS)

    @cached_property
    def geometry(self) -> Tensor:
        return self.collection.joined(GEOMETRY)[0]

    @cached_property
    def relations(self) -> Tensor:
        """uint8 (N, 2, C, C)."""
        return self.collection.vectors(RELATIONS)

    def grids(self, side: int, treatment: Treatment, photos: slice) -> Tensor:
        """(side^2, C, photos): the mean classification vector in each cell."""
        memberships, counts = self.memberships
        ends, grids = counts.cumsum(0), []
        rows = range(len(counts))[photos]
        for first in range(rows.start, rows.stop, PHOTOS_PER_CHUNK):
            chunk = slice(first, min(first + PHOTOS_PER_CHUNK, rows.stop))
            starts = ends[chunk] - counts[chunk]
            shares = memberships[starts[0] : ends[chunk][-1]] / 255
            weights = treatment.weights(shares, self.categories)[:, None]
            weighted = F.pad(treatment.vectors(shares, self.categories), (0, 1), value=1) * weights
            cells = self.collection.vectors(CELLS)[chunk] + (starts - starts[0])[:, None, None]
            means = grid_sums(cells, weighted, side)
            grids.append((means[..., :-1] / means[..., -1:]).permute(1, 2, 0))
        return torch.cat(grids, dim=2)
