"""Feedback by a Gaussian process that learns which descriptors matter to each query."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from cbir.errors import require_count, require_number
from cbir.indexing.collection import Collection
from cbir.retrieval.batch import QueryBatch, Ranking
from cbir.retrieval.distances import Distances
from cbir.retrieval.gaussian_process import fit_kernel_weights
from cbir.retrieval.method import Method
from cbir.retrieval.picsom import PicSOM

PRIOR = {"dinov2": 60}  # the weight that a descriptor starts with; 1 unless it is listed
MAX_MARKS = 1024
KERNEL_VALUES_PER_CHUNK = 1 << 22
BEST_ANCHORED = 0.7  # how likely it is that the anchors' best photo is relevant
NOISE, NOISE_STRENGTH = 0.05, 4.0


class Adaptive(Method):
    """Regresses 1 for relevant and 0 for irrelevant on one Gaussian kernel a descriptor.

    A kernel is exp(-`sharpness` d^2 / s), where s is the standard deviation of d^2 between pairs
    of photos. The kernels' weights, and the share of marks that are mistakes, are fitted to each
    query in `steps` steps. Until a photo is relevant, the search is PicSOM's breadth-first one.
    """

    def __init__(
        self,
        collection: Collection,
        sharpness: float = 0.4,
        steps: int = 3,
        prior: Mapping[str, float] | None = None,
    ) -> None:
        super().__init__(collection)
        self.sharpness = require_number("sharpness", sharpness, 1e-3, 1e3)
        self.steps = require_count("steps", steps, least=0)
        self.distances = Distances(collection)
        given = PRIOR if prior is None else prior
        shares = [require_number("a prior", given.get(n, 1), 1e-6) for n in collection.descriptors]
        count, total = len(shares), sum(shares)
        self.prior = torch.tensor([s / total for s in shares] + [NOISE], device=collection.device)
        self.strength = torch.tensor([1.0] * count + [NOISE_STRENGTH], device=collection.device)

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        rows, graded, targets = _training_set(queries)
        sources, source_index = rows.unique(return_inverse=True)
        vectors = {name: self.distances.of(queries, name, sources) for name in self._spreads}
        expected = _expected_relevance(queries)
        size = len(self.collection)
        targets = targets - expected.gather(1, rows.clamp(max=size - 1)) * (rows < size)
        weights, coefficients = self._fit(vectors, source_index, targets, graded)
        mixing = weights.new_zeros(len(queries), len(sources))
        mixing.scatter_add_(1, source_index, coefficients)

        scores = expected
        for span in self.distances.spans(len(sources)):
            for number, name in enumerate(vectors):
                kernel = self._kernel(name, vectors[name], self.distances.within(name, span))
                scores[:, span].addmm_(mixing * weights[:, number, None], kernel)
        ranking = replace(queries, anchors=None).best(scores, count, weights=weights[:, :-1])
        if (unmarked := queries.anchored & ~graded.any(dim=1)).any():
            ranking = ranking.except_for(unmarked, queries.best(torch.zeros_like(scores), count))
        if queries.browsing.any():
            return ranking.except_for(
                queries.browsing, PicSOM(self.collection).rank(queries, count)
            )
        return ranking

    @property
    def _spreads(self) -> dict[str, float]:
        return self.distances.squared_spreads

    def _kernel(self, name: str, first: Tensor, second: Tensor) -> Tensor:
        scale = self.sharpness / self._spreads[name]
        exponent = (first * (2 * scale)) @ second.mT
        exponent -= scale * first.square().sum(dim=-1).unsqueeze(-1)
        exponent -= scale * second.square().sum(dim=-1).unsqueeze(-2)
        # The floor keeps products clear of denormal numbers, which are very slow.
        return exponent.clamp_(-30, 0).exp_()

    def _fit(
        self, vectors: dict[str, Tensor], index: Tensor, targets: Tensor, graded: Tensor
    ) -> tuple[Tensor, Tensor]:
        step = max(1, KERNEL_VALUES_PER_CHUNK // (len(vectors) * index.shape[1] ** 2))
        fits = []
        for part in (slice(first, first + step) for first in range(0, len(index), step)):
            marked = {name: rows[index[part]] for name, rows in vectors.items()}
            kernels = torch.stack([self._kernel(name, x, x) for name, x in marked.items()], dim=1)
            fits.append(
                fit_kernel_weights(
                    kernels, targets[part], graded[part], self.prior, self.strength, self.steps
                )
            )
        weights, coefficients = zip(*fits, strict=True)
        return torch.cat(weights), torch.cat(coefficients)


def _expected_relevance(queries: QueryBatch) -> Tensor:
    """(Q, N): the process's prior mean. Anchors set it, and so stay in the score as marks come."""
    if queries.anchors is None:
        return torch.zeros(len(queries), len(queries.collection), device=queries.rows.device)
    below_the_best = queries.anchors.amax(dim=1, keepdim=True) - queries.anchors
    return BEST_ANCHORED * (1 - below_the_best) * queries.anchored[:, None]


def _training_set(queries: QueryBatch) -> tuple[Tensor, Tensor, Tensor]:
    """(Q, M) rows, whether each is graded, and its target. Past MAX_MARKS, the latest are kept."""
    graded = queries.verdicts != 0
    width = min(max(1, int(graded.sum(dim=1).max())), MAX_MARKS)
    priority = graded * torch.arange(1, graded.shape[1] + 1, device=graded.device)
    # The first relevant photos define the search, so half the room is theirs.
    first_relevant = queries.relevant & (queries.relevant.cumsum(dim=1) <= MAX_MARKS // 2)
    kept = (priority + first_relevant * graded.shape[1]).topk(width).indices
    graded = graded.gather(1, kept)
    return queries.rows.gather(1, kept) * graded, graded, queries.relevant.gather(1, kept).float()
