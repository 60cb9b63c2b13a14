"""MPEG-7 Region Shape."""

import math

import torch
from torch import Tensor

from cbir.descriptors.mpeg7 import Mpeg7Descriptor, channels
from cbir.descriptors.prior import Prior
from cbir.descriptors.tables import standard_table

ANGULAR_ORDERS = 12
RADIAL_ORDERS = 3
RADIUS = 50
GRID = 2 * RADIUS + 1


class RegionShape(Mpeg7Descriptor):
    """The Angular Radial Transform of the pixels darker than 128: uint8 (B, 35), in 0..15.

    Value 3m + n - 1 is the magnitude at angular order m and radial order n. A region of fewer than
    two pixels gives zeros.
    """

    algorithm = "RegionShape"
    prior = Prior(0.1, 0.25, 19, emphasis=0.2)
    dim = ANGULAR_ORDERS * RADIAL_ORDERS - 1

    radial: Tensor
    angular: Tensor
    thresholds: Tensor

    def __init__(self) -> None:
        super().__init__()
        offsets = torch.arange(-RADIUS, RADIUS + 1, dtype=torch.float64)
        x, y = (axis.flatten() for axis in torch.meshgrid(offsets, offsets, indexing="ij"))
        radius, angle = (x * x + y * y).sqrt(), torch.atan2(y, x)
        radial = torch.cos(math.pi / RADIUS * radius * torch.arange(RADIAL_ORDERS)[:, None])
        phase = angle * torch.arange(ANGULAR_ORDERS)[:, None]
        thresholds = standard_table("region_shape", "thresholds", torch.float64)
        self.register_buffer("radial", radial * (radius < RADIUS), persistent=False)
        self.register_buffer("angular", torch.cat([phase.cos(), phase.sin()]), persistent=False)
        self.register_buffer("thresholds", thresholds, persistent=False)

    def measure(self, pixels: Tensor) -> Tensor:
        """The region, centred and scaled onto the basis's grid, with sum 1: (B, 101, 101)."""
        red, green, blue = channels(pixels, torch.int16)
        region = red.add_(green).add_(blue).lt_(3 * 128).float()
        per_row, per_column = region.sum(2).double(), region.sum(1).double()
        area = per_row.sum(1, keepdim=True)
        y, x = _offsets_from_mean(per_row, area), _offsets_from_mean(per_column, area)

        left, right = _row_ends(region)
        reach = torch.maximum(x.gather(1, left).square(), x.gather(1, right).square())
        radius = ((reach + y.square()) * (per_row > 0)).amax(1, keepdim=True).sqrt()
        scale = torch.where(area >= 2, RADIUS / radius, 0)

        by_rows = _splat(region.double(), RADIUS + y * scale)  # (B, 101, W)
        grid = _splat(by_rows.mT.contiguous(), RADIUS + x * scale)
        return grid.mul_(torch.where(area >= 2, 1 / area, 0)[:, :, None])

    def encode(self, grids: Tensor) -> Tensor:
        device = grids.device
        weighted = grids.flatten(1)[:, None] * self.radial.to(device)  # (B, n, 101 * 101)
        real, imaginary = (weighted @ self.angular.to(device).T).chunk(2, dim=2)  # (B, n, m)
        magnitudes = torch.hypot(real, imaginary).mT.flatten(1)
        return torch.bucketize(magnitudes, self.thresholds.to(device))[:, 1:]


def _offsets_from_mean(counts: Tensor, area: Tensor) -> Tensor:
    """Each position along an axis less the region's mean, given its (B, length) pixel counts."""
    positions = torch.arange(counts.shape[1], dtype=torch.float64, device=counts.device)
    return positions - (counts * positions).sum(1, keepdim=True) / area.clamp(min=1)


def _row_ends(region: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last column of the region in each row, (B, H); arbitrary in an empty row."""
    last = region.shape[2] - 1
    columns = torch.arange(last + 1, dtype=region.dtype, device=region.device)
    return last - (region * (last - columns)).amax(2).long(), (region * columns).amax(2).long()


def _splat(rows: Tensor, positions: Tensor) -> Tensor:
    """Share each row (B, L, N) between the two grid lines around its position: (B, 101, N).

    Overwrites `rows`.
    """
    # A row whose position is off the grid holds none of the region, so clamping moves nothing.
    positions = positions.clamp(0, GRID - 1)[:, :, None]
    line = positions.floor().clamp_(max=GRID - 2)
    beyond = rows * (positions - line)
    photo = torch.arange(len(rows), device=rows.device)[:, None, None]
    target = (line.long() + GRID * photo).flatten()
    lines = rows.new_zeros((len(rows) * GRID, rows.shape[2]))
    lines.index_add_(0, target + 1, beyond.flatten(0, 1))
    lines.index_add_(0, target, rows.sub_(beyond).flatten(0, 1))
    return lines.view(len(rows), GRID, -1)
