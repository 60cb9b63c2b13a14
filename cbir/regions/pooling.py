"""The networks' features, averaged over each region."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.models.backbone import Tokens
from cbir.regions.codes import decoded, encoded
from cbir.regions.parts import memberships


def overlaps(region_map: Tensor, rows: int, columns: int) -> Tensor:
    """(R, rows * columns): the pixels that each region has in each cell of a grid."""
    height, width = region_map.shape
    down = torch.arange(height, device=region_map.device) * rows // height
    across = torch.arange(width, device=region_map.device) * columns // width
    cells, regions = rows * columns, int(region_map.max()) + 1
    pairs = region_map.int() * cells + (down[:, None] * columns + across).int()
    return torch.bincount(pairs.flatten(), minlength=regions * cells).view(regions, cells).float()


def region_means(region_map: Tensor, patches: Tensor) -> Tensor:
    """(R, D) region means of a grid (rows, columns, D), weighted by squared overlap."""
    weights = overlaps(region_map.to(patches.device), *patches.shape[:2]).square_()
    return F.normalize(weights, p=1, dim=1) @ patches.flatten(0, 1)


def part_means(region_map: Tensor, part_map: Tensor, part_codes: Tensor) -> Tensor:
    """Unit (R, D): the vectors of the parts that each region lies in, still `rotated`."""
    grid = memberships(part_map).T.unflatten(0, part_map.shape)
    return F.normalize(region_means(region_map, grid) @ decoded(part_codes), dim=1)


class RegionPatches(nn.Module):
    """uint8 (R, D / 2) a photo: the direction of each region's mean, at four bits a value."""

    algorithm = "RegionPatches"
    inputs = ("backbone", "segmentation")

    def forward(self, tokens: Tokens, segmentation: Tensor) -> list[Tensor]:
        photos = zip(segmentation[:, 0], tokens.patches, strict=True)
        return [encoded(F.normalize(region_means(*photo), dim=1)) for photo in photos]
