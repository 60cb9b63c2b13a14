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
    totals: Floats,
    steps: Floats,
    estimates: Floats,
) -> None:
    """Fills `estimates` for runs of entries. Each run is of one bin, and has a query of its own."""
    filled = 0
    for run in range(len(firsts)):
        entries, length = slice(firsts[run], firsts[run] + lengths[run]), lengths[run]
        block, against = signs[entries], np.zeros(length, np.int32)
        for word in range(signs.shape[1]):
            negative, ones, twos, fours = planes[run, word]
            for at in range(length):
                differing = block[at, word] ^ negative
                against[at] += (
                    _ones(differing & ones)
                    + 2 * _ones(differing & twos)
                    + 4 * _ones(differing & fours)
                )
        size, out = sizes[entries], estimates[filled : filled + length]
        centre, total, step = centres[run], totals[run], steps[run] + steps[run]
        for at in range(length):
            out[at] = centre + size[at] * (total - step * np.float32(against[at]))
        filled += length


@kernel(fastmath=True)
def exact_products(
    table: np.ndarray, entries: np.ndarray, vectors: Floats, chosen: np.ndarray, products: Floats
) -> None:
    """Fills `products` for some rows of a byte table, each with its `chosen` vector."""
    for at in range(len(entries)):
        row, vector, total = table[entries[at]], vectors[chosen[at]], np.float32(0)
        for axis in range(len(row)):
            total += np.float32(row[axis]) * vector[axis]
        products[at] = total
