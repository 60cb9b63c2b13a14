"""A collection's labelled regions, laid out so that a query reads only what it needs."""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary, proxy

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.taught import TaughtCategory, taught_categories
from cbir.regions.layout import (
    CELLS,
    GEOMETRY,
    MEMBERSHIPS,
    RASTER,
    RELATIONS,
    CategoryRelations,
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

    @classmethod
    def with_taught(cls, collection: Collection) -> "LabelledPhotos":
        """From now on, `of` also has the categories that the index has been taught so far.

        Experiments never call this, so what a person teaches does not change their results.
        """
        taught = [one for one in taught_categories(collection) if one.fits(collection)]
        cls._of[collection] = cls(proxy(collection), taught)
        return cls._of[collection]

    def __init__(self, collection: Collection, taught: Sequence[TaughtCategory] = ()) -> None:
        if MEMBERSHIPS not in collection.stages:
            raise CbirError(
                "this index has no labelled regions; `cbir index DIR --descriptors full` adds "
                "them, and so does `--weights classic`, which needs no download"
            )
        self.collection, self.taught = collection, taught
        self.built_in: list[str] = collection.settings(MEMBERSHIPS)["categories"]
        self.categories = self.built_in + [category.name for category in taught]
        self._tables: dict[Hashable, Any] = {}

    def heeding(self, painted: Container[str], treatment: Treatment) -> Treatment:
        """A taught category counts only where it is painted, so it changes no other search."""
        unpainted = [category.name for category in self.taught if category.name not in painted]
        return replace(treatment, ignore=(*treatment.ignore, *unpainted))

    def layout(self, row: int) -> Layout:
        (memberships,) = self.collection.entries(MEMBERSHIPS, [row])
        taught = [category.score_rows(self.collection, [row]) for category in self.taught]
        return self._layout(
            self.collection.take(CELLS, torch.tensor([row]))[0], memberships, taught
        )

    def layout_from(self, outputs: Mapping[str, Any]) -> Layout:
        """From the outputs of the stages for a photo that is not in the index."""
        taught = [
            category.score({stage: [torch.as_tensor(outputs[stage])] for stage in category.inputs})
            for category in self.taught
        ]
        cells, memberships = (torch.as_tensor(outputs[stage]) for stage in (CELLS, MEMBERSHIPS))
        return self._layout(cells, memberships, taught)

    def _layout(self, cells: Tensor, memberships: Tensor, taught: list[Tensor]) -> Layout:
        memberships = torch.column_stack([memberships.cpu(), *taught])
        device = self.collection.device
        return Layout(cells.long().to(device), memberships.to(device) / 255)

    def table(self, key: Hashable, make: Callable[[], Table]) -> Table:
        """Keeps the few tables that were used last."""
        table = self._tables.pop(key) if key in self._tables else make()
        self._tables = dict(list(self._tables.items())[1 - TABLES_KEPT :]) | {key: table}
        return table

    @cached_property
    def memberships(self) -> tuple[Tensor, Tensor]:
        """uint8 (all regions, C), photo after photo, and the number that each photo has."""
        memberships, counts = self.collection.joined(MEMBERSHIPS)
        taught = [category.memberships(self.collection, counts) for category in self.taught]
        return torch.column_stack([memberships, *taught]) if taught else memberships, counts

    @cached_property
    def geometry(self) -> Tensor:
        return self.collection.joined(GEOMETRY)[0]

    def relation(self, kind: int, first: str, second: str) -> Tensor:
        """(N,) in 0..1: how much `first` touches `second` (kind 0), or is above it (kind 1)."""
        a, b = self.categories.index(first), self.categories.index(second)
        if max(a, b) < len(self.built_in):
            return self.collection.vectors(RELATIONS)[:, kind, a, b] / 255
        pair = min(a, b), max(a, b)
        table = self.table(("relations", pair), lambda: self._relations(list(pair)))
        return table[:, kind, int(a > b), int(a < b)] / 255

    def _relations(self, columns: list[int]) -> Tensor:
        """As the stage would have stored them for these categories alone."""
        parts = [
            CategoryRelations()(cells, list(rows[:, columns].split(counts.tolist())))
            for _, cells, rows, counts in self._chunks(range(len(self.collection)))
        ]
        return torch.cat(parts)

    def _chunks(self, rows: range) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
        """A few photos at a time: their place in `rows`, cells, memberships and region counts."""
        memberships, counts = self.memberships
        bounds = F.pad(counts.cumsum(0), (1, 0))
        for at in range(0, len(rows), PHOTOS_PER_CHUNK):
            part = rows[at : at + PHOTOS_PER_CHUNK]
            cells = self.collection.take(CELLS, torch.arange(part.start, part.stop))
            regions = memberships[bounds[part.start] : bounds[part.stop]]
            yield slice(at, at + len(part)), cells, regions, counts[part.start : part.stop]

    def grids(self, side: int, treatment: Treatment, photos: slice) -> Tensor:
        """(side^2, C, photos): the mean classification vector in each cell."""
        rows, device = range(len(self.collection))[photos], self.collection.device
        grids = torch.empty(side * side, len(self.categories), len(rows), device=device)
        for place, cells, memberships, counts in self._chunks(rows):
            shares = memberships / 255
            weights = treatment.weights(shares, self.categories)[:, None]
            weighted = F.pad(treatment.vectors(shares, self.categories), (0, 1), value=1) * weights
            means = grid_sums(cells + (counts.cumsum(0) - counts)[:, None, None], weighted, side)
            grids[..., place] = (means[..., :-1] / means[..., -1:]).permute(1, 2, 0)
        return grids
