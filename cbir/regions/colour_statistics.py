"""The colour histogram, centre and covariance of each region."""

import numpy as np
import torch
from torch import Tensor

from cbir.regions.planes import look_up
from cbir.regions.runs import Runs
from cbir.regions.tally import Tally

LIGHTNESS_BINS = 7
# Bin centres along a* and along b*. They crowd round grey, as the colours of photos do.
A_CENTRES = (-24.0, -8.0, 0.0, 8.0, 28.0)
B_CENTRES = (-32.0, -10.0, 0.0, 12.0, 36.0)
HISTOGRAM_BINS = LIGHTNESS_BINS + len(A_CENTRES) * len(B_CENTRES)
MOMENT_COLUMNS = 14
# In CIELAB units squared. It keeps the correlations of a flat region from being noise.
VARIANCE_FLOOR = 0.25

# Colours are rounded to quarters of a unit, and tables say how each quarter is shared among bins.
_QUARTERS = np.arange(-512, 512) / 4
_A_POSITIONS, _B_POSITIONS = (
    torch.tensor(np.interp(_QUARTERS, centres, range(len(centres))), dtype=torch.float32)
    for centres in (A_CENTRES, B_CENTRES)
)
_LEVELS = torch.linspace(0, LIGHTNESS_BINS - 1, 401, dtype=torch.float64)
_LIGHTNESS_SHARES = (1 - (_LEVELS - torch.arange(LIGHTNESS_BINS)[:, None]).abs()).clamp(min=0)


def describe_colour(lab: Tensor, tally: Tally, runs: Runs) -> tuple[Tensor, Tensor]:
    """CIELAB (B, 3, H, W) -> histograms (R, 32) and moments (R, 14).

    The histogram holds the roots of the shares of 7 lightnesses, then of 5 a* by 5 b*; a pixel is
    shared between the nearest bins. The moments are:

    - 0..2: the centre, as L / 50 - 1, asinh(a / 8) and asinh(b / 8);
    - 3..8: the covariance, as log(1 + deviation) of L, a and b and the correlations La, Lb and ab;
    - 9..10: the centre's hue, as a cosine and sine that fade towards grey;
    - 11..13: the correlations of L, a and b with the row, which tell a shaded sky from a wall.
    """
    levels = tally.by(lab[:, 0].mul(4).add_(0.5), len(_LEVELS)).counts()
    lightness, areas = _LIGHTNESS_SHARES.to(lab.device) @ levels, levels.sum(0)
    histogram = torch.cat([lightness, _chroma_histogram(lab, tally)]) / areas
    return histogram.sqrt().T, _moments(lab, runs, areas).T


def _chroma_histogram(lab: Tensor, tally: Tally) -> Tensor:
    a = look_up(_A_POSITIONS, lab[:, 1].mul(4).add_(512.5))
    b = look_up(_B_POSITIONS, lab[:, 2].mul(4).add_(512.5))
    row = len(B_CENTRES)
    cells = tally.by(b.int().add_(a.int(), alpha=row), len(A_CENTRES) * row)
    # A pixel is tallied in the bin at or below it, and its shares of the next three roll there.
    down, across, both = cells.sums(a.frac_(), b.frac_(), a * b)
    own = cells.counts() - down - across + both
    next_ones = (across - both).roll(1, 0) + (down - both).roll(row, 0) + both.roll(row + 1, 0)
    return (own + next_ones).clamp(min=0)


def _moments(lab: Tensor, runs: Runs, areas: Tensor) -> Tensor:
    """The (14, R) moments, from the means of L, a, b and the row, and of their products."""
    one, other = [0, 1, 2, 3, 0, 0, 1, 0, 1, 2], [0, 1, 2, 3, 1, 2, 2, 3, 3, 3]
    planes = lab.double().unbind(1)
    sums = [*map(runs.along, planes), runs.row * runs.length]
    means = runs.by_region(sums) / areas
    products = runs.by_region(
        sums[i] * runs.row if j == 3 else runs.along(planes[i] * planes[j])
        for i, j in zip(one, other, strict=True)
    )
    covariances = products / areas - means[one] * means[other]
    variances = covariances[:4].clamp(min=0)
    spreads = (variances + VARIANCE_FLOOR).sqrt()
    correlations = covariances / (spreads[one] * spreads[other])
    ab = means[1:3]
    moments = [
        means[:1] / 50 - 1,
        (ab / 8).asinh(),
        variances[:3].sqrt().log1p(),
        correlations[4:7],
        ab / (torch.hypot(*ab) + 2),
        correlations[7:],
    ]
    return torch.cat(moments)
