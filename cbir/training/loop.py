"""Lightning's `Trainer`, with this project's defaults."""

import logging
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from numpy.typing import ArrayLike
from pytorch_lightning.callbacks import Checkpoint, LambdaCallback
from pytorch_lightning.loggers import Logger
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy
from pytorch_lightning.utilities.exceptions import MisconfigurationException
from torch import Tensor

from cbir.errors import CbirError
from cbir.sources.paths import PathName
from cbir.training.modules import QuantiserModule
from cbir.training.rule import Model
from cbir.training.trainer_options import resolve_options


def _trainer(chosen: dict[str, Any], after_pass: Callable[[], None] | None = None) -> pl.Trainer:
    options = resolve_options(chosen)
    if options["strategy"] == "auto":
        options.setdefault("plugins", [LightningEnvironment()])  # alone, also inside a SLURM job
    given = options.pop("callbacks", None) or []
    callbacks = [*given] if isinstance(given, list | tuple) else [given]
    if after_pass:
        callbacks.append(LambdaCallback(on_train_batch_end=lambda *_: after_pass()))
    defaults: dict[str, Any] = {
        "max_epochs": -1,  # the module knows when it is done
        "enable_checkpointing": any(isinstance(one, Checkpoint) for one in callbacks),
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    options["logger"] = options.get("logger") or False
    try:
        return pl.Trainer(**defaults | options, callbacks=callbacks)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise CbirError(f"bad trainer settings: {' '.join(str(error).split())}") from error


def launch(options: dict[str, Any]) -> DDPStrategy:
    """Starts this command again for each other local rank, unless torchrun did, and connects."""
    with _without_advice():
        strategy = _trainer(options).strategy
        assert isinstance(strategy, DDPStrategy)
        assert strategy.launcher is not None
        try:
            strategy.launcher.launch(strategy.setup_environment)
        except ValueError as error:  # torchrun or SLURM started another number of processes
            raise CbirError(f"bad trainer settings: {error}") from error
    return strategy


def run(
    module: pl.LightningModule,
    after_pass: Callable[[], None] | None = None,
    ckpt_path: PathName | None = None,
    **trainer_options: Any,
) -> None:
    if ckpt_path not in (None, "best", "last") and not Path(str(ckpt_path)).is_file():
        raise CbirError(f"the checkpoint {ckpt_path} does not exist")
    on_interrupt = signal.getsignal(signal.SIGINT)
    with _without_advice():
        trainer = _trainer(trainer_options, after_pass)
        try:
            trainer.fit(module, ckpt_path=ckpt_path and str(ckpt_path))  # type: ignore[arg-type]
        except SystemExit as ending:
            # Lightning answers Ctrl-C by ignoring further ones and ending the caller's program.
            if isinstance(ending.__context__, KeyboardInterrupt):
                if signal.getsignal(signal.SIGINT) != on_interrupt:
                    signal.signal(signal.SIGINT, on_interrupt)
                raise KeyboardInterrupt from None
            if not trainer.received_sigterm:
                raise
    if trainer.received_sigterm:
        raise SystemExit(128 + signal.SIGTERM)  # Lightning's own status would be success


@contextmanager
def _without_advice() -> Iterator[None]:
    """Silences Lightning's banners and tips, which are about data loaders and gradients."""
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
    after_pass: Callable[[], None] | None = None,
    *,
    logger: Logger | None = None,
    name: str = "vectors",
    sharded: bool = False,
    ckpt_path: PathName | None = None,
    **trainer_options: Any,
) -> Model:
    """Trains `model` on (N, dim) vectors in a `QuantiserModule`, and returns it on their device.

    A partly trained model goes on from where it stopped, and a finished one starts anew. Other
    options go to Lightning's `Trainer`; the default is one CUDA GPU if there is one. With
    `strategy="ddp"` or several `devices`, all ranks return the same model.
    """
    if model.passes_done == model.total_passes:
        model.passes_done.zero_()
    module = QuantiserModule(model, vectors, name, sharded)
    run(module, after_pass, ckpt_path, logger=logger, **trainer_options)
    return model.to(module.vectors.device)
