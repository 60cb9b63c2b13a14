"""The photos that are worth comparing with each, from stored vectors."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.retrieval.duplicates.outlines import orientation_free, outlines

NEIGHBOURS, CANDIDATES = 12, 6
LEAF, TREES, SAMPLE = 4096, 4, 256
# In nats: the most that one descriptor may say, and the least that n must, over the root of n.
MOST_EVIDENCE, LEAST_EVIDENCE = 5.0, 1.7
DIMENSIONS = 4, 30
FEW_PHOTOS = 128  # too few to show what is usual, and quickly compared
SAME_OUTLINE = 0.15
OUTLINE = "outline"
CHANCE_OF_A_FALSE_PAIR, MOST_RATIO = 0.01, 0.3  # for vectors, which no picture confirms


def candidates(
    collection: Collection,
    rows: np.ndarray,
    other: Collection,
    among: np.ndarray,
    descriptors: list[str],
) -> list[list[int]]:
    """For each of `rows`, a few of the `other` collection's rows `among`, likeliest first.

    A copy stands out by being much nearer than a photo's other neighbours are. The descriptors'
    evidence of that is summed, since each survives some edits and not others.
    """
    from scipy.sparse import csr_array

    names, shape = [*descriptors, OUTLINE], (len(rows), len(other))
    least, sums = LEAST_EVIDENCE * len(names) ** 0.5 * (len(among) > FEW_PHOTOS), csr_array(shape)
    for name in names:
        queries = _vectors(collection, name, rows)
        same = other is collection and len(rows) == len(among)
        vectors = queries if same else _vectors(other, name, among).to(queries.device)
        distances, nearest = (one.cpu().numpy() for one in _neighbours(queries, vectors))
        evidence = _evidence(distances, vectors)
        if name == OUTLINE:  # nothing stands out where most photos are copies of one
            evidence += least * (distances < SAME_OUTLINE)
        if other is collection:
            evidence[among[nearest] == rows[:, None]] = 0
        askers = np.arange(len(rows)).repeat(nearest.shape[1])
        sums = sums + csr_array((evidence.ravel(), (askers, among[nearest].ravel())), shape)
    likely = []
    for start, end in pairwise(sums.indptr.tolist()):
        best = start + (-sums.data[start:end]).argsort(kind="stable")[:CANDIDATES]
        likely.append(sums.indices[best[sums.data[best] > least]].tolist())
    return likely


def near_vectors(collection: Collection, rows: np.ndarray) -> set[tuple[int, int]]:
    """The pairs of `rows` that lie, by every descriptor, much nearer than chance would put any."""
    each = []
    for name in collection.descriptors:
        vectors = _vectors(collection, name, rows)
        distances, nearest = (one.cpu().numpy() for one in _neighbours(vectors, vectors))
        ratios, dimension = _distance_ratios(distances, vectors)
        chances = (
            NEIGHBOURS * len(rows) * ratios.clip(max=1) ** np.clip(dimension, 1, DIMENSIONS[1])
        )
        first, place = np.nonzero((chances < CHANCE_OF_A_FALSE_PAIR) & (ratios < MOST_RATIO))
        pairs = zip(rows[first].tolist(), rows[nearest[first, place]].tolist(), strict=True)
        each.append({pair for pair in pairs if pair[0] != pair[1]})
    return set.intersection(*each)


def _vectors(collection: Collection, name: str, rows: np.ndarray) -> Tensor:
    if name == OUTLINE:
        return torch.from_numpy(orientation_free(outlines(collection)[rows])).to(collection.device)
    return collection.take(name, torch.from_numpy(rows))


def _evidence(distances: np.ndarray, vectors: Tensor) -> np.ndarray:
    """Minus the log of the chance of lying so near, for points that are scattered evenly.

    That is the ratio to the last neighbour's distance, to the power of the intrinsic dimension.
    """
    ratios, dimension = _distance_ratios(distances, vectors)
    return np.clip(-np.clip(dimension, *DIMENSIONS) * np.log(ratios), 1e-3, MOST_EVIDENCE)


def _distance_ratios(distances: np.ndarray, vectors: Tensor) -> tuple[np.ndarray, float]:
    """Each distance over that of the last neighbour, and the intrinsic dimension."""
    usual = (
        _exact_neighbours(vectors[:: max(1, len(vectors) // SAMPLE)], vectors)[0].cpu().numpy()
        + 1e-6
    )
    rank, middle = NEIGHBOURS - 1, NEIGHBOURS // 2 - 1  # a vector is its own neighbour 0
    growth = np.median(np.log(usual[:, -1] / usual[:, min(middle, len(vectors) - 1)]))
    # The last neighbour may be a copy too, if it is very near.
    last = np.maximum(distances[:, -1:], np.median(usual[:, -1]) / 2)
    return (distances + 1e-9) / last, np.log(rank / middle) / (growth + 1e-6)


def _neighbours(queries: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Each query's distances to its nearest vectors, and their positions.

    Exact if either are few, and otherwise the best that the leaves of a random projection forest
    hold.
    """
    if min(len(queries), len(vectors)) <= LEAF * TREES // 2:
        return _exact_neighbours(queries, vectors)
    shape = len(queries), TREES, NEIGHBOURS
    distances = torch.empty(shape, device=queries.device)
    nearest = torch.empty(shape, dtype=torch.long, device=queries.device)
    all_asking, all_held = (torch.arange(len(one), device=one.device) for one in (queries, vectors))
    for tree in range(TREES):
        rng = np.random.default_rng(tree)
        for asking, held in _leaves(queries, vectors, all_asking, all_held, rng):
            distances[asking, tree], within = _exact_neighbours(queries[asking], vectors[held])
            nearest[asking, tree] = held[within]
    nearest, order = nearest.flatten(1).sort()
    distances = distances.flatten(1).gather(1, order)
    distances[:, 1:].masked_fill_(nearest[:, 1:] == nearest[:, :-1], torch.inf)
    distances, best = distances.topk(NEIGHBOURS, largest=False)
    return distances, nearest.gather(1, best)


def _leaves(
    queries: Tensor, vectors: Tensor, asking: Tensor, held: Tensor, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor]]:
    """Halves the vectors along a sample's direction of great variance, until they are few."""
    if not len(asking):
        return
    if len(held) <= LEAF:
        yield asking, held
        return
    sample = vectors[held[torch.from_numpy(rng.integers(len(held), size=64)).to(held.device)]]
    sample = sample.float() - sample.float().mean(0)
    direction = sample.T @ (sample @ sample[0])
    projections, order = _projections(vectors, held, direction).sort()
    below, half = (
        _projections(queries, asking, direction) < projections[len(held) // 2],
        len(held) // 2,
    )
    yield from _leaves(queries, vectors, asking[below], held[order[:half]], rng)
    yield from _leaves(queries, vectors, asking[~below], held[order[half:]], rng)


def _projections(vectors: Tensor, positions: Tensor, direction: Tensor) -> Tensor:
    """The projections onto `direction` of the vectors at `positions`."""
    return torch.cat([vectors[chunk].float() @ direction for chunk in positions.split(LEAF)])


def _exact_neighbours(queries: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    count, results = min(NEIGHBOURS, len(vectors)), []
    for chunk in queries.split(LEAF // 2):
        distances, nearest = [], []
        for first in range(0, len(vectors), LEAF):
            between = torch.cdist(chunk.float(), vectors[first : first + LEAF].float())
            best = between.topk(min(count, between.shape[1]), largest=False)
            distances.append(best.values)
            nearest.append(best.indices + first)
        best = torch.cat(distances, 1).topk(count, largest=False)
        results.append((best.values, torch.cat(nearest, 1).gather(1, best.indices)))
    return torch.cat([one for one, _ in results]), torch.cat([one for _, one in results])
