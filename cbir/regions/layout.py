"""What searches by meaning know of a photo: its regions, their categories, and where they lie."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.regions.classifier import RegionClassifier
from cbir.regions.features import MAP
from cbir.regions.region_map import decode_region_map
from cbir.regions.resampling import resample_nearest

CELLS, MEMBERSHIPS, GEOMETRY, RELATIONS = (
    "region_cells",
    "region_memberships",
    "region_geometry",
    "category_relations",
)
RASTER = 30  # cells a side: a multiple of 1, 2, 3, 5, 6, 10 and 15
UNPAINTED = -1


class Layout(NamedTuple):
    """The regions of one photo or painted canvas, and their categories."""

    cells: Tensor  # (RASTER, RASTER) region ids, or UNPAINTED
    memberships: Tensor  # (R, C) in 0..1


def geometry(cells: Tensor, regions: int) -> Tensor:
    """(R, 5) in 0..1: the root of the area, the centre's x and y, and two numbers for the shape."""
    middles = (torch.arange(RASTER, device=cells.device) + 0.5) / RASTER
    y, x = torch.cartesian_prod(middles, middles).T
    powers = torch.stack([torch.ones_like(x), x, y, x * x, y * y, x * y], dim=1)
    sums = powers.new_zeros(regions + 1, 6).index_add_(0, cells.flatten().long() + 1, powers)[1:]
    _, x, y, xx, yy, xy = (sums / sums[:, :1].clamp(min=1)).T
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    spread = xx + yy + 1 / (6 * RASTER**2)
    size = sums[:, 0].sqrt() / RASTER
    return torch.stack([size, x, y, (1 + (xx - yy) / spread) / 2, 0.5 + xy / spread], dim=1)


def as_bytes(shares: Tensor) -> Tensor:
    return (shares * 255).round_().clamp_(0, 255).byte()


def painted(cells: Tensor, memberships: list[Tensor]) -> Tensor:
    """(B, RASTER, RASTER, C): the memberships of each cell's region, from the stages' bytes."""
    return (
        torch.stack([rows[ids.long()] for ids, rows in zip(cells, memberships, strict=True)]) / 255
    )


class RegionCells(nn.Module):
    """uint8 (B, RASTER, RASTER): the region at the middle of each cell."""

    algorithm = "RegionCells"
    inputs = (MAP,)

    def forward(self, maps: list[Tensor]) -> Tensor:
        cells = [resample_nearest(decode_region_map(one)[None], (RASTER, RASTER)) for one in maps]
        return torch.cat(cells).to(maps[0].device)


class RegionMemberships(nn.Module):
    """uint8 (R, C) a photo: each region's membership in each category."""

    algorithm = "RegionMemberships"

    def __init__(self, classifier: RegionClassifier) -> None:
        super().__init__()
        self.classifier, self.inputs = classifier, classifier.features.inputs
        self.settings = {"categories": classifier.categories}

    def forward(self, *outputs: list[Tensor]) -> list[Tensor]:
        features = self.classifier.features.joined(lambda name: outputs[self.inputs.index(name)])
        scores = as_bytes(self.classifier(features))
        return list(scores.split([len(rows) for rows in outputs[0]]))


class RegionGeometry(nn.Module):
    """uint8 (R, 5) a photo: each region's `geometry`; size 0 if it holds no cell's middle."""

    algorithm = "RegionGeometry"
    inputs = (CELLS, MEMBERSHIPS)

    def forward(self, cells: Tensor, memberships: list[Tensor]) -> list[Tensor]:
        pairs = zip(cells, memberships, strict=True)
        return [as_bytes(geometry(ids, len(rows))) for ids, rows in pairs]


class CategoryRelations(nn.Module):
    """uint8 (B, 2, C, C): square roots of how much one category touches, and is above, another.

    Touching is the length of their border, in sides of the photo. Being above counts the pairs of
    cells in one column, and is 1 for an upper half over a lower half.
    """

    algorithm = "CategoryRelations"
    inputs = (CELLS, MEMBERSHIPS)

    def forward(self, cells: Tensor, memberships: list[Tensor]) -> Tensor:
        # Stretching drops the faint memberships that every region has.
        sure = ((painted(cells, memberships) - 0.2) / 0.6).clamp_(0, 1)

        def pairs(first: Tensor, second: Tensor) -> Tensor:
            return first.flatten(1, 2).mT @ second.flatten(1, 2)

        touching = sure.new_zeros(len(sure), sure.shape[3], sure.shape[3])
        for ids, values in ((cells, sure), (cells.mT, sure.transpose(1, 2))):
            for gap in (1, 2):  # a thin region may lie along a border
                differ = (ids[:, gap:] != ids[:, :-gap])[..., None]
                touching += pairs(values[:, gap:] * differ, values[:, :-gap]) / (3 * RASTER)
        higher = F.pad(sure.cumsum(dim=1), (0, 0, 0, 0, 1, -1))
        above = pairs(higher, sure) * 4 / RASTER**3
        return as_bytes(torch.stack([(touching + touching.mT) / 2, above], dim=1).sqrt())


def layout_stages(classifier: RegionClassifier) -> dict[str, nn.Module]:
    return classifier.features.stages() | {
        CELLS: RegionCells(),
        MEMBERSHIPS: RegionMemberships(classifier),
        GEOMETRY: RegionGeometry(),
        RELATIONS: CategoryRelations(),
    }
