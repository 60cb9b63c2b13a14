"""Edges in all three colour channels."""

import numpy as np
from scipy import ndimage

from cbir.regions.planes import Floats, Mask, framed, opposite_neighbours, smooth

# Colour change a pixel. An edge is a chain of weak maxima that holds a strong one.
WEAK = 1.0
STRONG = 2.5


def find_edges(colour: Floats) -> tuple[Mask, Floats]:
    """Canny's edges on Di Zenzo's colour gradient: (3, H, W) -> thin edges and strength, (H, W).

    The strength is the colour's rate of change in the direction where that is greatest, so two
    colours of equal brightness have an edge between them.
    """
    wide = framed(smooth(colour))
    dx = (wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2]) / 2
    dy = (wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1]) / 2
    xx, yy, xy = (dx * dx).sum(0), (dy * dy).sum(0), (dx * dy).sum(0)
    cosine, sine = xx - yy, 2 * xy  # of twice the gradient's angle
    strength = np.sqrt((xx + yy + np.sqrt(cosine * cosine + sine * sine)) / 2)

    on_axis = np.abs(cosine) >= np.abs(sine)
    sectors = (
        on_axis & (cosine >= 0),
        ~on_axis & (sine > 0),
        on_axis & (cosine < 0),
        ~on_axis & (sine < 0),
    )
    maxima = np.zeros_like(on_axis)
    for sector, (before, after) in zip(sectors, opposite_neighbours(strength), strict=True):
        maxima |= sector & (strength > before) & (strength >= after)

    chains, count = ndimage.label(maxima & (strength >= WEAK), np.ones((3, 3)))
    kept = np.zeros(count + 1, bool)
    kept[chains[maxima & (strength >= STRONG)]] = True
    return kept.take(chains), strength
