"""The few entries of a large table that may have the highest product with a vector.

Each segment is sorted by the bins of a codebook. The codebook says which bins to open, and one bit
an axis says which of their entries are worth reading whole.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.indexing.derived import Tensors
from cbir.indexing.tables import Table
from cbir.models.sign_codes import SignCodes
from cbir.training import run_passes

PHOTOS_PER_BIN, MOST_BINS, SAMPLED_PER_BIN = 1024, 4096, 32
PHOTOS_PER_CHUNK = 16_384
STRIDE = 61  # of the sample that says how high an estimate must be


def sample_size(photos: int) -> int:
    return SAMPLED_PER_BIN * min(MOST_BINS, max(1, photos // PHOTOS_PER_BIN))


def fitted_codes(sample: Tensor) -> SignCodes:
    codes = SignCodes(sample.shape[1], max(1, len(sample) // SAMPLED_PER_BIN)).to(sample.device)
    run_passes(codes.codebook, sample)
    codes.fit_spreads(sample[:PHOTOS_PER_CHUNK])
    return codes


def sorted_by_bins(codes: SignCodes, table: Tensor, steps: Tensor) -> tuple[Tensor, Tensors]:
    """The order of a byte table's rows, and their arrays in that order."""
    chunks = (codes(some * steps) for some in table.split(PHOTOS_PER_CHUNK))
    bins, signs, sizes = map(torch.cat, zip(*chunks, strict=True))
    order = bins.argsort(stable=True)
    starts = F.pad(bins.bincount(minlength=codes.codebook.size).cumsum(0), (1, 0))
    return order, {"signs": signs[order], "sizes": sizes[order], "starts": starts}


class InvertedFile:
    """On the CPU."""

    def __init__(self, table: Table, codes: SignCodes) -> None:
        self._codes = codes
        self._arrays = [(one["signs"].numpy(), one["sizes"].numpy()) for one in table.segments]
        starts = np.stack([one["starts"].numpy() for one in table.segments])
        self._starts, self._lengths = starts[:, :-1], np.diff(starts)  # (segments, bins)
        self._firsts = starts[:, -1].cumsum() - starts[:, -1]
        self._hits = self._lengths.sum(axis=0)

    def best(self, vector: Tensor, count: int, opened: int, bonus: Tensor | None = None) -> Tensor:
        """About `count` entries, from the best bins that hold `opened` between them.

        The (entries,) `bonus` is added to their products, and -inf leaves one out.
        """
        centres = self._codes.codebook.bins @ vector
        best = centres.argsort(descending=True, stable=True).numpy()
        bins = np.sort(best[: self._hits[best].cumsum().searchsorted(opened) + 1])
        starts, lengths = self._starts[:, bins], self._lengths[:, bins]
        estimates = self.estimates(vector, bins).numpy()
        ends = lengths.cumsum()
        shifts = (starts + self._firsts[:, None] + lengths).ravel() - ends
        if bonus is not None and len(estimates) < len(bonus):
            bonus = bonus[np.arange(len(estimates)) + shifts.repeat(lengths.ravel())]
        if bonus is not None:
            estimates += bonus.numpy()
        chosen = highest(estimates, count)
        return torch.from_numpy(chosen + shifts[ends.searchsorted(chosen, "right")])

    def estimates(self, vector: Tensor, bins: np.ndarray | slice = slice(None)) -> Tensor:
        """The products with the entries of some ascending bins, in the order of the entries."""
        from cbir.models.sign_products import estimate_products

        centres, planes, total, step = self._codes.query(vector)
        query = centres.numpy()[bins], planes.numpy(), total, step
        starts, lengths = (
            np.ascontiguousarray(one[:, bins]) for one in (self._starts, self._lengths)
        )
        estimates = np.empty(lengths.sum(), np.float32)
        parts = np.split(estimates, lengths.sum(axis=1).cumsum()[:-1])
        for arrays, *runs, part in zip(self._arrays, starts, lengths, parts, strict=True):
            estimate_products(*arrays, *runs, *query, part)
        return torch.from_numpy(estimates)


def highest(values: np.ndarray, count: int) -> np.ndarray:
    """The ascending positions of about so many of the highest finite values."""
    sample, rank = values[::STRIDE], count // STRIDE + 16
    least = np.partition(sample, -rank)[-rank] if rank < len(sample) else -np.inf
    chosen = np.flatnonzero(values >= max(least, np.finfo(np.float32).min))
    if len(chosen) > 2 * count:  # a great many are equal
        chosen = np.sort(chosen[np.argpartition(values[chosen], -count)[-count:]])
    return chosen
