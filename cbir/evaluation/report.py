"""An evaluation's files and its printed table."""

import csv
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from cbir.evaluation.intervals import Estimate, estimates
from cbir.evaluation.measures import Measures, over_queries
from cbir.evaluation.simulation import RECALL_PERCENTS, ClassResult, median_of
from cbir.exports.lists import as_text
from cbir.indexing.collection import Collection
from cbir.progress import printable
from cbir.tables import plain_table

VERSION = 1
CURVES = ("recall", "precision", "relative_precision")
FIGURES = {"precision_at_half": "prec. at\nhalf", "missed_at_twice": "missed\nat 2x"}
MEASURES = {
    "average_precision": "mAP",
    "precision_at_10": "P@10",
    "precision_at_20": "P@20",
    "ndcg": "nDCG",
    "anmrr": "ANMRR",
}
CLASSES_ON_SHOW = 11


@dataclass(frozen=True)
class Report:
    collection: str  # its name, as figures give it
    photos: int
    seed: int
    settings: dict[str, Any]
    models: dict[str, Any]
    classes: dict[str, dict[str, Any]]  # each a `ClassResult.summary()`

    @cached_property
    def mean(self) -> dict[str, Any]:
        """The mean over classes, except `irrelevant_before`: the median of their medians."""
        classes = list(self.classes.values())
        curves = {key: np.mean([one[key] for one in classes], axis=0).tolist() for key in CURVES}
        each = {key: [one[key] for one in classes] for key in FIGURES}
        figures = {key: None if None in one else float(np.mean(one)) for key, one in each.items()}
        wasted = {
            percent: median_of([one["irrelevant_before"][percent] for one in classes])
            for percent in classes[0]["irrelevant_before"]
        }
        return {
            "shown": classes[0]["shown"],
            **curves,
            **figures,
            "irrelevant_before": wasted,
        }

    @cached_property
    def measures(self) -> Measures:
        """The measures' means, in which each query counts once, as in trec_eval."""
        return over_queries((one["queries"], one["measures"]) for one in self.classes.values())

    @cached_property
    def intervals(self) -> dict[str, Estimate]:
        return estimates(self.classes)

    def classes_on_show(self) -> list[str]:
        """All the classes, or of many, some evenly spaced from the easiest to the hardest."""
        if len(self.classes) <= CLASSES_ON_SHOW + 1:
            return list(self.classes)
        ranked = sorted(self.classes, key=lambda name: -self.classes[name]["recall"][-1])
        return [ranked[round(at)] for at in np.linspace(0, len(ranked) - 1, CLASSES_ON_SHOW)]

    def write(self, folder: Path) -> None:
        document = {"version": VERSION, **vars(self), "mean": self.mean, "measures": self.measures}
        document["intervals"] = {name: one._asdict() for name, one in self.intervals.items()}
        (folder / "results.json").write_text(json.dumps(document, indent=1), "utf-8")
        with (folder / "results.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["class", "round", "shown", *CURVES])
            for name, result in self.classes.items():
                rounds = zip(result["shown"], *(result[key] for key in CURVES), strict=True)
                writer.writerows([as_text(name), at, *row] for at, row in enumerate(rounds, 1))

    def table(self) -> Table:
        table = curves_table(
            "class",
            [(name, self.classes[name]) for name in self.classes_on_show()],
            footer=(f"mean of {len(self.classes)}", self.mean),
        )
        if len(self.classes) > 1:
            first, final = (one.text() for one in self.intervals.values())
            table.caption = f"With 95% intervals: precision in round 1 {first}, recall {final}"
        return table


Curves = tuple[str, Mapping[str, Any]]


def curves_table(heading: str, rows: list[Curves], footer: Curves | None = None) -> Table:
    """A table of relative precision in round 1 and at its peak, and recall at three points."""
    shown = min((curves["shown"] for _, curves in rows), key=max)
    stops = sorted({max(0, round(len(shown) * part) - 1) for part in (0.1, 0.4, 1)})
    titles = ["rel. prec.\nround 1", "rel. prec.\npeak"]
    titles += [f"recall\nat {shown[stop]:,}" for stop in stops] + [*FIGURES.values()]
    titles += [f"median\nirrelevant\nto {percent}%" for percent in RECALL_PERCENTS]

    def cells(name: str, curves: Mapping[str, Any]) -> list[Text]:
        relative = curves["relative_precision"]
        recalls = np.interp([shown[stop] for stop in stops], curves["shown"], curves["recall"])
        texts = [f"{relative[0]:.2f}", f"{max(relative):.2f}", *(f"{r:.3f}" for r in recalls)]
        texts += ["" if curves[key] is None else f"{curves[key]:.3f}" for key in FIGURES]
        texts += ["" if n is None else f"{n:,}" for n in curves["irrelevant_before"].values()]
        return [Text(text) for text in (printable(name), *texts)]

    table = plain_table(heading, *titles)
    for name, curves in rows:
        table.add_row(*cells(name, curves))
    if footer and len(rows) > 1:
        table.add_row(*cells(*footer), style="bold")
    return table


def measures_table(rows: list[tuple[str, Report]]) -> Table:
    table = plain_table("mean over queries", "photos shown", *MEASURES.values())
    for name, report in rows:
        values = (report.measures[key] for key in MEASURES)
        cells = ("" if one is None else f"{one:.3f}" for one in values)
        table.add_row(Text(printable(name)), f"{report.mean['shown'][-1]:,}", *cells)
    return table


def write_queries(folder: Path, results: Mapping[str, ClassResult], collection: Collection) -> None:
    """Writes queries.json: each query's start, what it was shown and how much it had found."""
    ids = np.append(collection.ids, -1)
    document = {
        "version": VERSION,
        "photos": dict(zip(collection.ids.tolist(), collection.paths(), strict=True)),
        "queries": [
            {"class": name, "start": start, "found": found, "shown": shown}
            for name, result in results.items()
            for start, found, shown in zip(
                ids[result.starts.numpy()].tolist(),
                result.found.tolist(),
                ids[result.rows.numpy()].tolist(),
                strict=True,
            )
        ],
    }
    (folder / "queries.json").write_text(json.dumps(document, separators=(",", ":")), "utf-8")
