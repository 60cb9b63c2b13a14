"""How far a mean over classes can be trusted, and whether two methods really differ.

The queries of one class succeed and fail together, so it is the classes that are resampled.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

RESAMPLES = 10_000
DRAWS_PER_CHUNK = 1 << 22

Classes = Mapping[str, Mapping[str, Any]]  # each a `ClassResult.summary()`
MEASURES: dict[str, Callable[[Mapping[str, Any]], float]] = {
    "precision_round_1": lambda curves: curves["precision"][0],
    "final_recall": lambda curves: curves["recall"][-1],
}


class Estimate(NamedTuple):
    """A mean and its 95% interval, which one class alone does not have."""

    mean: float
    low: float | None
    high: float | None

    def text(self, sign: str = "") -> str:
        interval = "" if self.low is None else f" ({self.low:{sign}.3f} to {self.high:{sign}.3f})"
        return f"{self.mean:{sign}.3f}{interval}"


def bootstrap(values: Sequence[float]) -> Estimate:
    sample = np.asarray(values, float)
    if len(sample) < 2:
        return Estimate(float(sample.mean()), None, None)
    low, high = stats.bootstrap(
        [sample],
        np.mean,
        n_resamples=RESAMPLES,
        batch=max(1, DRAWS_PER_CHUNK // len(sample)),
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(float(sample.mean()), float(low), float(high))


def estimates(classes: Classes) -> dict[str, Estimate]:
    return {name: bootstrap([*map(of, classes.values())]) for name, of in MEASURES.items()}


def comparable(first: Classes, second: Classes) -> bool:
    return first.keys() == second.keys() and all(
        first[name][key] == second[name][key] for name in first for key in ("size", "shown")
    )


def differences(first: Classes, second: Classes) -> dict[str, Estimate]:
    """The mean of the first less the second, paired by class, for each measure."""
    return {
        measure: bootstrap([of(first[name]) - of(second[name]) for name in first])
        for measure, of in MEASURES.items()
    }
