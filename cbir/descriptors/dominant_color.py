"""MPEG-7 Dominant Color, in the form that PicSOM uses."""

import math

import torch
from torch import Tensor

from cbir.descriptors.mpeg7 import Mpeg7Descriptor

SAMPLES = 1024
CLUSTERS = 8
PASSES_PER_SPLIT = 2
FINAL_PASSES = 2
MIN_SHARE = 0.01

# Luv is held in whole multiples of 1/16. Sums of such numbers are exact in any order, so rounding
# that varies with the batch size or the device cannot send the clustering down another path.
LUV_SCALE = 16
MERGE_SQUARED_DISTANCE = 255 * LUV_SCALE**2

RGB_TO_XYZ = (
    (0.412453, 0.357580, 0.180423),
    (0.212671, 0.715160, 0.072169),
    (0.019334, 0.119193, 0.950227),
)
WHITE_U, WHITE_V = 3.928 / 19.531, 9 / 19.531


class DominantColor(Mpeg7Descriptor):
    """The two most dominant colours: uint8 (B, 6), two RGB triples, the larger cluster's first.

    As in the reference software, pixels are clustered in CIE Luv by splitting up to eight clusters
    and merging those that are close. Unlike it, this takes a fixed sample of the pixels and a fixed
    number of passes, and a cluster's colour is its mean RGB. If no other cluster holds 1% of the
    photo, the first colour is repeated. Of two equally large clusters, the older comes first.
    """

    dim = 6

    sample_points: Tensor
    linear: Tensor
    to_xyz: Tensor

    def __init__(self) -> None:
        super().__init__()
        # A golden-ratio lattice covers the photo evenly and, unlike a grid, sees regular stripes.
        steps = torch.arange(SAMPLES, dtype=torch.float64) + 0.5
        points = torch.stack([steps / SAMPLES, (steps * (math.sqrt(5) - 1) / 2).frac()])
        level = torch.arange(256, dtype=torch.float64)
        linear = torch.where(level <= 20, 8.715e-4 * level, ((level + 25.245) / 280.245) ** 2.22)
        to_xyz = torch.tensor(RGB_TO_XYZ, dtype=torch.float64)
        self.register_buffer("sample_points", points, persistent=False)
        self.register_buffer("linear", linear, persistent=False)
        self.register_buffer("to_xyz", to_xyz, persistent=False)

    def measure(self, pixels: Tensor) -> Tensor:
        """The sampled pixels: (B, 3, SAMPLES)."""
        y, x = self.sample_points.to(pixels.device)
        return pixels[:, :, (y * pixels.shape[2]).long(), (x * pixels.shape[3]).long()]

    def encode(self, rgb: Tensor) -> Tensor:
        members = _cluster(self._luv(rgb))
        sizes, order = members.sum(2).sort(dim=1, descending=True, stable=True)
        chosen = torch.where(sizes[:, :2] >= MIN_SHARE * SAMPLES, order[:, :2], order[:, :1])
        colors = _means(members, rgb.double())
        return colors.take_along_dim(chosen[:, :, None], dim=1).flatten(1)

    def _luv(self, rgb: Tensor) -> Tensor:
        linear = self.linear.to(rgb.device).take(rgb.long())
        x, y, z = (self.to_xyz.to(rgb.device) @ linear).unbind(1)
        lightness = torch.where(y > 0.008856, 116 * y ** (1 / 3) - 16, 903.3 * y)
        total = (x + 15 * y + 3 * z).clamp(min=1e-9)
        u = 13 * lightness * (4 * x / total - WHITE_U)
        v = 13 * lightness * (9 * y / total - WHITE_V)
        return torch.stack([lightness, u, v], dim=1).mul_(LUV_SCALE).round_()


def _cluster(points: Tensor) -> Tensor:
    """Points (B, 3, N) to memberships (B, CLUSTERS, N) of 0 or 1. Clusters may be empty."""
    members = torch.ones_like(points[:, :1])
    for _ in range(CLUSTERS - 1):
        members = _assign(points, _split_widest(members, points))
        for _ in range(PASSES_PER_SPLIT - 1):
            members = _assign(points, _means(members, points))
    for _ in range(FINAL_PASSES):
        members = _assign(points, _means(members, points))
    centres, alive = _merge_close(_means(members, points), members.sum(2))
    return _assign(points, centres.masked_fill(~alive[:, :, None], 1e5))


def _means(members: Tensor, points: Tensor) -> Tensor:
    return (members @ points.mT).div_(members.sum(2, keepdim=True).clamp_(min=1)).round_()


def _assign(points: Tensor, centres: Tensor) -> Tensor:
    tie_break = torch.arange(centres.shape[1], device=points.device) / CLUSTERS
    bias = (centres.square().sum(2) + tie_break)[:, :, None]
    distances = torch.baddbmm(bias, centres, points, alpha=-2)
    return distances.eq_(distances.amin(1, keepdim=True))


def _split_widest(members: Tensor, points: Tensor) -> Tensor:
    sizes = members.sum(2, keepdim=True).clamp_(min=1)
    sums = members @ points.mT
    errors = (members @ points.square().mT - sums.square() / sizes).round_()
    widest = errors.sum(2, keepdim=True).argmax(1, keepdim=True).expand(-1, 1, 3)
    centres = sums / sizes
    centre = centres.gather(1, widest)
    nudge = 0.1 * (errors / sizes).gather(1, widest).sqrt()
    return torch.cat([centres.scatter(1, widest, centre - nudge), centre + nudge], dim=1).round_()


def _merge_close(centres: Tensor, sizes: Tensor) -> tuple[Tensor, Tensor]:
    ids = torch.arange(CLUSTERS, device=centres.device)
    for _ in range(CLUSTERS - 1):
        gaps = (centres[:, :, None] - centres[:, None]).square_().sum(3)
        pairs = (sizes[:, :, None] * sizes[:, None]).triu_(1) > 0
        gap, pair = gaps.masked_fill_(~pairs, math.inf).flatten(1).min(1, keepdim=True)
        close = gap <= MERGE_SQUARED_DISTANCE
        target = torch.where(close & (ids == pair % CLUSTERS), pair // CLUSTERS, ids)
        moves = (ids[:, None] == target[:, None]) * sizes[:, None]
        sizes = moves.sum(2)
        centres = (moves @ centres).div_(sizes.clamp(min=1)[:, :, None]).round_()
    return centres, sizes > 0
