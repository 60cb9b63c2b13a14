"""The orientation and density of each region's texture, at several scales."""

from collections.abc import Sequence
from functools import cache
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from cbir.models.kernels import Bytes, Doubles, Floats, kernel
from cbir.models.pretrained import loaded_once
from cbir.regions.planes import framed, look_up, opposite_neighbours, smooth, to_lab
from cbir.regions.resampling import axes_in_turn, resample_nearest, size_of_area
from cbir.regions.ridges import ORIENTATIONS
from cbir.regions.tally import Tally

# Every photo is resampled to this many pixels, so that a scale is a share of the photo.
FINEST_AREA = 256 * 192
SCALES = 4
GRADIENT_COLUMNS = 9
PATTERN_SCALES = 2
PATTERNS = 10
TEXTURE_COLUMNS = ORIENTATIONS + SCALES * GRADIENT_COLUMNS + PATTERN_SCALES * PATTERNS
# In units of L*. A neighbour must be this much lighter to count, so that noise makes no pattern.
PATTERN_MARGIN = 0.5
# The gradient on a boundary is mostly the neighbour's doing, but a thin region has no other.
BOUNDARY_WEIGHT = 0.05
# In L* a pixel. It keeps the ratios of a flat region from being noise.
SLOPE_FLOOR = 0.05

_BITS = torch.arange(256)[:, None] >> torch.arange(8) & 1
_IS_ONE_ARC = (_BITS.roll(1, 1) != _BITS).sum(1) <= 2
_PATTERN_OF_RING = torch.where(_IS_ONE_ARC, _BITS.sum(1), PATTERNS - 1).int()


def describe_ridges(ridges: Tensor, tally: Tally) -> Tensor:
    """Ridges (B, H, W) -> (R, 4): the roots of the densities of the four orientations."""
    return _root_shares(tally.by(ridges, ORIENTATIONS + 1))[:, 1:]


def describe_texture(rgb: Tensor, labels: Tensor, counts: Sequence[int]) -> Tensor:
    """sRGB (B, 3, H, W), ids (B, H, W) and each photo's number of regions -> (R, 56).

    There are four scales, finest first and an octave apart, each with the columns of
    `describe_gradients`. The finest two add those of `describe_patterns`. A region too small to
    show at a scale has zeros there.
    """
    pyramid = [to_lab(_at_finest_scale(rgb), torch.float32)]
    while len(pyramid) < SCALES:
        pyramid.append(smooth(pyramid[-1], stride=2))
    maps = [resample_nearest(labels, lab.shape[2:]) for lab in pyramid]
    columns = []
    for scale, gradients in enumerate(describe_gradients(pyramid, maps, counts)):
        columns.append(gradients)
        if scale < PATTERN_SCALES:
            columns.append(describe_patterns(pyramid[scale][:, 0], Tally.of(maps[scale], counts)))
    return torch.cat(columns, 1)


def _at_finest_scale(rgb: Tensor) -> Tensor:
    """Resizes to FINEST_AREA, rounding after each axis as Pillow did for the shipped weights."""
    transforms, planes = _torchvision_transforms(), rgb.double()
    size = list(rgb.shape[2:])
    finest = size_of_area(size, FINEST_AREA)
    for axis in axes_in_turn(size, finest):
        size[axis] = finest[axis]
        planes = transforms.resize(planes, size, transforms.InterpolationMode.BICUBIC)
        planes = planes.add_(0.5).clamp_(0, 255).floor_()
    return planes


@cache  # so that only the first call waits for a network that is loading
@loaded_once
def _torchvision_transforms() -> ModuleType:
    """Imports the transforms, which takes seconds and may fail if timm's import overlaps."""
    from torchvision.transforms import functional

    return functional


def describe_gradients(
    pyramid: Sequence[Tensor], maps: Sequence[Tensor], counts: Sequence[int]
) -> Tensor:
    """CIELAB (B, 3, H, W) and ids (B, H, W) at S scales -> (S, R, 9), from lightness's gradient.

    - 0..1: its mean size, as log(1 + 4 slope), and how unevenly that is spread;
    - 2..4: its orientation, as means weighted by slope: the cosine of twice its angle (1 for
      vertical stripes), the coherence of that doubled angle, and the cosine of four times it;
    - 5..6: the size of the Laplacian beside the slope's, and its sign (1 for light spots);
    - 7: the mean slope of a* and b*, on the scale of column 0;
    - 8: straightness, the agreement in orientation with the gradient two pixels along the contour.
    """
    # These sums are made on the CPU: in torch they need fifty passes, and twice the time.
    sums = np.zeros((len(pyramid), sum(counts), 10))
    for lab, ids, scale in zip(pyramid, maps, sums, strict=True):
        photos = framed(lab).contiguous().cpu().numpy(), framed(ids).cpu().numpy()
        for photo in zip(*photos, np.split(scale, np.cumsum(counts[:-1], dtype=int)), strict=True):
            _accumulate(*photo)
    weighted = torch.from_numpy(sums).to(pyramid[0].device)
    means = weighted[..., 1:] / weighted[..., :1].clamp(min=BOUNDARY_WEIGHT)
    root, slope, cos2, sin2, cos4, laplacian, signed_laplacian, chroma, straight = means.unbind(2)
    total = slope + SLOPE_FLOOR
    columns = [
        torch.log1p(4 * slope),
        torch.sqrt((slope - root**2).clamp(min=0) / total),
        cos2 / total,
        torch.hypot(cos2, sin2) / total,
        cos4 / total,
        laplacian / (laplacian + total),
        signed_laplacian / (laplacian + SLOPE_FLOOR),
        torch.log1p(4 * chroma),
        straight / total,
    ]
    return torch.stack(columns, 2)


def describe_patterns(lightness: Tensor, tally: Tally) -> Tensor:
    """The roots of the shares of Ojala's rotation-invariant local binary patterns: (R, 10).

    Pattern n up to 8 has one arc of n lighter neighbours, and pattern 9 has several arcs.
    """
    before, after = zip(*opposite_neighbours(lightness), strict=True)
    threshold, rings = lightness + PATTERN_MARGIN, torch.zeros_like(lightness)
    for neighbour in before + after:
        # Comparing in place gives floats, which a CPU makes three times as fast as booleans.
        rings = threshold.clone().lt_(neighbour).add_(rings, alpha=2)
    return _root_shares(tally.by(look_up(_PATTERN_OF_RING, rings), PATTERNS))


def _root_shares(tally: Tally) -> Tensor:
    counts = tally.counts()
    return (counts / counts.sum(0).clamp(min=1)).sqrt().T


@kernel(error_model="numpy")
def _accumulate(lab: Floats, labels: Bytes, sums: Doubles) -> None:
    """Adds each pixel's gradient terms to its region's `sums`, but for a one-pixel frame."""

    def gradient(channel: int, y: int, x: int) -> tuple[float, float]:
        dx = lab[channel, y, x + 1] - lab[channel, y, x - 1]
        return dx / 2, (lab[channel, y + 1, x] - lab[channel, y - 1, x]) / 2

    height, width = labels.shape[0] - 2, labels.shape[1] - 2
    for row in range(height):
        for column in range(width):
            y, x = row + 1, column + 1
            dx, dy = gradient(0, y, x)
            slope = np.sqrt(dx * dx + dy * dy)
            inverse = 1 / (slope + 1e-9)
            cos, sin = dx * inverse, dy * inverse
            cos2, sin2 = cos * cos - sin * sin, 2 * cos * sin

            along_y = min(max(int(y + 0.5 + 2 * cos), 1), height)
            along_x = min(max(int(x + 0.5 - 2 * sin), 1), width)
            ex, ey = gradient(0, along_y, along_x)
            straight = 2 * (cos * ex + sin * ey) ** 2 / (ex * ex + ey * ey + 1e-9) - 1

            around = lab[0, y, x - 1] + lab[0, y, x + 1] + lab[0, y - 1, x] + lab[0, y + 1, x]
            laplacian = lab[0, y, x] - around / 4
            (ax, ay), (bx, by) = gradient(1, y, x), gradient(2, y, x)
            terms = (
                1.0,
                np.sqrt(slope),
                slope,
                slope * cos2,
                slope * sin2,
                slope * (cos2 * cos2 - sin2 * sin2),
                abs(laplacian),
                laplacian,
                (abs(ax) + abs(ay) + abs(bx) + abs(by)) / 2,
                slope * straight,
            )
            region = labels[y, x]
            inside = labels[y - 1, x] == labels[y + 1, x] == region
            inside &= labels[y, x - 1] == labels[y, x + 1] == region
            for term in range(len(terms)):
                sums[region, term] += (1.0 if inside else BOUNDARY_WEIGHT) * terms[term]
