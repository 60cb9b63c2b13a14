"""What a Gaussian process predicts of a photo's directions, and planes that stand in for it."""

from typing import NamedTuple

from torch import Tensor

from cbir.indexing.inverted_file import Tangents
from cbir.retrieval.methods.gaussian_process import kernel_of

UPHILL = 1.5  # deviations from a bin's centre, towards its best photos; more overshoots


class Prediction(NamedTuple):
    """For Q queries of M marks: `linear` . x + the sum of `alphas` exp(`scaled` . x - `total`)."""

    scaled: Tensor  # (Q, M, width)
    alphas: Tensor  # (Q, M)
    total: Tensor  # (Q,)
    linear: Tensor  # (Q, width)

    def tangents(self, line: int, centres: Tensor, deviations: Tensor) -> Tangents:
        """One query's plane for each of some bins, whose photos have (width,) `deviations`.

        Among millions, the best photos by any one plane are seldom the best by the process.
        """
        scaled, alphas, total, linear = (one[line] for one in self)
        exponents, spread = centres @ scaled.T - total, scaled * deviations
        # In terms of the marks, which are fewer than the axes: the step up the slope, and its end.
        pulls = kernel_of(exponents.clone()) * alphas
        steps = pulls @ (spread @ spread.T)
        steps *= UPHILL * (steps * pulls).sum(dim=1, keepdim=True).clamp(min=1e-30).rsqrt()
        pulls = kernel_of((exponents + steps).clamp_(max=0)) * alphas
        values = (pulls * (1 - steps)).sum(dim=1) + centres @ linear
        return Tangents(values, pulls @ scaled + linear)
