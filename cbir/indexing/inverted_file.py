"""The few entries of a large table that may have the highest product with a vector.

Each segment is sorted by the bins of a codebook. The codebook says which bins to open, and one bit
an axis says which of their entries are worth reading whole.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.indexing.derived import Tensors
from cbir.indexing.tables import Segment, Table
from cbir.models.devices import keep_freed_memory
from cbir.models.sign_codes import SignCodes
from cbir.training import run_passes

DEVIATIONS_A_SPREAD = 1.25  # as for a normal variable
BOLDNESS = 16  # the deviations by which a bin's best may pass its centre; their tails are long
READ_FOR_EACH_BEST = 32
MOST_THREADS = 4  # each maps a whole segment
PHOTOS_PER_BIN, MOST_BINS, SAMPLED_PER_BIN = 4096, 4096, 32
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


class Tangents(NamedTuple):
    """A score as one plane for each bin: its (B,) value at the centre, and its (B, width) slope."""

    values: Tensor
    slopes: Tensor


class InvertedFile:
    """On the CPU. An entry's vector is its bytes times `steps`."""

    def __init__(self, table: Table, codes: SignCodes, steps: Tensor) -> None:
        self._table, self._codes, self._steps = table, codes, steps
        self.centres, self.deviations = codes.codebook.bins, codes.spreads * DEVIATIONS_A_SPREAD
        starts = np.stack([one["starts"].numpy() for one in table.segments])
        self._starts, self._lengths = starts[:, :-1], np.diff(starts)  # (segments, bins)
        self._firsts = starts[:, -1].cumsum() - starts[:, -1]
        self._hits = self._lengths.sum(axis=0)
        keep_freed_memory()

    def best(
        self, score: Tangents, count: int, opened: int, bonus: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The `count` best entries and their scores, from the best bins that hold `opened` in all.

        The (entries,) `bonus` counts in choosing them, and -inf leaves one out.
        """
        hopes = score.values + BOLDNESS * (score.slopes * self.deviations).norm(dim=1)
        best = hopes.argsort(descending=True, stable=True).numpy()
        bins = np.sort(best[: self._hits[best].cumsum().searchsorted(opened) + 1])
        score, lengths = Tangents(*(one[bins] for one in score)), self._lengths[:, bins]
        estimates, ends = self._estimates(score, bins), lengths.cumsum()
        shifts = (self._starts[:, bins] + self._firsts[:, None] + lengths).ravel() - ends
        if bonus is not None and len(estimates) < len(bonus):
            bonus = bonus[np.arange(len(estimates)) + shifts.repeat(lengths.ravel())]
        if bonus is not None:
            estimates += bonus.numpy()
        chosen = roughly_highest(estimates, READ_FOR_EACH_BEST * count)
        runs = ends.searchsorted(chosen, "right")
        entries, among = chosen + shifts[runs], runs % len(bins)
        offsets = score.values - (score.slopes * self.centres[bins]).sum(dim=1)
        scores = offsets[among] + self._exact(entries, score.slopes, among)
        totals = scores if bonus is None else scores + bonus[chosen]
        kept = totals.topk(min(count, len(totals)), sorted=False).indices
        return torch.from_numpy(entries)[kept], scores[kept]

    def products(self, vector: Tensor, refined: int) -> Tensor:
        """(entries,): rough, but for about the `refined` highest."""
        bins = np.arange(len(self.centres))
        score = Tangents(self.centres @ vector, vector.expand(len(bins), -1))
        estimates = self._estimates(score, bins)
        entries = roughly_highest(estimates, refined)
        estimates[entries] = self._exact(entries, vector[None], np.zeros_like(entries))
        return torch.from_numpy(estimates)

    def _estimates(self, score: Tangents, bins: np.ndarray) -> np.ndarray:
        """For the entries of some ascending bins, in the order of the entries."""
        from cbir.models.sign_products import estimate_products

        queries = [one.numpy() for one in (score.values, *self._codes.queries(score.slopes))]
        starts, lengths = (one.take(bins, axis=1) for one in (self._starts, self._lengths))
        estimates = np.empty(lengths.sum(), np.float32)
        parts = np.split(estimates, lengths.sum(axis=1).cumsum()[:-1])

        def fill(at: int, segment: Segment) -> None:
            codes = segment["signs"].numpy(), segment["sizes"].numpy()
            estimate_products(*codes, starts[at], lengths[at], *queries, parts[at])

        self._each_segment(fill)
        return estimates

    def _exact(self, entries: np.ndarray, vectors: Tensor, chosen: np.ndarray) -> Tensor:
        from cbir.models.sign_products import exact_products

        products, scaled = np.empty(len(entries), np.float32), (vectors * self._steps).numpy()
        bounds = [*entries.searchsorted(self._firsts), len(entries)]

        def fill(at: int, segment: Segment) -> None:
            own, table = slice(*bounds[at : at + 2]), segment["directions"]
            within = entries[own] - self._firsts[at]
            exact_products(table.numpy(), within, scaled, chosen[own], products[own])
            self._table.release("directions", table)

        self._each_segment(fill)
        return torch.from_numpy(products)

    def _each_segment(self, work: Callable[[int, Segment], None]) -> None:
        segments = self._table.segments
        with ThreadPoolExecutor(min(torch.get_num_threads(), MOST_THREADS)) as pool:
            list(pool.map(work, range(len(segments)), segments))


def roughly_highest(values: np.ndarray, count: int) -> np.ndarray:
    """The ascending positions of about so many of the highest finite values."""
    sample, rank = values[::STRIDE], count // STRIDE + 16
    least = np.partition(sample, -rank)[-rank] if rank < len(sample) else -np.inf
    chosen = np.flatnonzero(values >= max(least, np.finfo(np.float32).min))
    if len(chosen) > 2 * count:  # a great many are equal
        chosen = np.sort(chosen[np.argpartition(values[chosen], -count)[-count:]])
    return chosen
