"""The inputs of the regressions: of a photo, a mark, a thing's presence, and the number left.

None of a photo's inputs compares it with the others in the collection once there are marks, so it
gets the same probability in any batch.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.estimating.record import Record
from cbir.retrieval.methods.adaptive import Adaptive, Fit
from cbir.retrieval.words import has_parts, logits

SAMPLE = 128  # photos that stand for all beyond the shortlist
SPANS = np.array([20, 40, 80, 160])  # of the latest photos, whose yields are counted
RANKS = np.array([0, 10, 40, 160])  # of unseen photos, whose scores are landmarks
PHOTOS_IN_PARTS, MOST_IN_PARTS, SCORE_WORTH_PARTS = 256, 8192, 0.15
LARGEST_LEARNT, LARGEST_LEARNT_WITH_PARTS = 5000, 3000  # photos in the simulated collections
SMALL_COLLECTION = 2000
SHORTLISTED, HOPELESS = 1024, 0.02
WORDS_LOGIT = 3  # its place among a photo's inputs
WORDS_SPREAD = 3.0  # logits; what a collection of a few photos is taken to have


class Evidence:
    """Of one query. `method` is called only if there are marks to fit."""

    def __init__(self, queries: QueryBatch, record: Record, method: Callable[[], Adaptive]) -> None:
        self.queries, self.record, self._method = queries, record, method
        self._device, self.text = queries.rows.device, queries.texts[0]
        self.is_fitted = bool((queries.relevant | queries.irrelevant).any())

    @cached_property
    def fit(self) -> Fit:
        return self._method().fitted(self.queries)

    @cached_property
    def marks(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each fitted mark's row, whether it is relevant, and its score had it been left out."""
        if not self.is_fitted:
            return np.empty(0, np.int64), np.empty(0, bool), np.empty(0, np.float32)
        columns = self.fit.columns[0]
        parts = (
            self.queries.rows[0, columns],
            self.queries.relevant[0, columns],
            self.fit.left_out(),
        )
        rows, relevant, scores = (one.numpy(force=True) for one in parts)
        return rows, relevant, scores

    @cached_property
    def unseen(self) -> np.ndarray:
        """bool (N,): the photos that may still be found."""
        unseen = ~self.queries.seen[0].numpy(force=True)
        unseen[self.record.unjudged] = True
        return unseen

    def of_photos(self, rows: np.ndarray) -> np.ndarray:
        """(R, inputs)."""
        scores, parts = self._scores(rows), np.full(len(rows), np.nan, np.float32)
        if self._reads_parts:
            count = np.clip((scores > SCORE_WORTH_PARTS).sum(), PHOTOS_IN_PARTS, MOST_IN_PARTS)
            best = (-scores).argsort()[:count]
            found = self._method().part_scores(self.queries, 0, self._tensor(rows[best]))
            parts[best] = found.amax(dim=1).numpy(force=True)
        return self._inputs(rows, scores, parts)

    @cached_property
    def candidates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best unseen rows and a sample of the others, how many each stands for, and their
        inputs. The ranking has done nearly all the work."""
        if self.is_fitted:
            best = self.fit.listed[0], self.fit.predicted[0], self.fit.best_parts[0]
            rows, scores, parts = (one[self.fit.listed[0] >= 0].numpy(force=True) for one in best)
        else:
            rows, anchors = np.flatnonzero(self.unseen), self._anchors
            rows = (
                rows[np.argpartition(-anchors[rows], SHORTLISTED)[:SHORTLISTED]]
                if len(rows) > SHORTLISTED
                else rows
            )
            scores, parts = self._scores(rows), np.full(len(rows), np.nan, np.float32)
        others = self.unseen.copy()
        others[rows] = False
        unjudged = self.record.unjudged[others[self.record.unjudged]]
        others[unjudged] = False
        # Rows are in hash order, so the first are a random sample.
        left = np.count_nonzero(others)
        more = np.append(unjudged, np.flatnonzero(others[: len(others) - left + SAMPLE])[:SAMPLE])
        weights = np.ones(len(rows) + len(more))
        weights[len(rows) + len(unjudged) :] = max(1, left / SAMPLE)
        rows, scores = np.concatenate([rows, more]), np.concatenate([scores, self._scores(more)])
        parts = np.concatenate([parts, np.full(len(more), np.nan, np.float32)])
        return rows, weights, self._inputs(rows, scores, parts)

    def of_marks(self) -> np.ndarray:
        """(M, inputs)."""
        rows, relevant, scores = self.marks
        indexed = rows < len(self.queries.collection)
        inputs = self._inputs(rows * indexed, scores, np.full(len(rows), np.nan, np.float32))
        return np.column_stack([relevant, inputs])

    @cached_property
    def of_progress(self) -> np.ndarray:
        """(inputs,), to which the photos' and the marks' probabilities are still to be added."""
        wanted, (_, relevant, left_out) = self.record.wanted, self.marks
        ages = np.flatnonzero(wanted[::-1])
        ranked = np.sort(self.candidates[2][:, 0])[::-1]
        landmarks = ranked[RANKS.clip(max=len(ranked) - 1)]
        counts = [
            *(self.record.found, len(wanted), ages[0] if len(ages) else len(wanted)),
            min(int(np.count_nonzero(self.unseen)), self._largest_learnt),
            *np.exp(-2 * ages[:, None] / SPANS).sum(axis=0),
            # Finds that would still be hidden had they not been shown, as in Good and Turing.
            *(left_out[relevant, None] < landmarks).sum(axis=0),
        ]
        return np.concatenate([np.log1p(counts), landmarks, self._of_search])

    def believed_weights(self, probabilities: np.ndarray) -> np.ndarray:
        """How many each candidate stands for. No probability is quite 0, so a large collection's
        hopeless photos would add up to many finds; they count as no more than were learnt from."""
        weights = self.candidates[1]
        sampled = weights > 1
        share = (self._largest_learnt - SHORTLISTED) / max(1, weights[sampled].sum())
        return np.where(sampled & (probabilities <= HOPELESS), weights * min(1, share), weights)

    @property
    def _largest_learnt(self) -> int:
        return LARGEST_LEARNT_WITH_PARTS if has_parts(self.queries.collection) else LARGEST_LEARNT

    @property
    def _reads_parts(self) -> bool:
        return has_parts(self.queries.collection) and bool(self.queries.relevant.any())

    @cached_property
    def _anchors(self) -> np.ndarray:
        assert self.queries.anchors is not None
        return self.queries.anchors[0].numpy(force=True)

    @cached_property
    def _of_search(self) -> np.ndarray:
        _, relevant, left_out = self.marks
        liked, others = np.sort(left_out[relevant]), np.sort(left_out[~relevant])
        anchored = bool(self.queries.anchored[0])
        return np.array([
            *np.log1p([len(liked), len(others)]),
            *(_quantile(liked, share) for share in (0.1, 0.5)),
            *(_quantile(others, share) for share in (0.5, 0.9)),
            *(bool(self.text), anchored and not self.text, self.is_fitted),
            has_parts(self.queries.collection),
        ], np.float32)  # fmt: skip

    @cached_property
    def _words(self) -> tuple[float, float]:
        """The middle and the spread of the photos' logits."""
        size = len(self.queries.collection)
        low, middle = np.quantile(self._logits(np.arange(min(size, 4096))), (0.16, 0.5))
        trust = size / (size + 20)
        return middle, trust * (middle - low) + (1 - trust) * WORDS_SPREAD

    def _logits(self, rows: np.ndarray) -> np.ndarray:
        return logits(self.queries.collection, self.text, self._tensor(rows)).numpy(force=True)

    def _tensor(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(rows).to(self._device)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        if not len(rows):
            return np.empty(0, np.float32)
        if self.is_fitted:
            return self._method().predicted(self.fit, self._tensor(rows)[None])[0].numpy(force=True)
        return np.zeros(len(rows), np.float32) if self.text else self._anchors[rows]

    def _inputs(self, rows: np.ndarray, scores: np.ndarray, parts: np.ndarray) -> np.ndarray:
        own = np.zeros((len(rows), 5), np.float32)
        own[:, 0], own[:, 1], own[:, 2] = scores, np.nan_to_num(parts), ~np.isnan(parts)
        if self.text:
            values = self._logits(rows)
            own[:, WORDS_LOGIT] = values / 10
            if not self.queries.relevant.any():
                middle, spread = self._words
                own[:, 4] = (values - middle) / spread / 4
        return np.hstack([own, np.broadcast_to(self._of_search, (len(rows), len(self._of_search)))])


def of_presence(photos: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For words alone, from the candidates' inputs: the mean logits of the best few photos.

    A small collection has fewer lookalikes, so fewer of its photos are asked to agree.
    """
    best = np.sort(photos[:, WORDS_LOGIT].astype(np.float32))[::-1]
    counts = np.ceil(np.array([1, 3, 10]) * min(1, weights.sum() / SMALL_COLLECTION))
    return np.array([best[:count].mean() for count in counts.astype(int)])


def with_probabilities(
    progress: np.ndarray, photos: np.ndarray, weights: np.ndarray, doubts: np.ndarray
) -> np.ndarray:
    """All the inputs of the number left. `doubts` are the chances that each mark is wrong, and are
    negative for the irrelevant ones."""
    expected = photos * weights
    sums = [expected.sum(), *(expected[photos > least].sum() for least in (HOPELESS, 0.1, 0.4))]
    mistakes = [doubts[doubts > 0].sum(), -doubts[doubts < 0].sum()]
    return np.concatenate([np.log(np.add(sums, 0.1)), np.log1p(mistakes), progress])


def _quantile(ordered: np.ndarray, share: float) -> float:
    return float(ordered[int(share * len(ordered))]) if len(ordered) else 0
