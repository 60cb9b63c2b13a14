"""Methods that learn nothing from feedback."""

import torch

from cbir.errors import require_count
from cbir.indexing.collection import Collection
from cbir.retrieval.batch import QueryBatch, Ranking, shares
from cbir.retrieval.method import Method
from cbir.retrieval.methods.distances import Distances
from cbir.retrieval.selection import NO_ROW, hashed_uniform

# Below 1, so that the best photos stay near the relevant examples and do not just flee the others.
IRRELEVANT_EXAMPLE_WEIGHT = 0.5
MOST_SHUFFLED = 1 << 19  # rows are in hash order, so the first are a random sample


class NearestNeighbours(Method):
    """Nearest to the examples first. With no relevant example, the first relevant mark is one."""

    def __init__(self, collection: Collection) -> None:
        super().__init__(collection)
        self.distances = Distances(collection)

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        liked, disliked = (
            side & queries.starting for side in (queries.relevant, queries.irrelevant)
        )
        weights = shares(liked) - IRRELEVANT_EXAMPLE_WEIGHT * shares(disliked)
        every_row = torch.arange(len(self.collection), device=weights.device)
        return queries.best(-self.distances.summed(queries, weights, every_row), count)


class RandomOrder(Method):
    """A shuffle that depends on the seed and on the query's first photo."""

    def __init__(self, collection: Collection, seed: int = 0) -> None:
        super().__init__(collection)
        self.seed = require_count("seed", seed, least=0)

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        rows = torch.arange(min(len(self.collection), MOST_SHUFFLED), device=queries.rows.device)
        if queries.scope and len(self.collection) > MOST_SHUFFLED:
            rows = queries.scope.rows[:MOST_SHUFFLED] if queries.scope.count else rows
        listed = rows.expand(len(queries), -1)
        listed = listed.masked_fill(queries.has_seen(listed), NO_ROW)
        return queries.best(hashed_uniform(self.seed, queries.rows[:, :1], rows), count, listed)
