"""The paper's best region match."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from cbir.errors import CbirError, require_count, require_number
from cbir.regions.classifier import THRESHOLD
from cbir.regions.layout import Layout, geometry
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import place_named
from cbir.retrieval.semantic.vectors import Treatment
from cbir.retrieval.semantic.words import category_named

AMONG = ("comparable", "all")
# A comparable region has half the query region's width, or covers a twenty-fifth of its photo.
COMPARABLE_WIDTH, ALWAYS_COMPARABLE_WIDTH = 0.5, 0.2

Slots = list[tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class RegionChoice:
    """Which of a target's regions are sought: those that pass every test that is given."""

    numbers: Sequence[int] | None = None  # as `cbir regions` shows them
    categories: Sequence[str] | None = None
    within: str | None = None  # a place, such as "upper left", that holds the region's centre
    min_area: float = 0  # shares of the picture
    max_area: float = 1
    coverage: float = 1  # the largest regions, until they cover this much
    largest: int | None = None

    def __post_init__(self) -> None:
        for name in ("min_area", "max_area", "coverage"):
            require_number(name, getattr(self, name), 0, 1)
        if self.largest is not None:
            require_count("largest", self.largest)
        for number in self.numbers or ():
            require_count("a region's number", number, least=0)

    def among(self, memberships: Tensor, shapes: Tensor, categories: Sequence[str]) -> Tensor:
        areas = shapes[:, 0].square()
        chosen = (areas > 0) & (areas > self.min_area - 1e-6) & (areas < self.max_area + 1e-6)
        if self.numbers is not None:
            if unknown := [number for number in self.numbers if number >= len(areas)]:
                raise CbirError(f"the target has no region {unknown[0]}")
            chosen &= torch.tensor([n in self.numbers for n in range(len(areas))]).to(areas.device)
        if self.categories is not None:
            columns = [categories.index(category_named(n, categories)) for n in self.categories]
            chosen &= (memberships[:, columns] >= THRESHOLD).any(dim=1)
        if self.within is not None:
            place = place_named(self.within).to(areas.device)
            column, row = (shapes[:, 1:3] * len(place)).long().T
            chosen &= place[row, column] >= 0.5
        order = areas.argsort(descending=True, stable=True)
        order = order[chosen[order]]
        order = order[areas[order].cumsum(0) - areas[order] < self.coverage][: self.largest]
        if not len(order):
            raise CbirError("none of a target's regions passes the tests in `regions`")
        return order


@dataclass(frozen=True)
class RegionMetric:
    """Each sought region's distance to its best match in a photo, averaged by size and confidence.

    `location`, `size` and `shape` weigh those differences beside the classification vectors'.
    """

    regions: RegionChoice = field(default_factory=RegionChoice)
    among: str = "comparable"
    location: float = 0
    size: float = 0
    shape: float = 0
    treatment: Treatment = field(default_factory=Treatment)

    def __post_init__(self) -> None:
        if self.among not in AMONG:
            raise CbirError(f"among must be {' or '.join(AMONG)}, not {self.among!r}")
        for name in ("location", "size", "shape"):
            require_number(name, getattr(self, name), 0, 100)

    def _points(self, memberships: Tensor, shapes: Tensor, categories: Sequence[str]) -> Tensor:
        scales = shapes.new_tensor([self.size, *[self.location] * 2, *[self.shape] * 2])
        vectors = self.treatment.vectors(memberships, categories)
        return torch.cat([vectors, (shapes * scales)[:, scales > 0]], dim=1)

    def _table(self, photos: LabelledPhotos, rows: range) -> tuple[Slots, Tensor]:
        """Slot k holds the k-th largest region of every photo that has so many.

        Photos go by their number of regions, so a slot is a prefix of them and has no padding.
        """
        memberships, counts = photos.regions(rows)
        owners, geometries = torch.repeat_interleave(counts), photos.geometry(rows)
        sizes = geometries[:, 0]
        regions = (owners * 256 - sizes).argsort(stable=True)
        starts = counts.cumsum(0) - counts
        sized = torch.bincount(owners[sizes > 0], minlength=len(counts))
        sized, order = sized.sort(descending=True, stable=True)
        slots = []
        for slot in range(int(sized[0])):
            chosen = regions[starts[order[sized > slot]] + slot]
            shapes = geometries[chosen] / 255
            points = self._points(memberships[chosen] / 255, shapes, photos.categories)
            with_squares = torch.cat([points, points.square().sum(dim=1, keepdim=True)], dim=1)
            slots.append((with_squares.T.contiguous(), shapes[:, 0].contiguous()))
        return slots, order.argsort()

    def distances(self, photos: LabelledPhotos, target: Layout) -> Tensor:
        """(N,)."""
        shapes = geometry(target.cells, len(target.memberships))
        sought = self.regions.among(target.memberships, shapes, photos.categories)
        memberships, shapes = target.memberships[sought], shapes[sought]
        points = self._points(memberships, shapes, photos.categories)
        weights = shapes[:, 0].square() * self.treatment.weights(memberships, photos.categories)
        key = ("regions", self.location, self.size, self.shape, self.treatment)
        regions_a_photo = len(photos.memberships[0]) // len(photos.collection) + 1
        size = 4 * regions_a_photo * (points.shape[1] + 2)
        parts = photos.table(key, size, partial(self._table, photos))
        return torch.cat([weights / weights.sum() @ self._best(points, shapes, *p) for p in parts])

    def _best(self, points: Tensor, shapes: Tensor, slots: Slots, positions: Tensor) -> Tensor:
        """(sought regions, photos)."""
        probes = torch.cat([-2 * points, torch.ones_like(points[:, :1])], dim=1)
        least_size = (shapes[:, :1] * COMPARABLE_WIDTH).clamp(max=ALWAYS_COMPARABLE_WIDTH)

        best = points.new_full((len(points), len(positions)), torch.inf)
        for number, (table, sizes) in enumerate(slots):
            comparing = self.among == "comparable" and number > 0  # the largest always counts
            if comparing and sizes.max() < least_size.min():
                break
            squares = probes @ table
            if comparing:
                squares.add_((least_size - sizes).clamp_(min=0), alpha=1e12)
            best[:, : len(sizes)].clamp_(max=squares)
        distances = best.add_(points.square().sum(dim=1, keepdim=True)).clamp_(min=0).sqrt_()
        return distances[:, positions]
