"""PicSOM's relevance feedback: section 2.2 of Koskela, Laaksonen and Oja."""

import math
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from cbir.errors import require_count, require_number
from cbir.indexing.collection import Collection
from cbir.models import FeedbackConvolution
from cbir.retrieval.batch import QueryBatch, Ranking, shares
from cbir.retrieval.method import Method
from cbir.retrieval.selection import members_of


class PicSOM(Method):
    """Spreads marks over each descriptor's map, and sums a photo's values over the maps.

    Photos that share a unit are ordered by their values on the other maps, and then by the hash
    of their content. `kernel` gives the lengths of the triangles as multiples of the original
    software's, which are sqrt(S) / 2 on a map of side S: 1, 2, 4 and 8. Until a photo is relevant,
    the search is breadth first: the top level's visual labels, then the next level's, away from
    what was rejected.
    """

    def __init__(
        self,
        collection: Collection,
        candidates: int = 100,
        kernel: float | Sequence[float] = (0.5, 1.5, 4.5),
    ) -> None:
        super().__init__(collection)
        self.candidates = require_count("candidates", candidates)
        multiples = kernel if isinstance(kernel, list | tuple) and kernel else [kernel]
        self.kernel = [require_number("a kernel's length", one, 0, 1000) for one in multiples]
        self.trees = collection.quantised("tssom")

    def marks(self, queries: QueryBatch, name: str, level: int = -1) -> Tensor:
        """(Q, S, S): +1/n at the units of the n relevant photos, and -1/n at the irrelevant."""
        side = math.isqrt(len(self.trees[name].levels[level].labels))
        values = shares(queries.relevant) - shares(queries.irrelevant)
        field = values.new_zeros(len(queries), side * side)
        field.scatter_add_(1, queries.units("tssom", name, level), values)
        return field.view(-1, side, side)

    def qualification(self, queries: QueryBatch, name: str, level: int = -1) -> Tensor:
        """(Q, S, S): the marks after low-pass filtering."""
        marks = self.marks(queries, name, level)
        original = math.sqrt(marks.shape[1]) / 2
        return FeedbackConvolution(*(max(1, one * original) for one in self.kernel))(marks)

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        fields = {name: self.qualification(queries, name).flatten(1) for name in self.trees}
        browsing = queries.browsing
        proposals = [self._best_units(queries, name, fields[name], count) for name in self.trees]
        if browsing.any():
            proposals.append(self._upper_labels(queries, browsing, count))
        rows = queries.shortlist(proposals, max(count, self.candidates))

        values = torch.stack([self._at(rows, fields[name], name) for name in self.trees])
        scores = values.sum(dim=0)
        if browsing.any():
            scores = torch.where(browsing[:, None], self._breadth_first(queries, rows), scores)
        # A map counts by how far it lifts the photos that are proposed.
        weights = (values.clamp(min=0) * (rows >= 0)).sum(dim=2).T
        return queries.best(scores, count, rows, weights)

    def _at(self, rows: Tensor, field: Tensor, name: str, level: int = -1) -> Tensor:
        return field.gather(1, self.trees[name].levels[level].units[rows])

    def _best_units(
        self, queries: QueryBatch, name: str, field: Tensor, count: int
    ) -> tuple[Tensor, Tensor]:
        """The photos in the best units that still hold an unseen one."""
        bottom = self.trees[name].levels[-1]
        seen = torch.zeros_like(field).scatter_add_(
            1, queries.units("tssom", name), queries.indexed.to(field.dtype)
        )
        open_field = field.masked_fill(seen >= bottom.hits.to(field.dtype), -torch.inf)
        wanted = min(max(self.candidates, count), field.shape[1])
        units = open_field.topk(wanted, sorted=False).indices
        return members_of(bottom, units, bottom.hits[units])

    @cached_property
    def _depths(self) -> Tensor:
        """(N,): the highest level on which a photo is a visual label, or one past the bottom."""
        deepest = max(len(tree.levels) for tree in self.trees.values())
        depths = torch.full((len(self.collection),), deepest, device=self.collection.device)
        for level in reversed(range(deepest)):
            for tree in self.trees.values():
                if level < len(tree.levels):
                    depths[tree.levels[level].labels] = level
        return depths

    def _upper_labels(
        self, queries: QueryBatch, browsing: Tensor, count: int
    ) -> tuple[Tensor, Tensor]:
        """The visual labels of as many levels as it takes to fill a round."""
        too_few = torch.bincount(self._depths).cumsum(0) < queries.rows.shape[1] + count
        labels = (self._depths <= too_few.sum()).nonzero()[:, 0]
        return browsing.nonzero(), labels

    def _breadth_first(self, queries: QueryBatch, rows: Tensor) -> Tensor:
        """Only rejections are on the maps, so values lie in [-1, 0] and never outweigh a level."""
        values = [
            self._at(rows, self.qualification(queries, name, level).flatten(1), name, level)
            for name, tree in self.trees.items()
            for level in range(len(tree.levels))
        ]
        return torch.stack(values).mean(dim=0) / 2 - self._depths[rows]
