"""Regions as SVG paths, which stay sharp at any size."""

from typing import NamedTuple

import numpy as np
from contourpy import contour_generator

from cbir.photos.spots import deepest_point

SMOOTHING = 0.8  # pixels
MARGIN = 3


class Outline(NamedTuple):
    path: str  # in the map's pixels, to be filled by the even-odd rule
    middle: tuple[float, float]  # the point that lies deepest inside


def outlines(region_map: np.ndarray) -> list[Outline]:
    """The outline of each region of an (H, W) map, whose ids run from 0 without a gap."""
    from scipy import ndimage

    found = []
    for region, box in enumerate(ndimage.find_objects(region_map.astype(int) + 1)):
        rows, columns = (slice(max(0, span.start - MARGIN), span.stop + MARGIN) for span in box)
        inside = (region_map[rows, columns] == region).astype(np.float32)
        smooth = np.pad(ndimage.gaussian_filter(inside, SMOOTHING, mode="nearest"), 1)
        corner = np.array([columns.start, rows.start]) - 0.5
        loops = [np.asarray(loop) + corner for loop in contour_generator(z=smooth).lines(0.5)]
        path = "".join(f"M{' '.join(f'{x:.1f}' for x in loop.flat)}Z" for loop in loops)
        x, y = deepest_point(inside)
        found.append(Outline(path, (float(columns.start + x), float(rows.start + y))))
    return found
