"""Free words while most photos still wait for the descriptor that reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.parallel import in_parallel
from cbir.retrieval.methods.prior import priors_of
from cbir.retrieval.phrases import phrase_vector
from cbir.store.shards import Column

LEAST_DESCRIBED, MOST_LEARNT_FROM = 24, 8192
CANDIDATES = (12, 12)  # described at once in each step; the second learns from the first
RIDGE = 1.0
VECTORS_KEPT = 10_000

# By stage key and content. While a folder is indexed, each snapshot would describe them again.
_VECTORS: dict[tuple[str, int], Tensor] = {}


@dataclass(frozen=True)
class EarlyWords:
    """Predicts the missing logits from another descriptor, and describes the best candidates."""

    collection: Collection
    stage: str  # the key of the descriptor that is awaited
    encoder: Any  # its class
    describe: Callable[[int], Tensor]  # a row's vector, computed now
    problem: str | None  # why it is not being computed

    def require(self) -> None:
        if not self.encoder.is_on_disk():
            cause = self.problem or "their weights are still being downloaded"
            raise CbirError(f"this index cannot search by free words yet: {cause}")

    def logits(self, text: str) -> Tensor:
        collection, size = self.collection, len(self.collection)
        phrase = phrase_vector(self.encoder, text, collection.device)
        with collection.store.reading() as index:
            column = Column(index, self.stage)
        known, exact = torch.from_numpy(column.has(collection.contents)), torch.zeros(size)
        if known.any():
            exact[known] = torch.from_numpy(
                column.scan(
                    collection.contents[known.numpy()], lambda block: block @ phrase.numpy()
                )
            )
        tried = known.clone()

        def describe(rows: Tensor) -> None:
            tried[rows] = True
            vectors = in_parallel(self._vector, rows.tolist())
            for row, vector in zip(rows.tolist(), vectors, strict=True):
                exact[row], known[row] = vector.float() @ phrase, True

        # Rows are in hash order, so the first are a random sample.
        describe((~known).nonzero()[: max(0, LEAST_DESCRIBED - int(known.sum())), 0])
        for count in CANDIDATES:
            hopes = self._predicted(exact, known).masked_fill(tried, -torch.inf)
            describe(hopes.topk(min(count, int((~tried).sum()))).indices)
        return exact.where(known, self._predicted(exact, known)).to(collection.device)

    def _vector(self, row: int) -> Tensor:
        key = self.stage, int(self.collection.contents[row])
        if (vector := _VECTORS.get(key)) is None:
            if len(_VECTORS) >= VECTORS_KEPT:
                _VECTORS.clear()
            vector = _VECTORS[key] = self.describe(row)
        return vector

    def _predicted(self, exact: Tensor, known: Tensor) -> Tensor:
        """By ridge regression on the descriptor that counts for most."""
        if not known.any():
            return exact
        priors = priors_of(self.collection)
        name = max(priors, key=lambda one: priors[one].weight)
        # The best known photos are always among those learnt from.
        order = exact.masked_fill(~known, -torch.inf).argsort(descending=True)[: int(known.sum())]
        rows = torch.cat([order[:256], order[256:].sort().values])[:MOST_LEARNT_FROM]
        sample = self.collection.take(name, rows).float().cpu()
        centre, level = sample.mean(dim=0), exact[rows].mean()

        def features(vectors: Tensor) -> Tensor:
            return F.normalize(vectors.float().cpu() - centre, dim=1)

        inputs = features(sample)
        gram = inputs.T @ inputs + RIDGE * torch.eye(inputs.shape[1])
        weights = torch.linalg.solve(gram, inputs.T @ (exact[rows] - level))
        return level + self.collection.scan(name, lambda block: features(block) @ weights).cpu()
