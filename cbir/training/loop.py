"""The Lightning loop for a TS-SOM or an LBG codebook. One step is one pass over the vectors."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pytorch_lightning as pl
import torch
from numpy.typing import ArrayLike
from pytorch_lightning.loggers import Logger
from torch import Tensor

from cbir.models import Quantiser
from cbir.training import rule_for
from cbir.training.rule import Model


class QuantiserLoop(pl.LightningModule):
    def __init__(
        self, model: Quantiser, vectors: Tensor, after_pass: Callable[[], None], name: str
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.model, self.vectors, self.after_pass, self.name = model, vectors, after_pass, name

    def configure_optimizers(self) -> None:
        return None

    def train_dataloader(self) -> range:
        return range(int(self.model.passes_done), self.model.total_passes)

    def on_train_start(self) -> None:
        self.rule = rule_for(self.model, self.vectors.to(self.device))

    def training_step(self, pass_number: int) -> None:
        self.rule.step()
        if self.logger:
            errors = {f"{self.name}/{key}": error for key, error in self.rule.measure().items()}
            self.logger.log_metrics(errors, step=pass_number + 1)
        self.after_pass()


@contextmanager
def _without_advice() -> Iterator[None]:
    """Lightning's banners and tips are about optimisers and data loaders, and this has neither."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"(pytorch_lightning|lightning_fabric)\.")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def fit(
    model: Model,
    vectors: Tensor | ArrayLike,
    after_pass: Callable[[], None] = lambda: None,
    *,
    logger: Logger | None = None,
    name: str = "vectors",
    **trainer_options: Any,
) -> Model:
    """Trains `model` on (N, dim) vectors, and returns it on the vectors' device.

    A partly trained model goes on from where it stopped, and a finished one starts anew. With a
    `logger`, the errors after each pass are logged under `name`. Other options go to Lightning's
    `Trainer`; the default is one CUDA GPU if there is one.
    """
    vectors = torch.as_tensor(vectors)
    if model.passes_done == model.total_passes:
        model.passes_done.zero_()
    options: dict[str, Any] = {
        "accelerator": "cuda" if torch.cuda.is_available() else "cpu",
        "devices": 1,
        "max_epochs": 1,
        "logger": logger or False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    with _without_advice():
        pl.Trainer(**options | trainer_options).fit(QuantiserLoop(model, vectors, after_pass, name))
    return model.to(vectors.device)
