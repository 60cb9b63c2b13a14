"""`python evaluate.py` and `cbir evaluate`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig
from torch.utils.tensorboard import SummaryWriter

from cbir.app.exits import one_line_errors
from cbir.app.scripts.script import Photos, describe_model, run_folder, run_script
from cbir.app.scripts.sweep import Sweep
from cbir.config import build, plain
from cbir.datasets.classes import Classes, choose_classes, classes_from_folders
from cbir.datasets.label_file import read_label_file
from cbir.errors import CbirError
from cbir.evaluation import Protocol, evaluate
from cbir.evaluation.board import log_curves, log_feedback
from cbir.evaluation.figures import Run, recall_precision_figure, retrieved_figure
from cbir.evaluation.report import Report, measures_table, write_queries
from cbir.evaluation.trec import MOST_LINES_UNASKED, lines_of, write_trec
from cbir.indexing.collection import Collection, Quantised
from cbir.indexing.experiment_models import latest_model, trained_model
from cbir.indexing.search_models import search_model
from cbir.models import QUANTISERS
from cbir.progress import counted, say
from cbir.retrieval import PicSOM
from cbir.sources.paths import user_path
from cbir.tables import print_table
from cbir.training.board import log_figure, log_hparams
from cbir.training.ranks import ALONE, Ranks

CLASSES_WITH_A_FEEDBACK_PICTURE = 3


class Models:
    """Supplies the model that `model=` names, else the last trained, else a default one."""

    def __init__(self, config: DictConfig, ranks: Ranks) -> None:
        self.named = config.get("model")
        if self.named and "network" in self.named:
            raise CbirError("region classifiers are evaluated with task=regions and weights=")
        self.named_kind = build(self.named, 1, 1).kind if self.named else None
        self.seed, self.ranks = config.seed, ranks
        self.used: dict[str, dict[str, Any]] = {}

    def __call__(self, collection: Collection, kind: str, name: str) -> Quantised:
        trained = partial(trained_model, collection, name, ranks=self.ranks)
        if kind == self.named_kind:
            origin, found = "as asked", trained(partial(build, self.named))
        elif latest := latest_model(collection, kind, name):
            origin, found = "trained last", latest
        else:
            seeded = {"seed": self.seed} if kind == "lbg" else {}
            default = partial(QUANTISERS[kind].sized_for, **seeded)
            origin, found = "the default", trained(default)
        say(f"{name}: using {kind} ({describe_model(found.model.settings)}), {origin}")
        self.used[name] = {"kind": kind, **found.model.settings}
        return found


def _classes(config: DictConfig, photos: Photos, paths: list[str], skipped: list[str]) -> Classes:
    wanted, labels = config.classes.names, photos.label_file(config)
    classes = (
        read_label_file(labels, photos.root, paths, skipped)
        if labels
        else classes_from_folders(paths)
    )
    if not isinstance(wanted, str):
        return choose_classes(classes, [str(name) for name in wanted])
    if wanted == "all":
        return choose_classes(classes, None)
    if wanted in classes:
        return choose_classes(classes, [wanted])
    if wanted in ("even", "odd"):
        return choose_classes(classes, sorted(classes)[wanted == "odd" :: 2])
    listed = wanted.removeprefix("[").removesuffix("]").split(",")
    return choose_classes(classes, [name.strip(" '\"") for name in listed])


def _out_folder(config: DictConfig, photos: Photos) -> Path:
    if config.out is None:
        return run_folder()
    out = user_path(str(config.out))
    if out.is_relative_to(photos.root):
        raise CbirError(f"out={out} is inside the photo folder, where nothing is written")
    job = HydraConfig.get()
    out = out / str(job.job.num) if job.mode == RunMode.MULTIRUN else out
    out.mkdir(parents=True, exist_ok=True)
    return out


def evaluate_retrieval(config: DictConfig, ranks: Ranks, sweep: Sweep) -> None:
    protocol: Protocol = build(config.protocol)
    models, photos = Models(config, ranks), Photos.of(config, ranks)
    out = _out_folder(config, photos)
    collection, skipped = photos.describe(config, models)
    classes = _classes(config, photos, collection.paths(), skipped)
    if kind := hydra.utils.get_object(config.method._target_).quantiser:
        collection.quantised(kind)
    ranks.go_on_alone()
    models.ranks = ALONE  # for any other model that the method turns out to need
    protocol = protocol.for_collection(len(collection))
    method = build(config.method, collection)
    if models.named and all(used["kind"] != models.named_kind for used in models.used.values()):
        say(f"This method does not use the {models.named_kind} that model= names")
    results = evaluate(method, classes, protocol, config.seed)

    settings = plain(config) | {"protocol": asdict(protocol), "classes": list(classes)}
    summaries = {name: result.summary() for name, result in results.items()}
    report = Report(photos.name, len(collection), config.seed, settings, models.used, summaries)
    report.write(out)
    write_queries(out, results, collection)

    hparams = photos.hparams(config)
    if config.trec or (config.trec is None and lines_of(results) <= MOST_LINES_UNASKED):
        write_trec(out, results, classes, collection, hparams["method"])
    elif config.trec is None:
        say(f"The TREC files would have {lines_of(results):,} lines; trec=true writes them")
    with SummaryWriter(str(run_folder())) as writer:
        figure = recall_precision_figure([Run(hparams["method"], "", report)])
        log_figure(writer, "recall_precision", figure, out / "recall_precision.png")
        log_figure(writer, "photos_retrieved", retrieved_figure(report), out / "retrieved.png")
        log_curves(writer, report)
        if isinstance(method, PicSOM):
            for name in report.classes_on_show()[:CLASSES_WITH_A_FEEDBACK_PICTURE]:
                log_feedback(writer, method, classes[name], protocol, report, name)
        metrics = {
            "recall": report.mean["recall"][-1],
            "relative_precision_round_1": report.mean["relative_precision"][0],
            "mean_average_precision": report.measures["average_precision"],
            "ndcg": report.measures["ndcg"],
        }
        log_hparams(writer, hparams, metrics)

    if HydraConfig.get().mode == RunMode.MULTIRUN:
        sweep.add(hparams["method"], report, out)
    else:
        queries = sum(len(result.starts) for result in results.values())
        title = f"{hparams['method']} on {photos.name}: {counted(queries, 'search')}"
        print_table(title, report.table())
        print_table("As papers report", measures_table([(hparams["method"], report)]))
        say(f"The results are in {out}")


def _evaluate_regions(config: DictConfig, photos: Photos, out: Path) -> None:
    from cbir.app.scripts.region_scripts import evaluate_regions

    evaluate_regions(config, photos, out)


def _evaluate_sketches(config: DictConfig, photos: Photos, out: Path) -> None:
    from cbir.app.scripts.sketch_script import evaluate_sketches

    evaluate_sketches(config, photos, out)


def _evaluate_stopping(config: DictConfig, photos: Photos, out: Path) -> None:
    from cbir.app.scripts.stopping_script import evaluate_stopping

    collection, skipped = photos.describe(config, search_model)
    photos.ranks.go_on_alone()
    classes = _classes(config, photos, collection.paths(), skipped)
    evaluate_stopping(config, photos, out, collection, classes)


def main() -> None:
    sweep = Sweep()
    tasks = {
        "regions": _evaluate_regions,
        "sketch": _evaluate_sketches,
        "stopping": _evaluate_stopping,
    }

    def job(config: DictConfig, ranks: Ranks) -> None:
        if config.task == "retrieval":
            return evaluate_retrieval(config, ranks, sweep)
        if not isinstance(config.task, str) or config.task not in tasks:
            raise CbirError(
                f"there is no task {config.task!r}; choose retrieval, {', '.join(tasks)}"
            )
        photos = Photos.of(config, ranks)
        return tasks[config.task](config, photos, _out_folder(config, photos))

    with one_line_errors():
        run_script("evaluate", job)
        sweep.compare()
