"""The paper's figures 2 to 4."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from cbir.evaluation.report import Report
from cbir.retrieval import PicSOM, QueryBatch
from cbir.training.board import plain_text


class Run(NamedTuple):
    method: str
    variant: str  # what else sets it apart from the other runs
    report: Report

    @property
    def label(self) -> str:
        return f"{self.method}, {self.variant}" if self.variant else self.method


def recall_precision_figure(runs: Sequence[Run]) -> Figure:
    """Plots relative precision against recall, in a panel for the mean and for each class.

    Colour shows the variant, and dashes the method.
    """
    first = runs[0].report
    names = first.classes_on_show()
    panels = [*([None] if len(first.classes) > 1 else []), *names]
    columns = min(len(panels), 3 if len(panels) in (5, 6, 9) else 4)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((max(3.4 * columns, 6), 2.8 * rows + 1), dpi=110, layout="constrained")

    methods = dict.fromkeys(run.method for run in runs)
    variants = dict.fromkeys(run.variant for run in runs)
    styles = dict(zip(methods, cycle([("-", "o"), ("--", "^"), (":", "s"), ("-.", "x")])))
    colours = {
        key: colormaps["tab10"](at % 10)
        for at, key in enumerate(variants if len(variants) > 1 else methods)
    }
    lines = {}
    for number, name in enumerate(panels):
        axes = figure.add_subplot(rows, columns, number + 1)
        for run in runs:
            if curves := (run.report.mean if name is None else run.report.classes.get(name)):
                dashes, marker = styles[run.method]
                (lines[run.label],) = axes.plot(
                    curves["recall"],
                    curves["relative_precision"],
                    color=colours[run.variant if len(variants) > 1 else run.method],
                    linestyle=dashes,
                    linewidth=1.2,
                    marker=marker,
                    markersize=2.5,
                )
        title = f"mean of {len(first.classes)} classes"
        if name is not None:
            title = f"{plain_text(name)} ({first.classes[name]['size']:,} photos)"
        axes.set_title(title, fontsize=10, fontweight="bold" if name is None else "normal")
        axes.axhline(1, color="0.6", linewidth=0.8)
        axes.set(xlim=(0, None), ylim=(0, None))
        axes.set_xlabel("recall" if number + columns >= len(panels) else "")
        axes.set_ylabel("" if number % columns else "relative precision")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    figure.suptitle(f"{plain_text(first.collection)}: {first.photos:,} photos, one point a round")
    labels = [plain_text(label) for label in lines]
    figure.legend(
        lines.values(),
        labels,
        loc="outside lower center",
        ncols=min(len(lines), columns),
        frameon=False,
    )
    return figure


def feedback_figure(method: PicSOM, query: QueryBatch, title: str) -> Figure:
    """The first query's marks on each bottom level, before and after the convolution."""
    figure = Figure((2.3 * len(method.trees) + 1, 5.4), dpi=110, layout="constrained")
    grid = figure.subplots(2, len(method.trees), squeeze=False)
    after = {name: method.qualification(query, name)[0].numpy(force=True) for name in method.trees}
    after = {name: np.sign(field) * np.sqrt(abs(field)) for name, field in after.items()}
    # One scale for all maps shows which descriptors agree with the user.
    limit = max(float(abs(field).max()) for field in after.values()) or 1
    for (top, bottom), name in zip(grid.T, method.trees, strict=True):
        top.imshow(
            method.marks(query, name)[0].sign().numpy(force=True),
            cmap="RdBu_r",
            vmin=-1.2,
            vmax=1.2,
        )
        top.set_title(plain_text(name), fontsize=10)
        bottom.imshow(after[name], cmap="RdBu_r", vmin=-limit, vmax=limit)
    for axes in grid.flat:
        axes.set(xticks=[], yticks=[])
    grid[0, 0].set_ylabel("marks")
    grid[1, 0].set_ylabel("after convolution (square root)")
    figure.suptitle(f"{plain_text(title)}\nred is relevant, blue irrelevant", fontsize=10)
    return figure


def retrieved_figure(report: Report) -> Figure:
    """Town and Sinclair's figure 6: the photos retrieved in order to find so many relevant ones."""
    figure = Figure((7, 4.4), dpi=110, layout="constrained")
    axes, names = figure.subplots(), report.classes_on_show()
    for number, name in enumerate(names):
        curves = report.classes[name]
        found = np.multiply([0, *curves["recall"]], curves["size"] - 1)
        axes.plot(found, [0, *curves["shown"]], color=colormaps["tab20"](number * 2 % 19))
    figure.legend(
        axes.lines, [plain_text(name) for name in names], loc="outside right center", frameon=False
    )
    axes.axline((0, 0), slope=1, color="0.6", linewidth=0.8)
    axes.set(xlabel="relevant photos found", ylabel="photos retrieved", xlim=0, ylim=0)
    axes.set_title(plain_text(report.collection))
    axes.spines[["top", "right"]].set_visible(False)
    return figure
