"""The measures that papers report, for the order in which a query showed its photos."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

CUTOFFS, NDCG_CUTOFF = (1, 5, 10, 20, 100), 10
ANMRR_PENALTY = 1.25  # a photo beyond the limit K has the rank 1.25 K

Measures = dict[str, float | None]


def measures(gains: Tensor, ideal: Tensor, most_sought: int, among: int) -> Measures:
    """The measures' means over Q queries of one class, as trec_eval or MPEG-7 defines each.

    `gains` is (Q, shown), and 0 for an irrelevant photo. `ideal` is (Q, sought): the gains of the
    photos that each query seeks, the highest first. `most_sought` is the largest `sought` of any
    class, and `among` the number of photos that could be shown. What needs more photos than were
    shown is None, but average precision and nDCG count a photo that was not shown as missed.
    """
    gains, ideal, shown, sought = gains.double(), ideal.double(), gains.shape[1], ideal.shape[1]
    relevant, ranks = gains > 0, torch.arange(1, shown + 1)
    precisions = relevant.cumsum(dim=1) / ranks.double()

    def reaches(rank: int) -> bool:
        return shown >= min(rank, among)

    limit = min(4 * sought, 2 * most_sought)
    within = relevant & (ranks <= limit)
    total = (ranks * within).sum(dim=1) + ANMRR_PENALTY * limit * (sought - within.sum(dim=1))
    best = (1 + sought) / 2
    each = {
        "average_precision": (precisions * relevant).sum(dim=1) / sought,
        **{
            f"precision_at_{k}": relevant[:, :k].sum(dim=1).double() / k if reaches(k) else None
            for k in CUTOFFS
        },
        "ndcg": _dcg(gains) / _dcg(ideal),
        f"ndcg_at_{NDCG_CUTOFF}": _dcg(gains[:, :NDCG_CUTOFF]) / _dcg(ideal[:, :NDCG_CUTOFF])
        if reaches(NDCG_CUTOFF)
        else None,
        "anmrr": (total / sought - best) / (ANMRR_PENALTY * limit - best)
        if reaches(limit)
        else None,
    }
    return {name: None if one is None else float(one.mean()) for name, one in each.items()}


def over_queries(classes: Iterable[tuple[int, Mapping[str, float | None]]]) -> Measures:
    """The means over all queries, from each class's number of queries and its means."""
    counts, each = zip(*classes, strict=True)
    return {
        name: None
        if any(one[name] is None for one in each)
        else sum(count * one[name] for count, one in zip(counts, each, strict=True)) / sum(counts)
        for name in each[0]
    }


def _dcg(gains: Tensor) -> Tensor:
    return gains @ torch.arange(2, gains.shape[1] + 2, dtype=gains.dtype).log2().reciprocal()
