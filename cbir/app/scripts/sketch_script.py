"""`evaluate.py task=sketch`."""

import json
from pathlib import Path
from statistics import fmean, median

from omegaconf import DictConfig
from torch.utils.tensorboard import SummaryWriter

from cbir.app.scripts.region_scripts import chosen_split, region_index
from cbir.app.scripts.script import Photos, run_folder
from cbir.categories.region_index import MaskedPhotos
from cbir.config import plain
from cbir.datasets.masks import MANIFEST
from cbir.errors import CbirError, require_count
from cbir.evaluation.sentences import GROUP, average_precisions, read_judgements, sentence_scores
from cbir.evaluation.sketches import rank_sketches
from cbir.indexing.search_models import search_model
from cbir.progress import printable, say
from cbir.regions.layout import layout_stages
from cbir.retrieval.semantic.sketch_file import metric_of
from cbir.retrieval.words import has_parts
from cbir.tables import plain_table, print_table
from cbir.training.board import log_hparams

SENTENCES = "sentences.json"


def evaluate_sketches(config: DictConfig, photos: Photos, out: Path) -> None:
    if (photos.root / SENTENCES).is_file() and not (photos.root / MANIFEST).exists():
        _evaluate_things(config, photos, out)
    else:
        _evaluate_categories(config, photos, out)


def _evaluate_things(config: DictConfig, photos: Photos, out: Path) -> None:
    collection, _ = photos.describe(config, search_model)
    photos.ranks.go_on_alone()
    if not has_parts(collection):
        raise CbirError("sentences without masks are about things; give descriptors=things")
    each = average_precisions(
        collection, read_judgements(collection, photos.root, photos.root / SENTENCES)
    )
    if not each:
        raise CbirError(f"{photos.root / SENTENCES} holds no sentence")
    means = {way: fmean(one[way] for one in each.values()) for way in ("sentence", "whole")}
    metrics = {f"{way}_mean_average_precision": mean for way, mean in means.items()}
    _record(config, photos, out, metrics, photos_ranked=len(collection), sentences=each)

    table = plain_table("average precision", "as a sentence", "SigLIP, read whole")
    for text, precisions in [*each.items(), (f"mean of {len(each)}", means)]:
        table.add_row(printable(text), *(f"{one:.3f}" for one in precisions.values()))
    print_table(f"{len(collection):,} photos of {photos.name}", table)
    say(f"The results are in {out}")


def _record(
    config: DictConfig,
    photos: Photos,
    out: Path,
    metrics: dict[str, float],
    photos_ranked: int,
    **details: object,
) -> None:
    document = {"version": 1, "seed": config.seed, "settings": plain(config), **metrics}
    document |= {"photos": photos_ranked, **details}
    (out / "results.json").write_text(json.dumps(document, indent=1), "utf-8")
    with SummaryWriter(str(run_folder())) as writer:
        log_hparams(writer, photos.hparams(config), metrics)


def _evaluate_categories(config: DictConfig, photos: Photos, out: Path) -> None:
    settings = plain(config.sketch)
    side, sources = require_count("sketch.side", settings["side"]), settings["sources"]
    metric = metric_of(settings["metric"], **settings["options"])
    masked, split = MaskedPhotos(photos.root), chosen_split(config)
    entries = masked.split(split)
    classifier, paths = photos.classifier(config), [entry.image for entry in entries]
    index = region_index(config, photos, paths, classifier.features, layout_stages(classifier))
    entries = [entry for entry in entries if entry.image in index.rows]
    entries = [entry for entry in entries if entry.source in sources] or entries
    ranks = rank_sketches(index.collection, photos.root, entries, masked.scheme, metric, side)
    if not ranks:
        raise CbirError(f"no mask of the {split} split gives a sketch that is half painted")
    file = photos.root / SENTENCES
    judged = split == "test" and file.is_file()
    judgements = read_judgements(index.collection, photos.root, file) if judged else {}
    sentences = {
        text: one.precision(sentence_scores(index.collection, text))
        for text, one in judgements.items()
    }

    metrics = {"sketches_in_first_12": fmean(rank <= GROUP for rank in ranks.values())}
    if sentences:
        metrics["sentence_precision_at_12"] = fmean(sentences.values())
    _record(config, photos, out, metrics, len(entries), sketch_ranks=ranks, sentences=sentences)

    table = plain_table("query", "result")
    for text, precision in sentences.items():
        table.add_row(printable(text), f"{precision:.2f}")
    if sentences:
        table.add_row(
            f"mean precision at {GROUP}", f"{fmean(sentences.values()):.3f}", end_section=True
        )
    share = f"{metrics['sketches_in_first_12']:.3f}"
    table.add_row(
        f"share of {len(ranks):,} sketches that find their photo in the first {GROUP}", share
    )
    table.add_row("their median rank", f"{median(ranks.values()):g}")
    print_table(f"{len(entries):,} photos of the {split} split of {photos.name}", table)
    say(f"The results are in {out}")
