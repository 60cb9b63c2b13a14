"""`python train.py` and `cbir train`."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

from omegaconf import DictConfig
from torch import Tensor

from cbir.app.exits import one_line_errors
from cbir.app.scripts.launch import trainer_options
from cbir.app.scripts.script import Photos, describe_model, run_folder, run_script
from cbir.config import build
from cbir.indexing.collection import Collection, Quantised
from cbir.indexing.experiment_models import first_vectors, trained_model
from cbir.models import Quantiser
from cbir.progress import progress, say
from cbir.tables import plain_table, print_table
from cbir.training import rule_for
from cbir.training.ranks import Ranks


def train_quantisers(config: DictConfig, ranks: Ranks) -> None:
    kind = build(config.model, 1, 1).kind  # bad settings fail here, before any photo is read
    photos = Photos.of(config, ranks)
    trained = set()

    def model_for(collection: Collection, _kind: str, name: str) -> Quantised:
        def fit(model: Quantiser, vectors: Tensor, checkpoint: Callable[[], None]) -> None:
            trained.add(name)
            say(f"{name}: training {kind} ({describe_model(model.settings)})")
            with progress(name, model.total_passes - int(model.passes_done)) as task:

                def after_pass() -> None:
                    checkpoint()
                    task.advance()

                options = {"logger": logger, "name": name, **trainer_options(config)}
                loop.fit(model, vectors, after_pass, sharded=True, **options)

        return trained_model(
            collection, name, partial(build, config.model), fit, choose=True, ranks=ranks
        )

    collection, _ = photos.describe(config, model_for)

    # These take seconds to import, which a mistyped command should not have to wait for.
    from pytorch_lightning.loggers import TensorBoardLogger

    from cbir.training import loop
    from cbir.training.board import log_hparams
    from cbir.training.pictures import PROJECTOR_PHOTOS, ModelPictures

    logger = TensorBoardLogger(run_folder(), name="", version="", default_hp_metric=False)
    pictures = ModelPictures(logger.experiment, collection.thumbnail, photos.name)

    def train_and_draw(name: str) -> dict[str, float]:
        """Trains and draws one descriptor's model, and returns its final errors."""
        quantised = model_for(collection, kind, name)
        model, vectors = quantised.model, collection.take(name, ranks.share(len(collection)))
        by_pass = rule_for(model).final_errors(model, vectors, ranks)
        if name not in trained:
            say(f"{name}: reusing {kind} ({describe_model(model.settings)})")
            for step, values in by_pass.items():
                logger.log_metrics({f"{name}/{tag}": value for tag, value in values.items()}, step)
        if ranks.is_first:
            pictures.log_model(name, model, quantised.levels)
        return by_pass[model.total_passes]

    errors = {name: train_and_draw(name) for name in collection.descriptors}
    ranks.go_on_alone()
    shown = {name: first_vectors(collection, name, PROJECTOR_PHOTOS) for name in errors}
    pictures.log_projector(shown, collection.paths())
    tags = list(next(iter(errors.values())))
    means = {tag.partition("/")[0]: fmean(one[tag] for one in errors.values()) for tag in tags}
    log_hparams(logger.experiment, photos.hparams(config), means)
    logger.finalize("success")

    titles = (tag.replace("_", " ").replace("/", "\n") for tag in tags)
    table = plain_table("descriptor", *titles)
    for name, values in errors.items():
        table.add_row(name, *(f"{values[tag]:.3f}" for tag in tags))
    print_table(f"{kind} on {photos.name}", table)
    say(f"The models are in {collection.store.folder}, and their pictures in {run_folder()}")


def train(config: DictConfig, ranks: Ranks) -> None:
    if "network" in config.model:
        from cbir.app.scripts.region_scripts import train_regions

        train_regions(config, Photos.of(config, ranks))
    else:
        train_quantisers(config, ranks)


def main() -> None:
    with one_line_errors():
        run_script("train", train)
