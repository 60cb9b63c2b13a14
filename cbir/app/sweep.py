"""Ends a multirun of evaluations in one figure and one table."""

from dataclasses import dataclass
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from torch.utils.tensorboard import SummaryWriter

from cbir.app.script import run_folder
from cbir.evaluation.figures import Run, recall_precision_figure
from cbir.evaluation.report import Report, curves_table
from cbir.progress import say
from cbir.tables import print_table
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
        say(f"The combined figure is {file}")
