"""Corners of a thumbnail at several scales, each with the pattern around it.

A copy holds the very pixels of its original, so plain patches match, at a small part of the cost
of SIFT. They are sampled on rings, which makes a mirrored patch a reordering.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

SIDE, LEVELS, STEP = 176, 6, 2 ** (1 / 3)
CORNERS_AT_FIRST_LEVEL = 72
RADII, SPOKES = (2.0, 4.0, 6.0, 8.5), 16
MARGIN, HARRIS_K = 4, 0.04


class Keypoints(NamedTuple):
    points: Tensor  # (K, 2): x and y, in pixels of the thumbnail from its top left corner
    arrows: Tensor  # complex (K,): each one's scale and direction
    patterns: Tensor  # (K, rings, spokes), of unit length

    def mirrored_patterns(self) -> Tensor:
        return self.patterns.flip(2).roll(1, 2)


def keypoints(grey: Image.Image) -> Keypoints:
    sheet, boxes = _pyramid(grey)
    smooth = _binomial_blur(sheet, 1)
    response = _harris(smooth)
    found = [_corners(response, box, level) for level, box in enumerate(boxes)]
    centres = torch.cat(found)
    box = torch.tensor(boxes).repeat_interleave(torch.tensor([len(one) for one in found]), dim=0)
    scales = torch.tensor(grey.size) / box[:, 2:]
    rings = torch.tensor(RADII)[:, None] * torch.exp(2j * math.pi * torch.arange(SPOKES) / SPOKES)
    # Towards the centroid of the brightness, as in ORB.
    directions = torch.exp(
        1j * (_sampled(smooth, centres, rings[None]) * rings).sum((1, 2)).angle()
    )
    patterns = _sampled(smooth, centres, directions[:, None, None] * rings)
    patterns = patterns - patterns.mean((1, 2), keepdim=True)
    patterns = F.normalize(patterns.flatten(1), dim=1).unflatten(1, rings.shape)
    return Keypoints((centres - box[:, :2]) * scales, directions * scales[:, 0], patterns)


def _pyramid(grey: Image.Image) -> tuple[np.ndarray, list[tuple[int, int, int, int]]]:
    """One sheet with all the levels on it, and each one's left, top, width and height.

    Filtering one sheet is much quicker than filtering each level.
    """
    scales = [SIDE / max(grey.size) / STEP**level for level in range(LEVELS)]
    sizes = [[max(1, round(side * scale)) for side in grey.size] for scale in scales]
    gap, boxes, left = MARGIN, [], 0
    sheet = np.zeros((sizes[0][1] + 2 * gap, (SIDE + 2 * gap) * LEVELS), np.uint8)
    top = right = 0
    for width, height in sizes:
        level = np.pad(
            np.asarray(grey.resize((width, height), Image.Resampling.BILINEAR)), gap, "edge"
        )
        if top + len(level) > len(sheet):
            top, left = 0, right
        sheet[top : top + len(level), left : left + level.shape[1]] = level
        boxes.append((left + gap, top + gap, width, height))
        top, right = top + len(level), max(right, left + level.shape[1])
    return sheet[:, :right] / np.float32(255), boxes


def _binomial_blur(values: np.ndarray, radius: int) -> np.ndarray:
    """Nearly a Gaussian blur, by sums of neighbours. The edges of the sheet are left dark."""
    width, sums = values.shape[1], values.ravel()
    for step in (1, width) * 2 * radius:
        sums = sums[step:] + sums[:-step]
    blurred, first = np.zeros_like(values), radius * (width + 1)
    np.divide(sums, 16**radius, out=blurred.ravel()[first:-first])
    return blurred


def _harris(values: np.ndarray) -> np.ndarray:
    """Harris's corner response; kornia's takes several times as long on a CPU."""
    down, across = np.gradient(values)
    xx, xy, yy = (_binomial_blur(one, 2) for one in (across * across, across * down, down * down))
    return xx * yy - xy * xy - HARRIS_K * np.square(xx + yy)


def _corners(response: np.ndarray, box: tuple[int, int, int, int], level: int) -> Tensor:
    """The (K, 2) corners of a level, on the sheet, favouring the strongest in each grid cell."""
    left, top, width, height = box
    values = response[top + MARGIN : top + height - MARGIN, left + MARGIN : left + width - MARGIN]
    if min(values.shape) < 3:
        return torch.empty(0, 2)
    across = np.maximum(np.maximum(values[:, :-2], values[:, 2:]), values[:, 1:-1])
    around = np.maximum(np.maximum(across[:-2], across[2:]), across[1:-1])
    y, x = np.nonzero((values[1:-1, 1:-1] == around) & (around > 1e-12))
    strengths, cells = around[y, x], y * 4 // len(around) * 4 + x * 4 // around.shape[1]
    order = np.lexsort((-strengths, cells))
    rank_in_cell = np.arange(len(order)) - cells[order].searchsorted(cells[order])
    merit = np.log(strengths[order]) - 3 * np.log1p(rank_in_cell)
    chosen = order[(-merit).argsort()[: round(CORNERS_AT_FIRST_LEVEL / STEP**level)]]
    y, x = y[chosen] + 1, x[chosen] + 1
    offsets = [
        _parabolic_peak(values[y - down, x - right], values[y, x], values[y + down, x + right])
        for right, down in ((1, 0), (0, 1))
    ]
    points = np.stack([x + left, y + top], axis=1) + np.stack(offsets, axis=1) + MARGIN + 0.5
    return torch.from_numpy(points).float()


def _parabolic_peak(before: np.ndarray, peak: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The offset, in pixels, of the peak of the parabola through three samples."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-20)


def _sampled(sheet: np.ndarray, centres: Tensor, offsets: Tensor) -> Tensor:
    """The sheet's (K, rings, spokes) values at complex offsets from each centre."""
    points = centres[:, None, None] + torch.view_as_real(offsets)
    grid = 2 * points / torch.tensor(sheet.shape[::-1]) - 1
    image = torch.from_numpy(sheet)[None, None]
    values = F.grid_sample(image, grid.flatten(1, 2)[None], "bilinear", "border", False)
    return values.reshape(points.shape[:3])
