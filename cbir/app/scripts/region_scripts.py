"""`train.py model=regions` and `evaluate.py task=regions`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig
from torch.utils.tensorboard import SummaryWriter

from cbir.app.scripts.launch import trainer_options
from cbir.app.scripts.script import Photos, run_folder
from cbir.categories.region_index import MaskedPhotos, RegionIndex
from cbir.categories.region_models import Recipe, keep_as_latest
from cbir.config import build, device_of, plain
from cbir.errors import CbirError
from cbir.evaluation import category_report
from cbir.evaluation.categories import measure_categories
from cbir.progress import counted, progress, say
from cbir.regions import RegionClassifier
from cbir.regions.features import Features
from cbir.tables import print_table
from cbir.training.board import log_figure, log_hparams
from cbir.training.trainer_options import on_one_device


def region_index(
    config: DictConfig,
    photos: Photos,
    paths: list[str],
    features: Features,
    further: Mapping[str, torch.nn.Module] | None = None,
) -> RegionIndex:
    """Describes `paths` on all ranks, and returns their index on the first rank only."""
    index = RegionIndex(
        photos.source, photos.store, paths, features, device_of(config), photos.ranks, further
    )
    photos.ranks.go_on_alone()
    return index


def train_regions(config: DictConfig, photos: Photos) -> None:
    recipe: Recipe = build(config.model)
    device = device_of(config)
    masked = MaskedPhotos(photos.root)
    paths = [entry.image for split in ("train", "val") for entry in masked.split(split)]
    # These networks are too small to gain from more ranks, which share only the describing.
    index = region_index(config, photos, paths, recipe.features)
    training, validation = recipe.examples(masked, index, device)
    classifier = recipe.untrained(training)
    say(f"Training {recipe.network} networks on {counted(len(training), 'region')}")

    from pytorch_lightning.loggers import TensorBoardLogger

    from cbir.training import loop
    from cbir.training.modules import CategoryModule

    logger = TensorBoardLogger(run_folder(), name="", version="", default_hp_metric=False)
    with progress("Cycles", recipe.schedule.cycles) as task:
        module = CategoryModule(classifier, training, validation, recipe.schedule)
        loop.run(
            module, task.advance, logger=logger, **on_one_device(trainer_options(config), device)
        )
    classifier.cpu().save(weights := run_folder() / "regions.safetensors")
    keep_as_latest(classifier, index.collection)
    _report(config, photos, masked, "val", index, classifier, logger.experiment, run_folder())
    logger.finalize("success")
    say(f"The weights are {weights}")


def chosen_split(config: DictConfig) -> str:
    if config.regions.split not in ("train", "val", "test"):
        raise CbirError(f"regions.split must be train, val or test, not {config.regions.split!r}")
    return config.regions.split


def evaluate_regions(config: DictConfig, photos: Photos, out: Path) -> None:
    masked, classifier = MaskedPhotos(photos.root), photos.classifier(config)
    paths = [entry.image for entry in masked.split(chosen_split(config))]
    index = region_index(config, photos, paths, classifier.features)
    with SummaryWriter(str(run_folder())) as writer:
        _report(config, photos, masked, config.regions.split, index, classifier, writer, out)
    say(f"The results are in {out}")


def _report(
    config: DictConfig,
    photos: Photos,
    masked: MaskedPhotos,
    split: str,
    index: RegionIndex,
    classifier: RegionClassifier,
    writer: SummaryWriter,
    out: Path,
) -> None:
    entries = masked.split(split)
    regions = masked.labelled(index, entries).about(classifier.categories)
    scores = torch.cat([classifier(part) for part in regions.features.split(8192)])
    measures = measure_categories(scores, regions)
    if not measures:
        raise CbirError(f"the {split} split holds none of {', '.join(classifier.categories)}")
    averaged = [name for name in config.regions.mean_over if name in measures] or list(measures)
    mean = category_report.mean_average_precision(measures, averaged)
    document: dict[str, Any] = {
        "version": 1,
        "seed": config.seed,
        "settings": plain(config),
        "classifier": classifier.settings,
        "split": split,
        "categories": measures,
        "mean_over": averaged,
        "mean_average_precision": mean,
    }
    (out / "results.json").write_text(json.dumps(document, indent=1), "utf-8")

    title = f"{classifier.kind} on the {split} split of {photos.name}"
    figure = category_report.categories_figure(scores, regions, measures, title)
    log_figure(writer, "categories", figure, out / "categories.png")
    category_report.log_curves(writer, scores, regions)
    category_report.log_overlays(writer, classifier, index, [entry.image for entry in entries])
    log_hparams(writer, photos.hparams(config), {"mean_average_precision": mean})
    print_table(title, category_report.categories_table(measures))
    print(f"Mean average precision over {', '.join(averaged)}: {mean:.3f}")
