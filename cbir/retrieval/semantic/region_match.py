"""The paper's best region match."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise, starmap

import torch
from torch import Tensor

from cbir.errors import CbirError, require_count, require_number
from cbir.indexing.derived import Tensors
from cbir.models.byte_products import as_signed, signed_products
from cbir.regions.classifier import THRESHOLD
from cbir.regions.layout import GEOMETRY, Layout, as_bytes, geometry
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import place_named
from cbir.retrieval.semantic.vectors import Treatment
from cbir.retrieval.semantic.words import category_named

USUAL_REGIONS = 100  # in a photo, for the size of a table
AMONG = ("comparable", "all")
# A comparable region has half the query region's width, or covers a twenty-fifth of its photo.
COMPARABLE_WIDTH, ALWAYS_COMPARABLE_WIDTH = 0.5, 0.2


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

    def _vectors(self, memberships: Tensor, categories: Sequence[str]) -> Tensor:
        return as_signed(as_bytes(self.treatment.vectors(memberships, categories)))

    def _segment(self, photos: LabelledPhotos, rows: Tensor) -> tuple[Tensor, Tensors]:
        """Slot k holds the k-th largest region of every photo that has so many.

        Photos go by their number of regions, so a slot is a prefix of them and has no padding.
        """
        memberships, counts = photos.regions(rows)
        owners, geometries = (
            torch.repeat_interleave(counts),
            photos.collection.joined(GEOMETRY, rows)[0],
        )
        sizes = geometries[:, 0]
        regions = (owners * 256 - sizes).argsort(stable=True)
        starts = counts.cumsum(0) - counts
        sized = torch.bincount(owners[sizes > 0], minlength=len(counts))
        sized, order = sized.sort(descending=True, stable=True)
        slots = [regions[starts[order[sized > slot]] + slot] for slot in range(int(sized[0]))]
        vectors = [self._vectors(memberships[one] / 255, photos.categories) for one in slots]
        return rows[order], {
            "vectors": torch.cat(vectors),  # int8 (regions, C), slot after slot
            "squares": torch.cat([one.float().square_().sum(dim=1) for one in vectors]),
            "shapes": geometries[torch.cat(slots)].T.contiguous(),  # uint8 (5, regions)
            "lengths": sized.new_tensor([*map(len, slots)]),
            "largest": torch.stack([sizes[one].max() for one in slots]),
        }

    def distances(self, photos: LabelledPhotos, target: Layout) -> Tensor:
        """(N,)."""
        shapes = geometry(target.cells, len(target.memberships))
        sought = self.regions.among(target.memberships, shapes, photos.categories)
        memberships, shapes = target.memberships[sought], shapes[sought]
        vectors = self._vectors(memberships, photos.categories)
        weights = shapes[:, 0].square() * self.treatment.weights(memberships, photos.categories)
        size = USUAL_REGIONS * (vectors.shape[1] + 4 + shapes.shape[1])
        table = photos.table(("regions", self.treatment), size, partial(self._segment, photos))
        shares = weights / weights.sum() / 255
        return table.scan(lambda segment: shares @ self._best(vectors, 255 * shapes, segment))

    def _best(self, vectors: Tensor, shapes: Tensor, segment: Tensors) -> Tensor:
        """(sought regions, photos). All values are in 255ths."""
        least_size = (shapes[:, :1] * COMPARABLE_WIDTH).clamp(max=255 * ALWAYS_COMPARABLE_WIDTH)
        scales = [self.size, self.location, self.location, self.shape, self.shape]
        best = shapes.new_full((len(vectors), len(segment["contents"])), torch.inf)
        bounds = pairwise(accumulate(segment["lengths"].tolist(), initial=0))
        for number, slot in enumerate(starmap(slice, bounds)):
            others = segment["shapes"][:, slot]
            comparing = self.among == "comparable" and number > 0  # the largest always counts
            if comparing and segment["largest"][number] < least_size.min():
                break
            squares = signed_products(vectors, segment["vectors"][slot].T).float()
            torch.add(segment["squares"][slot], squares, alpha=-2, out=squares)
            for column, scale in enumerate(scales):
                if scale:
                    gaps = shapes[:, column, None] - others[column]
                    squares.addcmul_(gaps, gaps, value=scale**2)
            if comparing:
                squares.add_((least_size - others[0].float()).clamp_(min=0), alpha=1e16)
            best[:, : others.shape[1]].clamp_(max=squares)
        own = vectors.float().square().sum(dim=1, keepdim=True)
        return best.add_(own).clamp_(min=0).sqrt_()
