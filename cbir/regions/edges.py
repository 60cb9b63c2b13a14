"""Canny's edges in all three colour channels. kornia's `canny` sees only grey."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from cbir.models.kernels import Floats, Mask
from cbir.regions.planes import opposite_neighbours, smooth

# Colour change a pixel. An edge is a chain of weak maxima that holds a strong one.
WEAK = 1.0
STRONG = 2.5


def find_maxima(colour: Tensor) -> tuple[Tensor, Tensor]:
    """Di Zenzo's gradient of (B, 3, H, W): where it peaks across an edge, and its strength.

    Both are (B, H, W). The strength is the colour's rate of change in the direction where that is
    greatest, so two colours of equal brightness have an edge between them.
    """
    from kornia.filters import spatial_gradient

    # A GPU may round float32 to ten bits in a convolution.
    smoothed = smooth(colour) if colour.is_cpu else smooth(colour).double()
    dx, dy = spatial_gradient(smoothed, "diff").float().unbind(2)
    xx, yy, xy = (terms[:, 0] + terms[:, 1] + terms[:, 2] for terms in (dx * dx, dy * dy, dx * dy))
    cosine, sine = xx - yy, 2 * xy  # of twice the gradient's angle
    strength = _exact_sqrt((xx + yy + _exact_sqrt(cosine * cosine + sine * sine)) / 2)

    on_axis = cosine.abs() >= sine.abs()
    sectors = (
        on_axis & (cosine >= 0),
        ~on_axis & (sine > 0),
        on_axis & (cosine < 0),
        ~on_axis & (sine < 0),
    )
    maxima = torch.zeros_like(on_axis)
    for sector, (before, after) in zip(sectors, opposite_neighbours(strength), strict=True):
        maxima |= sector & (strength > before) & (strength >= after)
    return maxima, strength


def _exact_sqrt(values: Tensor) -> Tensor:
    """The correctly rounded square root. In float32, torch's last bit depends on the processor."""
    return values.double().sqrt_().float()


def link_edges(maxima: Mask, strength: Floats) -> Mask:
    """Hysteresis: the thin edges (H, W) among one photo's maxima."""
    chains, count = ndimage.label(maxima & (strength >= WEAK), np.ones((3, 3)))
    kept = np.zeros(count + 1, bool)
    kept[chains[maxima & (strength >= STRONG)]] = True
    return kept.take(chains)
