"""Queries made of weighted targets: photos, painted canvases, or both."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from cbir.errors import CbirError, require_count, require_number
from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import Hit
from cbir.photos.spots import Spot
from cbir.regions.classifier import THRESHOLD
from cbir.regions.layout import RASTER, UNPAINTED, Layout
from cbir.regions.resampling import resample_nearest
from cbir.retrieval.semantic.grid import GridMetric
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.region_match import RegionChoice, RegionMetric
from cbir.retrieval.semantic.words import category_named

MAX_TARGETS = 64
CLEAR, DONT_CARE = ".", "?"
# What else a brush paints: all cloud is sky, and sky may or may not be cloud.
IMPLIED = {
    "cloud": ("sky", 1.0),
    "tarmac": ("road", 1.0),
    "sky": ("cloud", 0.4),
    "road": ("tarmac", 0.5),
}

Metric = GridMetric | RegionMetric
DEFAULT_METRIC = GridMetric(distance="cosine")


@dataclass(frozen=True)
class Target:
    """`canvas` is rows of categories, up to 30 a side, stretched over the picture.

    "." leaves the photo, if there is one, showing through; "?" means "don't care" even over it.
    If regions of the photo are `picked`, by their numbers, its others are "don't care".
    """

    photo: Hit | str | int | None = None  # a path or an id
    canvas: Sequence[Sequence[str]] | None = None
    weight: float = 1
    regions: RegionChoice | None = None  # replaces a `RegionMetric`'s choice for this target
    picked: Sequence[int | Spot] = ()

    def __post_init__(self) -> None:
        require_number("a target's weight", self.weight, -1e6, 1e6)
        if self.photo is None and not self.canvas:
            raise CbirError("a target needs a photo or a canvas")
        picked = (
            n if isinstance(n, Spot) else require_count("a picked region", n, least=0)
            for n in self.picked
        )
        object.__setattr__(self, "picked", tuple(picked))
        if (
            (photo := self.photo) is not None
            and not isinstance(photo, Hit)
            and type(photo) is not int
        ):
            if not isinstance(photo, str | os.PathLike) or "\0" in os.fspath(photo):
                raise CbirError(f"a target's photo is a path, a hit or an id, not {photo!r:.40}")
            object.__setattr__(self, "photo", os.fspath(photo))
        rows = [_cells(row, number) for number, row in enumerate(self.canvas or (), 1)]
        for number, row in enumerate(rows, 1):
            if not row or len(row) != len(rows[0]):
                raise CbirError(
                    f"row {number} of a canvas has {len(row)} cells, not {len(rows[0]) or 'any'}"
                )
        if rows and max(len(rows), len(rows[0])) > RASTER:
            raise CbirError(f"a canvas has at most {RASTER} cells a side")
        object.__setattr__(self, "canvas", tuple(map(tuple, rows)) or None)

    def words(self) -> set[str]:
        """Those that the canvas paints with."""
        return {word for row in self.canvas or () for word in row} - {CLEAR, DONT_CARE}

    def brushes(self, categories: Sequence[str]) -> dict[str, str]:
        """What each word of the canvas means."""
        return {
            word: word if word in (CLEAR, DONT_CARE) else category_named(word, categories)
            for word in dict.fromkeys(word for row in self.canvas or [[CLEAR]] for word in row)
        }

    def layout(
        self,
        beneath: Layout | None,
        categories: Sequence[str],
        device: torch.device,
        ignored: Sequence[str] = (),
    ) -> Layout:
        """Each connected patch of one brush is a region, numbered after the photo's own."""
        from scipy import ndimage

        unpainted = Layout(torch.full((RASTER, RASTER), UNPAINTED), torch.zeros(0, len(categories)))
        cells, memberships = (tensor.cpu().clone() for tensor in beneath or unpainted)
        written = np.array(self.canvas or [[CLEAR]], object)
        meanings = self.brushes(categories)
        brushes, rows = np.vectorize(meanings.get, otypes=[object])(written), [memberships]
        for brush in dict.fromkeys(brushes.flat):
            if brush == CLEAR:
                continue
            patches, count = ndimage.label(brushes == brush)
            patches = resample_nearest(torch.from_numpy(patches).long()[None], (RASTER, RASTER))[0]
            if brush == DONT_CARE or brush in ignored:
                cells[patches > 0] = UNPAINTED
            else:
                cells = torch.where(patches > 0, patches - 1 + sum(map(len, rows)), cells)
                rows.append(_brush(brush, categories).expand(count, -1))
        return Layout(cells.to(device), torch.cat(rows).to(device))


def _cells(row: object, number: int) -> list[str]:
    if isinstance(row, str):
        return row.split()
    if not isinstance(row, Sequence) or any(not isinstance(c, str | None) for c in row):
        raise CbirError(f"row {number} of a canvas must be text or a list of names")
    return [(cell or "").strip() or CLEAR for cell in row]


def _brush(category: str, categories: Sequence[str]) -> Tensor:
    implied, share = IMPLIED.get(category, (None, 0))
    return torch.tensor([1.0 if c == category else share * (c == implied) for c in categories])


@dataclass(frozen=True)
class Sketch:
    targets: Sequence[Target]
    metric: Metric = DEFAULT_METRIC

    def __post_init__(self) -> None:
        if not 1 <= len(self.targets) <= MAX_TARGETS:
            raise CbirError(f"a sketch has 1 to {MAX_TARGETS} targets, not {len(self.targets):,}")
        if not isinstance(self.metric, Metric):
            raise CbirError("a sketch's metric is a GridMetric or a RegionMetric")
        if not any(target.weight for target in self.targets):
            raise CbirError("every target has the weight 0")


@dataclass(frozen=True, eq=False)
class Composition:
    """An anchor: near the targets of positive weight, and far from those of negative weight."""

    photos: LabelledPhotos  # with the categories that there were when it was painted
    targets: Sequence[tuple[Layout, Metric, float]]

    @classmethod
    def of(
        cls,
        photos: LabelledPhotos,
        targets: Sequence[Target],
        metric: Metric,
        layout_of: Callable[[Target], Layout | None] = lambda _: None,
    ) -> "Composition":
        """`layout_of` gives the labelled regions of a target's photo. An empty target weighs 0."""
        categories, parts = photos.categories, []
        ignored = metric.treatment.ignored(categories)
        for target in targets:
            layout = target.layout(layout_of(target), categories, photos.collection.device, ignored)
            brushes = set(target.brushes(categories).values())
            if target.picked:  # to pick a region of a taught category is to paint with it
                present = layout.memberships[layout.cells[layout.cells >= 0].unique()] >= THRESHOLD
                brushes.update(compress(categories, present.any(dim=0).tolist()))
            own = replace(metric, treatment=photos.heeding(brushes, metric.treatment))
            if target.regions and isinstance(own, RegionMetric):
                own = replace(own, regions=target.regions)
            is_empty = (layout.cells == UNPAINTED).all()
            parts.append((layout, own, 0 if is_empty else target.weight))
        return cls(photos, parts)

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        return self._scores[rows]

    def estimate(self, collection: Collection) -> Tensor:
        return self._scores

    @cached_property
    def _scores(self) -> Tensor:
        collection = self.photos.collection
        total = torch.zeros(len(collection), device=collection.device)
        for number, (layout, metric, weight) in enumerate(self.targets, 1):
            try:
                if weight:
                    total.sub_(metric.distances(self.photos, layout), alpha=weight)
            except CbirError as error:
                raise CbirError(f"target {number}: {error}") from None
        return total
