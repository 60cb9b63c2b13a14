"""Batches of planes: CIELAB values, smoothing and each pixel's neighbours."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

_CODED = np.arange(256) / 255
_LINEAR = torch.tensor(
    np.where(_CODED > 0.04045, ((_CODED + 0.055) / 1.055) ** 2.4, _CODED / 12.92)
)
# Y, X and Z as shares of the D65 white.
_TO_YXZ = torch.tensor(
    [[0.21267, 0.71516, 0.07217], [0.43395, 0.37622, 0.18983], [0.01776, 0.10948, 0.87276]],
    dtype=torch.float64,
)
_STEPS = 1 << 14
_SHARE = np.arange(_STEPS + 1) / _STEPS
_CUBE_ROOT = torch.tensor(np.where(_SHARE > 0.008856, np.cbrt(_SHARE), 7.787 * _SHARE + 16 / 116))


def require_rgb_batch(pixels: Tensor) -> None:
    if pixels.dtype != torch.uint8 or pixels.ndim != 4 or pixels.shape[1] != 3:
        raise ValueError(f"expected uint8 (B, 3, H, W), not {pixels.dtype} {tuple(pixels.shape)}")
    if 0 in pixels.shape[2:]:
        raise ValueError("a photo needs at least one pixel")


def cache_sized_chunks(batch: Tensor) -> list[Tensor]:
    """Splits a batch into single photos on a CPU, whose cache holds only one's planes."""
    return list(batch.split(1 if batch.is_cpu else len(batch))) if len(batch) else []


def look_up(table: Tensor, indices: Tensor) -> Tensor:
    """`table.take(indices)`, three times as fast on a CPU. Fractions of an index are dropped."""
    found = table.to(indices.device).flatten().index_select(0, indices.int().flatten())
    return found.view(indices.shape)


def to_lab(rgb: Tensor, precision: torch.dtype = torch.float64) -> Tensor:
    """sRGB (B, 3, H, W) from 0 to 255 -> float32 CIELAB, to within 0.3 of a unit.

    In float64 the bits are the same on every device. kornia's `rgb_to_lab`, which raises each pixel
    to two powers, takes seven times as long on a CPU as these tables do in float32.
    """
    linear = look_up((_LINEAR * _STEPS).to(precision), rgb).flatten(2)
    shares = _TO_YXZ.to(rgb.device, precision).expand(len(rgb), 3, 3).bmm(linear).add_(0.5)
    lab = look_up(_CUBE_ROOT.to(precision), shares).view(rgb.shape)
    fy, fx, fz = lab.unbind(1)
    fx.sub_(fy).mul_(500)
    fz.sub_(fy).mul_(-200)
    fy.mul_(116).sub_(16)
    return lab.float()


def framed(planes: Tensor, margin: int = 1) -> Tensor:
    """(B, H, W) or (B, C, H, W) with its outermost pixels repeated `margin` times."""
    return F.pad(planes, [margin] * 4, "replicate")


def smooth(planes: Tensor, reach: int = 1, stride: int = 1) -> Tensor:
    """A 1-2-1 filter with taps `reach` apart, at every `stride`th row and column of (B, C, H, W).

    A convolution would add in an order of its own, and the last bit can move a region's boundary.
    """
    planes = framed(planes, reach)
    for _ in range(2):
        rows = planes[..., : -2 * reach : stride, :] + planes[..., 2 * reach :: stride, :]
        planes = rows.add_(planes[..., reach:-reach:stride, :], alpha=2).mT
    return planes.div_(16)


def opposite_neighbours(planes: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Each pixel's two neighbours along 0, 45, 90 and 135 degrees, y downwards: (B, H, W) each."""
    wide, (height, width) = framed(planes), planes.shape[1:]

    def shifted(down: int, right: int) -> Tensor:
        return wide.narrow(1, 1 + down, height).narrow(2, 1 + right, width)

    steps = (0, 1), (1, 1), (1, 0), (1, -1)
    return [(shifted(-down, -right), shifted(down, right)) for down, right in steps]
