"""An evaluation in TensorBoard."""

from collections.abc import Sequence
from itertools import islice

import torch
from torch.utils.tensorboard import SummaryWriter

from cbir.evaluation.figures import feedback_figure
from cbir.evaluation.protocol import Protocol
from cbir.evaluation.report import Report
from cbir.evaluation.simulation import membership, simulate
from cbir.progress import counted, printable
from cbir.retrieval import PicSOM
from cbir.training.board import log_figure

ROUNDS_BEFORE_THE_FEEDBACK_PICTURE = 5


def log_curves(writer: SummaryWriter, report: Report) -> None:
    """Logs recall and relative precision, with the number of photos shown as the step."""
    tags = [(f"mean/{key}", report.mean, key) for key in ("recall", "relative_precision")]
    tags += [
        (f"{key}_by_class/{printable(name)}", report.classes[name], key)
        for key in ("recall", "relative_precision")
        for name in report.classes_on_show()
    ]
    for tag, curves, key in tags:
        for shown, value in zip(curves["shown"], curves[key], strict=True):
            writer.add_scalar(tag, value, shown)


def log_feedback(
    writer: SummaryWriter,
    method: PicSOM,
    members: Sequence[int],
    protocol: Protocol,
    report: Report,
    name: str,
) -> None:
    start = torch.tensor([min(members)], device=method.collection.device)
    rounds = simulate(method, start, membership(method, members), protocol, report.seed)
    queries = list(islice(rounds, ROUNDS_BEFORE_THE_FEEDBACK_PICTURE))
    title = f"A query for {name} on {report.collection}, after {counted(len(queries), 'round')}"
    log_figure(writer, f"feedback/{name}", feedback_figure(method, queries[-1], title))
