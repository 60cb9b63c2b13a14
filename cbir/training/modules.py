"""The LightningModules. An epoch is one step, and a step is one pass over all the data."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from os import PathLike
from typing import Any

import pytorch_lightning as pl
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from cbir.errors import CbirError
from cbir.models import QUANTISERS, Quantiser
from cbir.regions.classifier import RegionClassifier
from cbir.regions.labelled import LabelledRegions
from cbir.training import rule_for
from cbir.training.categories import CategoryTraining, Schedule
from cbir.training.ranks import Ranks


class _FullBatchModule(pl.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.prefix = ""  # of the tags that loggers get

    def train_dataloader(self) -> range:
        return range(1)

    def _end_step(self, measure: Callable[[], dict[str, float]], step: int, is_last: bool) -> None:
        """Logs a step's errors, and stops the trainer after the last step.

        Callbacks see the mean of the errors whose names agree up to the `/`, under that name.
        """
        # To measure takes as long as a step, so it is done only for someone.
        if self.trainer.loggers or self.trainer.callbacks:  # type: ignore[attr-defined]
            kinds: dict[str, list[float]] = {}
            for tag, error in (errors := measure()).items():
                kinds.setdefault(tag.partition("/")[0], []).append(error)
            means = {kind: sum(each) / len(each) for kind, each in kinds.items()}
            self.log_dict(means, prog_bar=True, logger=False, batch_size=1)
            for logger in self.trainer.loggers:
                logger.log_metrics({self.prefix + tag: one for tag, one in errors.items()}, step)
        self.trainer.should_stop |= is_last


class BatchRule(torch.optim.Optimizer):
    """An optimiser without gradients, whose closure moves the codebook to the new means."""

    def __init__(self, anchor: nn.Parameter) -> None:
        super().__init__([anchor], {"lr": 1.0})  # all the way to the means

    def step(self, closure: Callable[[], object]) -> None:  # type: ignore[override]
        closure()


class QuantiserModule(_FullBatchModule):
    """Trains a TS-SOM or an LBG codebook on (N, dim) vectors, and stops the trainer at its end.

    Each rank takes its share of the vectors, unless they are `sharded` already. Callbacks see
    `quantisation_error` and a map's `topographic_error`, for the level that is being trained.
    Loggers get them for each level, under `name`.
    """

    def __init__(
        self,
        model: Quantiser | Mapping[str, Any],
        vectors: Tensor | ArrayLike = (),
        name: str = "vectors",
        sharded: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(model, Quantiser):  # as `load_from_checkpoint` gives it
            model = QUANTISERS[model["kind"]](**model["settings"])
        if isinstance(vectors, str | PathLike):
            raise CbirError(f"vectors are a tensor or an array; `numpy.load` reads {vectors}")
        self.model, self.vectors = model, torch.as_tensor(vectors)
        self.prefix, self.sharded = f"{name}/", sharded
        self.anchor = nn.Parameter(torch.zeros(()))  # torch's optimisers and DDP need a parameter
        about = {"kind": model.kind, "settings": model.settings}
        self.hparams["model"] = about

    def forward(self, vectors: Tensor) -> Tensor:
        return self.model(vectors)

    def configure_optimizers(self) -> BatchRule:
        return BatchRule(self.anchor)

    def on_train_start(self) -> None:
        ranks = Ranks(self.global_rank, self.trainer.world_size)
        share = self.vectors if self.sharded else self.vectors[ranks.rank :: ranks.size]
        self.rule = rule_for(self.model)(self.model, share.to(self.device), ranks)
        self.trainer.should_stop |= not self.rule.passes_left

    def training_step(self, _: int) -> None:
        if self.rule.passes_left:  # `min_epochs` may ask for more
            self.optimizers().step(self.rule.step)  # type: ignore[union-attr]
        self._end_step(self.rule.measure, int(self.model.passes_done), not self.rule.passes_left)

    def on_train_end(self) -> None:
        del self.rule  # it holds a copy of the vectors


class CategoryModule(_FullBatchModule):
    """Trains region classifiers on one device, until each has stopped or the schedule ends.

    However training ends, each category is left with its best weights, and a checkpoint loads
    with those too. Callbacks see the mean
    `training_error` and `validation_error`, and loggers get each category's.
    """

    def __init__(
        self,
        classifier: RegionClassifier | Mapping[str, Any],
        training: LabelledRegions | None = None,
        validation: LabelledRegions | None = None,
        schedule: Schedule | Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(classifier, RegionClassifier):
            classifier = RegionClassifier(**classifier)
        self.classifier = classifier
        self.schedule = schedule if isinstance(schedule, Schedule) else Schedule(**schedule or {})
        self._regions, self._restored = (training, validation), None
        self.hparams.update(classifier=classifier.settings, schedule=asdict(self.schedule))

    def forward(self, features: Tensor) -> Tensor:
        return self.classifier(features)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        training, validation = self._regions
        if training is None or validation is None:
            raise CbirError("training needs the training and the validation regions")
        self.cycles = CategoryTraining(
            self.classifier, training, validation, self.schedule, self._restored
        )
        return self.cycles.optimiser

    def on_train_start(self) -> None:
        self.trainer.should_stop |= not self.cycles.passes_left

    def training_step(self, _: int) -> None:
        if self.cycles.passes_left:
            self.cycles.step(self.optimizers().step)  # type: ignore[union-attr]
        self._end_step(self.cycles.measure, self.global_step, not self.cycles.passes_left)

    def on_train_end(self) -> None:
        if self.cycles.passes_left:
            self.cycles.finish()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["cycles"] = self.cycles.state_dict()
        checkpoint["state_dict"] = self.cycles.outcome().state_dict(prefix="classifier.")

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._restored = checkpoint["cycles"]
