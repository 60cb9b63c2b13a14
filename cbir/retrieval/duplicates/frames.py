"""Tells what was added around a picture from what was cropped off it."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from cbir.retrieval.duplicates.sampling import grid, sampled, transformed, within

# A line of a plain frame has most of its pixels within a few grey levels of the frame's colour.
FRAME_TOLERANCE, PLAIN, BUSY, WIDEST_FRAME = 8, 0.9, 0.5, 0.4
SEAM_STEP, SEAM_REACH = 6.0, 7  # grey levels across a seam, and the pixels looked at on each side
CELLS = 96


class Extent(NamedTuple):
    shown: float  # the share of the other's picture that this one shows
    picture: float  # the share of this one that is picture, and not a frame or a caption beside it


def unframed(grey: Image.Image) -> Image.Image:
    """The image without any margins of one colour that end in a straight line."""
    pixels = np.asarray(grey, np.int16)
    left, top, right, bottom = map(_margin, (pixels.T, pixels, pixels.T[::-1], pixels[::-1]))
    return grey.crop((left, top, grey.width - right, grey.height - bottom))


def _margin(lines: np.ndarray) -> int:
    colour = lines[0, lines.shape[1] // 2]
    if (np.abs(lines[0] - colour) <= FRAME_TOLERANCE).mean() < PLAIN:
        return 0
    plain = (np.abs(lines[: int(WIDEST_FRAME * len(lines))] - colour) <= FRAME_TOLERANCE).mean(1)
    seams = np.flatnonzero((plain[:-3] > PLAIN) & (plain[3:] < BUSY))
    return int(seams[0]) + 3 if len(seams) else 0


def extents(
    first: Image.Image, second: Image.Image, homography: np.ndarray
) -> tuple[Extent, Extent]:
    seen_of_first, picture_of_first = _surroundings(first, second, homography)
    seen_of_second, picture_of_second = _surroundings(second, first, np.linalg.inv(homography))
    return Extent(seen_of_second, picture_of_first), Extent(seen_of_first, picture_of_second)


def _surroundings(
    outer: Image.Image, inner: Image.Image, homography: np.ndarray
) -> tuple[float, float]:
    """The share of `outer`'s picture that `inner` shows, and the share of `outer` that is picture.

    A picture runs on across the line where it was cropped. A frame of any kind meets it in a seam.
    """
    x, y = np.moveaxis(transformed(homography, grid(outer, CELLS, CELLS)), -1, 0)
    beyond = [y < 0, x > inner.width, y > inner.height, x < 0]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * inner.size
    corners = transformed(np.linalg.inv(homography), corners)
    seams = [one.any() and _is_seam(outer, *corners[at : at + 2]) for at, one in enumerate(beyond)]
    levels = np.asarray(outer.resize((CELLS, CELLS), Image.Resampling.NEAREST))
    frame = np.zeros((CELLS, CELLS), bool)
    for outside, seam in zip(beyond, seams, strict=True):
        if seam or (any(seams) and outside.any() and _is_plain(levels[outside])):
            frame |= outside
    picture = max(float((~frame).mean()), 1e-3)
    return float((~np.any(beyond, axis=0)).mean()) / picture, picture


def _is_plain(levels: np.ndarray) -> bool:
    return bool((np.abs(levels - np.median(levels)) <= FRAME_TOLERANCE).mean() > BUSY)


def _is_seam(image: Image.Image, start: np.ndarray, end: np.ndarray) -> bool:
    along = start + np.linspace(0.03, 0.97, 64)[:, None] * (end - start)
    if len(along := along[within(along, image)]) < 8:
        return False
    normal = (end - start)[::-1] * [1, -1] / (np.linalg.norm(end - start) + 1e-6)
    offsets = np.arange(-SEAM_REACH, SEAM_REACH + 1)
    profiles = sampled(image, along + offsets[:, None, None] * normal)
    steps, at = np.abs(profiles[2:] - profiles[:-2]), offsets[1:-1]
    # Only part of a seam shows where the picture has its frame's tone.
    across = np.quantile(steps[np.abs(at) <= 1], 0.65, axis=1).max()
    calm, busy = sorted(np.quantile(steps[side], 0.65) for side in (at < -2, at > 2))
    return bool(across > SEAM_STEP + calm + busy)
