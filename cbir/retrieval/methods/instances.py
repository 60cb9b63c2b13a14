"""Multiple-instance learning: which part of the relevant photos is the thing that is sought."""

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.indexing.collection import Collection
from cbir.models.part_space import PartSpace
from cbir.regions.codes import decoded
from cbir.regions.parts import PART_CODES, PARTS
from cbir.retrieval.batch import QueryBatch

MARKS = 160
RIDGE = 1.0
SHARPNESS = (2, 3, 4)  # of each step's choice among a photo's parts, per deviation of their scores
PHOTOS_KEPT = 8192


class Instances:
    """Alternates between picking each marked photo's best part and ridge regression on those."""

    def __init__(self, collection: Collection, space: PartSpace) -> None:
        self.collection, self.space = collection, space
        size, device = len(collection), collection.device
        shape = min(size, PHOTOS_KEPT), PARTS, space.projection.shape[1]
        self._pool = torch.empty(shape, dtype=torch.half, device=device)
        self._slots, self._used = torch.full((size,), -1, device=device), 0

    def parts(self, rows: Tensor) -> Tensor:
        """(R, P, A): the whitened parts of up to `PHOTOS_KEPT` photos of the collection."""
        new = rows[self._slots[rows] < 0].unique()
        if self._used + len(new) > len(self._pool):
            new, self._used = rows.unique(), 0
            self._slots.fill_(-1)
        if len(new):
            slots = torch.arange(self._used, self._used + len(new), device=rows.device)
            self._pool[slots] = self._whitened(self.collection.take(PART_CODES, new)).half()
            self._slots[new], self._used = slots, self._used + len(new)
        return self._pool.index_select(0, self._slots[rows]).float()

    def fit(self, queries: QueryBatch, line: int, columns: Tensor) -> Tensor:
        """(A,): scores a part. `columns` are some of one query's graded photos, the best first."""
        columns, size = columns[:MARKS], len(self.collection)
        rows, relevant = queries.rows[line, columns], queries.relevant[line, columns]
        parts = self.parts(rows.clamp(max=size - 1))
        if (outside := rows >= size).any():
            parts[outside] = self._whitened(queries.vectors(PART_CODES, rows[outside]).byte())
        boxed = queries.boxed[line, columns]
        within = queries.parts_within(torch.full_like(columns[boxed], line), columns[boxed])
        in_boxes = F.normalize((within[..., None] * parts[boxed]).sum(dim=1), dim=1)

        signs = relevant / relevant.sum() - ~relevant / (~relevant).sum().clamp(min=1)
        weights = signs @ parts.mean(dim=1) + in_boxes.sum(dim=0) / max(1, len(in_boxes))
        ridge = RIDGE * torch.eye(len(rows), device=rows.device)
        for sharpness in SHARPNESS:
            scores = parts @ weights
            shares = (scores * (sharpness / scores.std().clamp(min=1e-9))).softmax(dim=1)
            best = F.normalize((shares[:, None] @ parts)[:, 0], dim=1)
            best[boxed] = in_boxes
            weights = torch.linalg.solve(best @ best.T + ridge, relevant.float()) @ best
        return weights

    def _whitened(self, codes: Tensor) -> Tensor:
        return self.space.whitened(decoded(codes))
