"""Euclidean distances, made comparable across descriptors."""

import torch
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.retrieval.batch import QueryBatch

PHOTOS_FOR_THE_MEAN = 1024
DISTANCES_PER_CHUNK = 1 << 22
MAX_ROWS_PER_CHUNK = 8192


def euclidean(first: Tensor, second: Tensor) -> Tensor:
    # One formula for every size, so that a query's result does not depend on its batch.
    return torch.cdist(first, second, compute_mode="use_mm_for_euclid_dist")


class Distances:
    """Each descriptor's distance is divided by its mean between pairs of photos."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.origins: dict[str, Tensor] = {}
        self.means: dict[str, float] = {}
        for name in collection.descriptors:
            # Rows are in hash order, so the first are a random sample.
            sample = collection.vectors(name)[:PHOTOS_FOR_THE_MEAN].float()
            # Measuring from a photo, not from zero, keeps float32 accurate and integers exact.
            self.origins[name], sample = sample[0], sample - sample[0]
            pairs = max(1, len(sample) * (len(sample) - 1))
            self.means[name] = euclidean(sample, sample).fill_diagonal_(0).sum().item() / pairs or 1

    def summed(self, queries: QueryBatch, weights: Tensor, rows: Tensor) -> Tensor:
        """(Q, R): distances from the (R,) `rows` to the graded photos, summed by (Q, M) weights.

        Queries about one class share most of their photos, so each pair is measured once.
        """
        lines, columns = weights.nonzero(as_tuple=True)
        sources, source_index = queries.rows[lines, columns].unique(return_inverse=True)
        mixing = weights.new_zeros(len(queries), len(sources))
        mixing[lines, source_index] = weights[lines, columns]
        graded = {name: queries.vectors(name, sources) - at for name, at in self.origins.items()}
        step = min(MAX_ROWS_PER_CHUNK, max(1, DISTANCES_PER_CHUNK // max(1, len(sources))))
        sums = []
        for chunk in rows.split(step):
            total = weights.new_zeros(len(sources), len(chunk))
            for name, origin in self.origins.items():
                vectors = self.collection.vectors(name).index_select(0, chunk).float() - origin
                total.add_(euclidean(graded[name], vectors), alpha=1 / self.means[name])
            sums.append(mixing @ total)
        return torch.cat(sums, dim=1)
