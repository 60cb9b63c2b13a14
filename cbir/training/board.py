"""Writing to TensorBoard."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard.summary import hparams

from cbir.progress import printable

# TensorBoard takes its columns from a single run, so every run declares the same ones.
HPARAMS = ("script", "collection", "descriptors", "model", "method", "overrides", "seed")
METRICS = (
    "recall",
    "relative_precision_round_1",
    "quantisation_error",
    "topographic_error",
    "mean_average_precision",
    "ndcg",
    "sketches_in_first_12",
    "sentence_precision_at_12",
)


def plain_text(text: str) -> str:
    """Escapes text so that Matplotlib does not read it as mathematics."""
    return printable(text).replace("$", r"\$")


def log_hparams(
    writer: SummaryWriter, settings: Mapping[str, object], metrics: Mapping[str, float]
) -> None:
    values = {name: printable(str(settings.get(name, ""))) for name in HPARAMS}
    for summary in hparams(values, {f"result/{name}": 0 for name in METRICS}):
        _add(writer, summary)
    for name, value in metrics.items():
        writer.add_scalar(f"result/{name}", value)


def log_image(writer: SummaryWriter, tag: str, image: Image.Image, encoding: str = "PNG") -> None:
    """Logs an image, if asked as JPEG, which `add_image` lacks and is a tenth of the size."""
    file = io.BytesIO()
    image.save(file, encoding, quality=88)
    encoded = Summary.Image(
        height=image.height, width=image.width, colorspace=3, encoded_image_string=file.getvalue()
    )
    _add(writer, Summary(value=[Summary.Value(tag=printable(tag), image=encoded)]))


def log_figure(writer: SummaryWriter, tag: str, figure: Figure, copy: Path | None = None) -> None:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # A class may be named in a script that Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file, format="png")
    if copy:
        copy.write_bytes(file.getvalue())
    log_image(writer, tag, Image.open(file).convert("RGB"))


def _add(writer: SummaryWriter, summary: Summary) -> None:
    writer._get_file_writer().add_summary(summary, 0)
