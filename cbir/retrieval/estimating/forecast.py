"""One search's probabilities, doubtful marks and number left, as its marks stand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.estimating.evidence import Evidence, of_presence, with_probabilities
from cbir.retrieval.estimating.networks import probability, regress
from cbir.retrieval.estimating.record import Record, finds_by_round, judged_once
from cbir.retrieval.estimating.sampling import Check, check_of
from cbir.retrieval.methods.adaptive import Adaptive
from cbir.retrieval.search import FOUND, Search, Verdict

RECALL, CONFIDENCE = 0.9, 0.92
TAIL = 0.07  # rounding to whole photos widens an interval, so this one holds about 90%
GOOD, SURE, DOUBTFUL = 0.5, 0.8, 0.25  # probabilities: of a match, and of a mark being wrong
WORTH_A_SHEET = 25  # sure photos; more than a round holds
UNKNOWN = 0.02  # a photo's probability while nothing says what is sought
LEAST_JUDGED = 20  # before a search can be done, unless no photo is left


@dataclass(frozen=True)
class Estimate:
    """`low` and `high` bound the number of photos still to find, with 90% probability."""

    found: int
    left: int  # the median
    low: int
    high: int
    done: bool  # whether 90% have probably been found
    confidence: float  # the probability of that
    finds: list[int]  # by round
    check: Check | None = None


class Forecast:
    def __init__(self, search: Search, queries: QueryBatch, method: Callable[[], Adaptive]) -> None:
        self._search, self._collection = search, queries.collection
        self.evidence = Evidence(queries, Record.of(search, queries.collection), method)
        self.has_query = bool(search.text) or not queries.browsing[0]

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """The model's, whatever the marks and the filter say of these photos."""
        if not (self.has_query and len(rows)):
            return np.full(len(rows), UNKNOWN, np.float32)
        return self._presence * probability("photo", self.evidence.of_photos(rows))

    def all_probabilities(self) -> np.ndarray:
        """(N,). A mark gives 1 or 0, the filter 0, and folded copies share one."""
        search, collection = self._search, self._collection
        scope, values = search.scope(collection), np.zeros(len(collection), np.float32)
        rows = scope.rows.numpy(force=True)
        values[rows] = self.probabilities(rows)
        grades = search.indexed_examples() | search.grades()
        for row, grade in zip(collection.rows_of_ids(grades), grades.values(), strict=True):
            if row >= 0 and grade != Verdict.SKIPPED:
                values[scope.shown_as[row]] = grade in FOUND
        return values[scope.shown_as] * scope.passing

    def of_photos(self, photos: Iterable[int]) -> list[float]:
        """`probabilities`, by id."""
        return self.probabilities(self._collection.rows_of_ids(photos)).tolist()

    def count_of(self, least: float) -> int:
        """About how many unseen photos have at least this probability."""
        if not (self.has_query and self.evidence.unseen.any()):
            return 0
        return round(self.evidence.candidates[1][self._candidates >= least].sum())

    @property
    def has_good_match(self) -> bool:
        return self.count_of(GOOD) > 0

    def doubts(self) -> dict[int, float]:
        """For each photo whose mark looks wrong, the probability that it is wanted; worst first."""
        if not self.has_query:
            return {}
        (rows, relevant, _), once = self.evidence.marks, judged_once(self._search)
        worst = [
            at for at in (-np.abs(self._doubts)).argsort() if abs(self._doubts[at]) >= DOUBTFUL
        ]
        return {
            photo: float(relevant[at] - self._doubts[at])
            for at in worst
            if rows[at] < len(self._collection)
            and (photo := int(self._collection.ids[rows[at]])) in once
        }

    def estimate(self) -> Estimate:
        record, unseen = self.evidence.record, int(np.count_nonzero(self.evidence.unseen))
        spare = int(record.found * (1 - RECALL) / RECALL + 1e-9)  # how many may be left when done
        if unseen and self.has_query:
            low, left, high, confidence = _negative_binomial(*self._number_left(), unseen, spare)
        else:
            low, left, high, confidence = 0, round(UNKNOWN * unseen), unseen, float(unseen <= spare)
        done = confidence >= CONFIDENCE and (len(record.judged) >= LEAST_JUDGED or unseen <= spare)
        check = (
            check_of(self._search, self._collection, unseen)
            if any(one.chances for one in self._search.rounds)
            else None
        )
        return Estimate(
            record.found, left, low, high, done, confidence, finds_by_round(self._search), check
        )

    @cached_property
    def _candidates(self) -> np.ndarray:
        return self._presence * probability("photo", self.evidence.candidates[2])

    @cached_property
    def _presence(self) -> float:
        """Some photo is nearest to any words, so until there are marks, all may be wrong."""
        if self.evidence.is_fitted or not (self.evidence.text and self.evidence.unseen.any()):
            return 1
        _, weights, inputs = self.evidence.candidates
        return float(probability("present", of_presence(inputs, weights)))

    @cached_property
    def _doubts(self) -> np.ndarray:
        return self.evidence.marks[1] - probability("mark", self.evidence.of_marks())

    def _number_left(self) -> tuple[float, float]:
        """The mean and the shape. Likely photos are left whatever the latest rounds yielded."""
        weights = self.evidence.believed_weights(self._candidates)
        inputs = with_probabilities(
            self.evidence.of_progress, self._candidates, weights, self._doubts
        )
        mean, shape = np.exp(regress("left", inputs).clip(-8, 20)).tolist()
        return max(mean, float((self._candidates * weights)[self._candidates > SURE].sum())), shape


def _negative_binomial(
    mean: float, shape: float, most: int, spare: int
) -> tuple[int, int, int, float]:
    """The lower end, the median, the upper end, and the probability of at most `spare`."""
    from scipy.special import betainc, nbdtrik

    success = shape / (shape + mean)
    low, median, high = np.ceil(nbdtrik([TAIL, 0.5, 1 - TAIL], shape, success)).clip(0, most)
    within = 1.0 if most <= spare else float(betainc(shape, spare + 1, success))
    return int(low), int(median), int(high), within
