"""Ends a multirun of evaluations in one figure and one table."""

import json
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from rich.text import Text
from torch.utils.tensorboard import SummaryWriter

from cbir.app.scripts.script import run_folder
from cbir.evaluation.figures import Run, recall_precision_figure
from cbir.evaluation.intervals import comparable, differences
from cbir.evaluation.report import VERSION, Report, curves_table, measures_table
from cbir.progress import printable, say
from cbir.tables import plain_table, print_table
from cbir.training.board import log_figure


@dataclass(frozen=True)
class _Job:
    method: str
    traits: list[str]
    report: Report
    out: Path
    logs: Path


class Sweep:
    def __init__(self) -> None:
        self._jobs: list[_Job] = []

    def add(self, method: str, report: Report, out: Path) -> None:
        overrides = HydraConfig.get().overrides.task
        others = [one for one in overrides if not one.startswith(("method=", "descriptors="))]
        traits = [*report.settings["descriptors"], *others]
        self._jobs.append(_Job(method, traits, report, out, run_folder()))
        say(f"Job {len(self._jobs)} is done, and its results are in {out}")

    def compare(self) -> None:
        if not self._jobs:
            return
        shared = set.intersection(*(set(job.traits) for job in self._jobs))
        runs = [
            Run(job.method, " ".join(t for t in job.traits if t not in shared), job.report)
            for job in self._jobs
        ]
        first = self._jobs[0]
        file = first.out.parent / "comparison.png"
        with SummaryWriter(str(first.logs.parent)) as writer:
            log_figure(writer, "comparison", recall_precision_figure(runs), file)
        table = curves_table("mean over classes", [(run.label, run.report.mean) for run in runs])
        print_table(f"On {first.report.collection}", table)
        print_table("As papers report", measures_table([(run.label, run.report) for run in runs]))
        say(f"The combined figure is {file}")
        _compare_in_pairs(runs, file.with_suffix(".json"))


def _compare_in_pairs(runs: list[Run], file: Path) -> None:
    """Writes the differences of all comparable runs to `file`, and prints the best run's."""
    pairs = [
        (first, second, differences(first.report.classes, second.report.classes))
        for first, second in permutations(runs, 2)
        if comparable(first.report.classes, second.report.classes)
    ]
    records = [
        {"first": first.label, "second": second.label}
        | {measure: one._asdict() for measure, one in by.items()}
        for first, second, by in pairs
    ]
    file.write_text(json.dumps({"version": VERSION, "pairs": records}, indent=1), "utf-8")
    best = max(runs, key=lambda run: run.report.mean["recall"][-1])
    table = plain_table("its lead over", "precision in round 1", "final recall")
    for first, second, by in pairs:
        if first is best:
            table.add_row(Text(printable(second.label)), *(one.text("+") for one in by.values()))
    if table.row_count:
        print_table(f"{best.label}, with 95% intervals over classes", table)
