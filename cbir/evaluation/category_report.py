"""Region classifiers' results as a table and in TensorBoard."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from rich.table import Table
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from cbir.categories.region_index import RegionIndex
from cbir.evaluation.categories import precision_recall
from cbir.progress import printable
from cbir.regions import RegionClassifier, Regions
from cbir.regions.labelled import LabelledRegions
from cbir.regions.overlay import colour_of, overlay
from cbir.tables import plain_table
from cbir.training.board import log_image, plain_text

Measures = Mapping[str, Mapping[str, Any]]
RATES = ("classification_rate", "false_positive_rate", "false_negative_rate", "average_precision")
PHOTOS_ON_SHOW = 8


def mean_average_precision(measures: Measures, names: Sequence[str]) -> float:
    return fmean(measures[name]["average_precision"] for name in names)


def categories_table(measures: Measures) -> Table:
    titles = ("\n".join(rate.rsplit("_", 1)).replace("_", " ") for rate in RATES)
    table = plain_table("category", "photos", *titles)
    for name, one in measures.items():
        table.add_row(printable(name), f"{one['photos']:,}", *(f"{one[r]:.3f}" for r in RATES))
    return table


def categories_figure(
    scores: Tensor, regions: LabelledRegions, measures: Measures, title: str
) -> Figure:
    """The paper's figure 3, and each category's precision-recall curve over pixels."""
    columns = min(len(measures), 6)
    rows = math.ceil(len(measures) / columns)
    figure = Figure((max(2.1 * columns, 6), 3 + 2 * rows), dpi=100, layout="constrained")
    halves = figure.add_gridspec(2, height_ratios=[3, 2 * rows])
    top, bottom = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
    colours = {name: [part / 255 for part in colour_of(name)] for name in measures}
    bars = top.subplots()
    rates = [100 * one["classification_rate"] for one in measures.values()]
    names = [plain_text(name) for name in measures]
    bars.bar_label(
        bars.bar(names, rates, color=list(colours.values()), edgecolor="0.4"), fmt="%.1f"
    )
    bars.set(ylabel="regions classified correctly, %", ylim=(0, 110))
    bars.tick_params(axis="x", labelrotation=30)
    bars.spines[["top", "right"]].set_visible(False)
    for number, (name, one) in enumerate(measures.items()):
        at = regions.categories.index(name)
        curves = precision_recall(scores[:, at], regions.positive[:, at], regions.negative[:, at])
        precision, recall = (curve.tolist() for curve in curves)
        axes = bottom.add_subplot(rows, columns, number + 1, xlim=(0, 1), ylim=(0, 1.03))
        precision, recall = [precision[0], *precision], [0, *recall]
        axes.fill_between(recall, precision, step="pre", facecolor=colours[name], edgecolor="0.3")
        axes.set_title(f"{plain_text(name)}: {one['average_precision']:.2f}", fontsize=10)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    bottom.supxlabel("recall", fontsize=10)
    bottom.supylabel("precision", fontsize=10)
    figure.suptitle(plain_text(title))
    return figure


def log_curves(writer: SummaryWriter, scores: Tensor, regions: LabelledRegions) -> None:
    """Logs each category's precision-recall curve over regions, in TensorBoard's own form."""
    for name, column, positive, negative in zip(
        regions.categories, scores.T, regions.positive.T, regions.negative.T, strict=True
    ):
        if positive.any():
            known = positive + negative > 0
            members = (positive > negative)[known]
            writer.add_pr_curve(f"regions/{printable(name)}", members, column[known], 0)


def log_overlays(
    writer: SummaryWriter, classifier: RegionClassifier, index: RegionIndex, paths: Sequence[str]
) -> None:
    paths = [path for path in paths if path in index.rows]
    for path in paths[:: max(1, len(paths) // PHOTOS_ON_SHOW)][:PHOTOS_ON_SHOW]:
        scores = classifier(index.features([path]))
        regions = Regions(index.region_map(path), scores, classifier.categories)
        picture = overlay(index.collection.thumbnail(index.rows[path]), regions)
        log_image(writer, f"regions/{path}", picture, "JPEG")
