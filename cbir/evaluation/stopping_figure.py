"""The recall that the estimate promised, beside the recall that searches had reached."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from cbir.evaluation.stopping import Outcome
from cbir.retrieval.estimating.forecast import RECALL

EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


def promised_figure(outcomes: Mapping[float, Sequence[Outcome]]) -> Figure:
    """Plots the recall reached against that promised, in a colour for each mistake rate."""
    figure = Figure((9, 4), dpi=110, layout="constrained")
    every_round, at_the_end = figure.subplots(1, 2)
    for rate, searches in outcomes.items():
        promised, reached = np.array(
            [(m.promised, m.recall) for one in searches for m in one.moments]
        ).T
        bins = np.digitize(promised, EDGES)
        middles = [promised[bins == one].mean() for one in np.unique(bins)]
        low, middle, high = np.array(
            [np.quantile(reached[bins == one], (0.05, 0.5, 0.95)) for one in np.unique(bins)]
        ).T
        (line,) = every_round.plot(middles, middle, marker="o", label=f"{rate:.0%} mistakes")
        every_round.fill_between(middles, low, high, color=line.get_color(), alpha=0.15)
        if final := [one.moments[-1].recall for one in searches if one.done]:
            at_the_end.ecdf(final, complementary=True, color=line.get_color())
    every_round.plot((0, 1), (0, 1), color="grey", linewidth=0.8)
    every_round.set(
        xlabel="promised recall",
        ylabel="reached recall",
        title="Every round: median, and 5% to 95%",
    )
    every_round.legend()
    at_the_end.plot(RECALL, RECALL, "k+", markersize=12, label="what is promised")
    at_the_end.set(
        xlabel="reached recall",
        ylabel="share of searches with at least that",
        title="When told that they were done",
        xlim=(0.6, 1.01),
    )
    at_the_end.legend(loc="lower left")
    return figure
