"""The scan of `SignCodes`. Torch cannot count bits, and NumPy takes five times as long."""

from typing import Any

import numpy as np
from numba.extending import intrinsic

from cbir.models.kernels import Floats, kernel


def _counting_ones(context: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_ones: Any = intrinsic(_counting_ones)


@kernel()
def estimate_products(
    signs: np.ndarray,
    sizes: Floats,
    firsts: np.ndarray,
    lengths: np.ndarray,
    centres: Floats,
    planes: np.ndarray,
    total: float,
    step: float,
    estimates: Floats,
) -> None:
    """Fills `estimates` for runs of entries, each of one bin, whose centre's product is given."""
    filled, whole, twice = 0, np.float32(total), np.float32(2 * step)
    for run in range(len(firsts)):
        for entry in range(np.uint64(firsts[run]), np.uint64(firsts[run] + lengths[run])):
            against = 0
            for word in range(signs.shape[1]):
                differing = signs[entry, word] ^ planes[0, word]
                against += (
                    _ones(differing & planes[1, word])
                    + 2 * _ones(differing & planes[2, word])
                    + 4 * _ones(differing & planes[3, word])
                )
            estimates[filled] = centres[run] + sizes[entry] * (whole - twice * np.float32(against))
            filled += 1
