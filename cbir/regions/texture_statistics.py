"""The orientation and density of each region's texture, at several scales."""

import numpy as np
from numba import njit
from PIL import Image

from cbir.regions.planes import (
    Bytes,
    Doubles,
    Floats,
    framed,
    resample_nearest,
    resize_to_area,
    smooth,
    to_lab,
)
from cbir.regions.ridges import ORIENTATIONS

# Every photo is resampled to this many pixels, so that a scale is a share of the photo.
FINEST_AREA = 256 * 192
SCALES = 4
GRADIENT_COLUMNS = 10
PATTERN_SCALES = 2
PATTERNS = 10
TEXTURE_COLUMNS = ORIENTATIONS + SCALES * GRADIENT_COLUMNS + PATTERN_SCALES * PATTERNS
# In units of L*. A neighbour must be this much lighter to count, so that noise makes no pattern.
PATTERN_MARGIN = 0.5

_RING = (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)
_BITS = np.arange(256)[:, None] >> np.arange(8) & 1
_IS_ONE_ARC = (_BITS != np.roll(_BITS, 1, 1)).sum(1) <= 2
_PATTERN_OF_RING = np.where(_IS_ONE_ARC, _BITS.sum(1), PATTERNS - 1).astype(np.uint8)


def describe_texture(rgb: Bytes, labels: Bytes, ridges: Bytes, count: int) -> Doubles:
    """sRGB (H, W, 3), ids and ridges (H, W) -> (R, 64).

    Columns 0..3 are the roots of the densities of the four ridge orientations. Four scales follow,
    finest first and an octave apart, each with the columns of `describe_gradients`. The finest two
    add those of `describe_patterns`. A region too small to show at a scale has zeros there.
    """
    columns = [np.sqrt(_shares(labels, ridges, count, ORIENTATIONS + 1)[:, 1:])]
    lab = to_lab(resize_to_area(rgb, FINEST_AREA, Image.Resampling.BICUBIC))
    for scale in range(SCALES):
        if scale:
            lab = smooth(lab)[:, ::2, ::2]
        ids = resample_nearest(labels, lab.shape[1:])
        columns.append(describe_gradients(lab, ids, count))
        if scale < PATTERN_SCALES:
            columns.append(describe_patterns(lab[0], ids, count))
    return np.hstack(columns)


def describe_gradients(lab: Floats, labels: Bytes, count: int) -> Doubles:
    sums = np.zeros((count, 13))
    _accumulate(framed(lab), framed(labels), sums)
    means = sums[:, 1:] / sums[:, :1].clip(min=1e-9)
    root, slope, cos2, sin2, cos4, sin4, bend, signed_bend, chroma, rise, straight, _ = means.T
    total = slope + 0.05
    return np.column_stack(
        [
            np.log1p(4 * slope),
            np.sqrt((slope - root**2).clip(min=0) / total),
            cos2 / total,
            np.hypot(cos2, sin2) / total,
            cos4 / total,
            np.hypot(cos4, sin4) / total,
            bend / (bend + total),
            signed_bend / (bend + 0.05),
            np.log1p(4 * chroma),
            straight / total,
        ]
    )


def describe_patterns(lightness: Floats, labels: Bytes, count: int) -> Doubles:
    """The roots of the shares of Ojala's rotation-invariant local binary patterns: (R, 10).

    Pattern n up to 8 has one arc of n lighter neighbours, and pattern 9 has several arcs.
    """
    wide, (height, width) = framed(lightness), lightness.shape
    threshold = lightness + PATTERN_MARGIN
    rings = np.zeros_like(labels)
    for down, right in _RING:
        rings += rings + (wide[1 + down :, 1 + right :][:height, :width] > threshold)
    return np.sqrt(_shares(labels, _PATTERN_OF_RING.take(rings), count, PATTERNS))


def _shares(labels: Bytes, kinds: Bytes, count: int, kind_count: int) -> Doubles:
    slots = labels.astype(np.uint16) * kind_count + kinds
    counts = np.bincount(slots.ravel(), minlength=count * kind_count).reshape(count, -1)
    return counts / counts.sum(1, keepdims=True).clip(min=1)


@njit(nogil=True, cache=True, error_model="numpy")
def _accumulate(lab: Floats, labels: Bytes, sums: Doubles) -> None:
    for y in range(1, labels.shape[0] - 1):
        for x in range(1, labels.shape[1] - 1):
            region = labels[y, x]
            inside = labels[y - 1, x] == labels[y + 1, x] == region
            inside &= labels[y, x - 1] == labels[y, x + 1] == region
            weight = 1.0 if inside else 0.05
            left, right = lab[0, y, x - 1], lab[0, y, x + 1]
            above, below = lab[0, y - 1, x], lab[0, y + 1, x]
            dx, dy = (right - left) / 2, (below - above) / 2
            slope = np.sqrt(dx * dx + dy * dy)
            inverse = 1 / (slope * slope + 1e-9)
            cos2, sin2 = (dx * dx - dy * dy) * inverse, 2 * dx * dy * inverse
            bend = lab[0, y, x] - (left + right + above + below) / 4
            chroma = 0.0
            for channel in range(1, 3):
                chroma += abs(lab[channel, y, x + 1] - lab[channel, y, x - 1])
                chroma += abs(lab[channel, y + 1, x] - lab[channel, y - 1, x])
            # The gradient two pixels along the contour.
            along_y = min(max(int(y + 0.5 + 2 * dx * slope * inverse), 1), labels.shape[0] - 2)
            along_x = min(max(int(x + 0.5 - 2 * dy * slope * inverse), 1), labels.shape[1] - 2)
            ex = lab[0, along_y, along_x + 1] - lab[0, along_y, along_x - 1]
            ey = lab[0, along_y + 1, along_x] - lab[0, along_y - 1, along_x]
            straight = (cos2 * (ex * ex - ey * ey) + sin2 * 2 * ex * ey) / (
                ex * ex + ey * ey + 1e-9
            )
            terms = (
                1.0,
                np.sqrt(slope),
                slope,
                slope * cos2,
                slope * sin2,
                slope * (cos2 * cos2 - sin2 * sin2),
                slope * 2 * cos2 * sin2,
                abs(bend),
                bend,
                chroma / 4,
                dy,
                slope * straight,
            )
            for column in range(len(terms)):
                sums[region, column] += weight * terms[column]
