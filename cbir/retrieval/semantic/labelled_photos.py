"""A collection's labelled regions, laid out so that a query reads only what it needs."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.categories.taught import TaughtCategory, taught_categories
from cbir.errors import CbirError
from cbir.indexing import tables
from cbir.indexing.collection import Collection
from cbir.indexing.derived import Tensors
from cbir.indexing.stages import digest
from cbir.indexing.tables import Make, Table
from cbir.regions.layout import (
    CELLS,
    GEOMETRY,
    MEMBERSHIPS,
    RASTER,
    RELATIONS,
    CategoryRelations,
    Layout,
    as_bytes,
)
from cbir.regions.parts import PART_CODES
from cbir.regions.resampling import nearest_positions
from cbir.retrieval.semantic.vectors import Treatment

PHOTOS_PER_CHUNK, PHOTOS_PER_READ = 512, 1 << 17
KIND, TABLES_STORED = "region table", 12
STAGES = [MEMBERSHIPS, CELLS, GEOMETRY, RELATIONS]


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
        return collection.derived.kept("labelled", lambda: cls(collection.weakly()))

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
        return collection.derived.replace("labelled", cls(collection.weakly(), taught))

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

    def table(self, key: Hashable, bytes_a_photo: int, make: Make, taught: bool = True) -> Table:
        """A large one is stored in the index. Unless `taught`, it has built-in categories alone."""
        collection, derived = self.collection, self.collection.derived
        stages = [collection.stages[name] for name in STAGES]
        taught_keys = [category.key for category in self.taught if taught]
        name = digest(KIND, repr(key), stages, taught_keys)

        def build() -> Table:
            record = stored = None
            if len(collection) >= tables.PHOTOS_WORTH_STORING and not collection.is_part:
                stored, settings = (
                    derived.load(lambda one: one.key == name),
                    {"descriptors": STAGES, "taught": taught_keys},
                )
                record = derived.record(name, "search", KIND, stages[0], settings)
            return Table(
                collection, MEMBERSHIPS, make, bytes_a_photo, record, stored, None, TABLES_STORED
            )

        return derived.kept(name, build, bytes_a_photo * len(collection))

    def regions(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """uint8 (regions, C) memberships, photo after photo, and the number that each photo has."""
        memberships, counts = self.collection.joined(MEMBERSHIPS, rows)
        taught = [category.memberships(self.collection, rows, counts) for category in self.taught]
        return torch.column_stack([memberships, *taught]) if taught else memberships, counts

    def _chunks(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """The cells and the `regions` of a few photos at a time, for the cache."""
        for run in rows.split(PHOTOS_PER_READ):
            (memberships, counts), cells = self.regions(run), self.collection.take(CELLS, run)
            chunks = counts.split(PHOTOS_PER_CHUNK)
            regions = memberships.split([int(chunk.sum()) for chunk in chunks])
            yield from zip(cells.split(PHOTOS_PER_CHUNK), regions, chunks, strict=True)

    def relation(self, kind: int, first: str, second: str) -> Tensor:
        """(N,) in 0..1: how much `first` touches `second` (kind 0), or is above it (kind 1)."""
        a, b = self.categories.index(first), self.categories.index(second)
        if max(a, b) < len(self.built_in):
            table = self.relations_table()
        else:
            table = self.table(("relations", *sorted([a, b])), 8, partial(self._relations, a, b))
            a, b = int(a > b), int(a < b)
        return table.scan(lambda one: one["relations"][kind, a, b]) / 255

    def relations_table(self) -> Table:
        """The stage's outputs as (2, C, C, photos)."""

        def make(rows: Tensor) -> tuple[Tensor, Tensors]:
            return rows, _photos_last(self.collection.take(RELATIONS, rows).split(PHOTOS_PER_CHUNK))

        return self.table("relations", 2 * len(self.built_in) ** 2, make, taught=False)

    def _relations(self, first: int, second: int, rows: Tensor) -> tuple[Tensor, Tensors]:
        """As the stage would have stored them for these two categories alone."""
        pair = sorted([first, second])
        return rows, _photos_last(
            CategoryRelations()(cells, list(memberships[:, pair].split(counts.tolist())))
            for cells, memberships, counts in self._chunks(rows)
        )

    def grids(self, side: int, treatment: Treatment, rows: Tensor) -> Tensor:
        """uint8 (side^2, C, photos): the mean classification vector in each cell."""
        parts = []
        for cells, memberships, counts in self._chunks(rows):
            shares = memberships / 255
            weights = treatment.weights(shares, self.categories)[:, None]
            weighted = F.pad(treatment.vectors(shares, self.categories), (0, 1), value=1) * weights
            means = grid_sums(cells + (counts.cumsum(0) - counts)[:, None, None], weighted, side)
            parts.append(as_bytes(means[..., :-1] / means[..., -1:]).permute(1, 2, 0).contiguous())
        return torch.cat(parts, dim=2)


def _photos_last(chunks: Iterable[Tensor]) -> Tensors:
    return {"relations": torch.cat([one.movedim(0, -1).contiguous() for one in chunks], dim=-1)}
