"""A collection's labelled regions, laid out so that a query reads only what it needs."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar
from weakref import proxy

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.categories.taught import TaughtCategory, taught_categories
from cbir.errors import CbirError
from cbir.indexing import derived
from cbir.indexing.collection import Collection
from cbir.regions.layout import (
    CELLS,
    GEOMETRY,
    MEMBERSHIPS,
    RASTER,
    RELATIONS,
    CategoryRelations,
    Layout,
    as_bytes,
    nearest_positions,
)
from cbir.regions.parts import PART_CODES
from cbir.retrieval.semantic.vectors import Treatment

PHOTOS_PER_CHUNK, PHOTOS_PER_READ = 512, 1 << 17
BYTES_PER_PART = 64 << 20

Part = TypeVar("Part")


def grid_sums(cells: Tensor, rows: Tensor, side: int) -> Tensor:
    """(B, side^2, K): over each grid cell, the mean of the (R, K) `rows` that `cells` index."""
    along = nearest_positions(RASTER, side, cells.device)
    grid_cell = (along[:, None] * side + along).flatten()
    sizes = grid_cell.bincount()
    photos = torch.arange(len(cells), device=cells.device)[:, None] * RASTER**2
    starts = (photos + sizes.cumsum(0) - sizes).flatten()
    order = grid_cell.argsort(stable=True).expand(len(cells), -1)
    ordered = cells.flatten(1).gather(1, order).flatten()
    return F.embedding_bag(ordered, rows, starts, mode="mean").view(len(cells), side * side, -1)


class LabelledPhotos:
    @classmethod
    def of(cls, collection: Collection) -> "LabelledPhotos":
        # With a proxy, a collection that is let go frees its memory at once.
        return collection.derived.kept("labelled", lambda: cls(proxy(collection)))

    @classmethod
    def unless_things_suffice(cls, collection: Collection) -> "LabelledPhotos | None":
        """An index with parts and no regions still has sentences and sketches, of things alone."""
        no_regions = MEMBERSHIPS not in collection.stages and PART_CODES in collection.stages
        return None if no_regions else cls.of(collection)

    @classmethod
    def with_taught(cls, collection: Collection) -> "LabelledPhotos":
        """From now on, `of` also has the categories that the index has been taught so far.

        Experiments never call this, so what a person teaches does not change their results.
        """
        taught = [one for one in taught_categories(collection) if one.fits(collection)]
        return collection.derived.replace("labelled", cls(proxy(collection), taught))

    def __init__(self, collection: Collection, taught: Sequence[TaughtCategory] = ()) -> None:
        if MEMBERSHIPS not in collection.stages:
            raise CbirError(
                "this index has no labelled regions; `cbir index DIR --descriptors best` adds "
                "them, and so does `--weights classic`, which needs no download"
            )
        self.collection, self.taught = collection, taught
        self.built_in: list[str] = collection.settings(MEMBERSHIPS)["categories"]
        self.categories = self.built_in + [category.name for category in taught]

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
        if CELLS not in outputs:
            raise CbirError("a vector has no regions to compare; give the picture itself")
        taught = [
            category.score(lambda stage: [torch.as_tensor(outputs[stage])])
            for category in self.taught
        ]
        cells, memberships = (torch.as_tensor(outputs[stage]) for stage in (CELLS, MEMBERSHIPS))
        return self._layout(cells, memberships, taught)

    def _layout(self, cells: Tensor, memberships: Tensor, taught: list[Tensor]) -> Layout:
        memberships = torch.column_stack([memberships.cpu(), *taught])
        device = self.collection.device
        return Layout(cells.long().to(device), memberships.to(device) / 255)

    def table(
        self, key: Hashable, bytes_a_photo: int, make: Callable[[range], Part]
    ) -> Iterable[Part]:
        """What `make` gives for one run of rows after another.

        The tables that were used last are kept. One too large for that is made anew each time.
        """
        rows = range(len(self.collection))
        size = bytes_a_photo * len(rows)
        parts = map(make, _runs(rows, max(1, BYTES_PER_PART // bytes_a_photo)))
        if size > derived.BYTES_KEPT:
            return parts
        taught = tuple(category.key for category in self.taught)
        return self.collection.derived.kept((key, taught), lambda: list(parts), size)

    @cached_property
    def memberships(self) -> tuple[Tensor, Tensor]:
        """uint8 (all regions, C), photo after photo, and the number that each photo has."""
        memberships, counts = self.collection.joined(MEMBERSHIPS)
        taught = [category.memberships(self.collection, counts) for category in self.taught]
        return torch.column_stack([memberships, *taught]) if taught else memberships, counts

    @cached_property
    def _bounds(self) -> Tensor:
        return F.pad(self.memberships[1].cumsum(0), (1, 0))

    @cached_property
    def _geometry(self) -> Tensor:
        return self.collection.joined(GEOMETRY)[0]

    def regions(self, rows: range) -> tuple[Tensor, Tensor]:
        """`memberships` for a run of photos."""
        memberships, counts = self.memberships
        return memberships[self._regions_of(rows)], counts[rows.start : rows.stop]

    def geometry(self, rows: range) -> Tensor:
        return self._geometry[self._regions_of(rows)]

    def _regions_of(self, rows: range) -> slice:
        return slice(self._bounds[rows.start], self._bounds[rows.stop])

    def _cells(self, rows: range) -> Iterator[tuple[range, Tensor]]:
        """In short runs, for the cache. Rows lie all over the files, so reads are long."""
        for run in _runs(rows, PHOTOS_PER_READ):
            taken = self.collection.take(CELLS, torch.arange(run.start, run.stop))
            yield from zip(_runs(run, PHOTOS_PER_CHUNK), taken.split(PHOTOS_PER_CHUNK), strict=True)

    def relation(self, kind: int, first: str, second: str) -> Tensor:
        """(N,) in 0..1: how much `first` touches `second` (kind 0), or is above it (kind 1)."""
        a, b = self.categories.index(first), self.categories.index(second)
        pair = sorted([a, b])
        parts = self.table(("relations", *pair), 8, lambda rows: self._relations(rows, pair))
        return torch.cat([part[:, kind, int(a > b), int(a < b)] for part in parts]) / 255

    def _relations(self, rows: range, pair: list[int]) -> Tensor:
        """As the stage would have stored them for these two categories alone."""
        if max(pair) < len(self.built_in):
            stored = self.collection.scan(RELATIONS, lambda block: block[:, :, pair][..., pair])
            return stored[rows.start : rows.stop]
        parts = []
        for chunk, cells in self._cells(rows):
            memberships, counts = self.regions(chunk)
            by_photo = list(memberships[:, pair].split(counts.tolist()))
            parts.append(CategoryRelations()(cells, by_photo))
        return torch.cat(parts)

    def grids(self, side: int, treatment: Treatment, rows: range) -> Tensor:
        """uint8 (side^2, C, photos): the mean classification vector in each cell."""
        parts = []
        for chunk, cells in self._cells(rows):
            memberships, counts = self.regions(chunk)
            shares = memberships / 255
            weights = treatment.weights(shares, self.categories)[:, None]
            weighted = F.pad(treatment.vectors(shares, self.categories), (0, 1), value=1) * weights
            means = grid_sums(cells + (counts.cumsum(0) - counts)[:, None, None], weighted, side)
            parts.append(as_bytes(means[..., :-1] / means[..., -1:]).permute(1, 2, 0).contiguous())
        return torch.cat(parts, dim=2)


def _runs(rows: range, length: int) -> Iterator[range]:
    return (rows[at : at + length] for at in range(0, len(rows), length))
