"""`evaluate.py task=stopping`."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np
from omegaconf import DictConfig
from torch.utils.tensorboard import SummaryWriter

from cbir.app.scripts.script import Photos, run_folder
from cbir.config import build, plain
from cbir.datasets.classes import Classes
from cbir.errors import CbirError, require_count, require_number
from cbir.evaluation import Protocol
from cbir.evaluation.learnt import OnABatch, clicks_to_collect, on_a_new_batch, says_nothing_matches
from cbir.evaluation.protocol import STARTS
from cbir.evaluation.stopping import Outcome, run_to_the_end
from cbir.evaluation.stopping_figure import promised_figure
from cbir.evaluation.user import Sought, User, context_of
from cbir.indexing.collection import Collection
from cbir.progress import progress, say
from cbir.retrieval import Session
from cbir.retrieval.estimating.forecast import RECALL
from cbir.retrieval.methods.prior import priors_of
from cbir.retrieval.words import has_parts
from cbir.tables import plain_table, print_table
from cbir.training.board import log_figure, log_hparams

MOST_SEARCHES, MOST_A_CLASS = 120, 6
SHARE_BEFORE_THE_BATCH, VERY_LIKELY, LARGE_CLASS = 2 / 3, 0.9, 80


class Stopping:
    """The stopping task, with a method for each part that yields its named figures."""

    def __init__(
        self, config: DictConfig, photos: Photos, collection: Collection, classes: Classes
    ) -> None:
        self.protocol: Protocol = build(config.protocol)
        self.collection, self.seed = collection, config.seed
        self.context_of = partial(context_of, source=photos.source)
        self.context = self.context_of(collection)
        self.classes = [Sought.of(name, rows, collection) for name, rows in classes.items()]
        self.reader = next(
            (n for n, one in collection.modules.items() if hasattr(one, "encode_text")), None
        )
        possible = {
            "photo": True,
            "words": self.reader,
            "box": has_parts(collection) and all(one.boxes for one in self.classes),
        }
        if unknown := set(config.stopping.starts) - set(STARTS):
            raise CbirError(f"stopping.starts are among {', '.join(STARTS)}, not {unknown.pop()!r}")
        self.starts = [one for one in config.stopping.starts if possible[one]]
        if not self.starts:
            raise CbirError("none of stopping.starts is possible with these descriptors and labels")
        self.rates = [
            require_number("a mistake rate", one, 0, 1) for one in config.stopping.mistake_rates
        ]
        self.outcomes: dict[float, list[Outcome]] = {}

    def searches(self) -> list[tuple[Sought, str]]:
        """Each search's class and start: words once a class, then the other starts in turn."""
        usual = min(MOST_A_CLASS, max(1, round(MOST_SEARCHES / len(self.classes))))
        each = require_count("protocol.max_queries", self.protocol.max_queries or usual)
        others = [one for one in self.starts if one != "words"]
        starts = (["words"] if "words" in self.starts else []) + others * each
        return [(sought, start) for sought in self.classes for start in starts[:each]]

    def done(self) -> Iterator[tuple[str, float]]:
        for rate in self.rates:
            outcomes = self.outcomes[rate] = []
            with progress(f"Searches with {rate:.0%} mistakes", len(self.searches())) as bar:
                for number, (sought, start) in enumerate(self.searches()):
                    user = User(Session(self.context), sought, rate, self.seed + number)
                    outcomes.append(
                        run_to_the_end(user, start, self.protocol.per_round, checking=not rate)
                    )
                    bar.advance()
            for name, value in _summary(outcomes):
                yield (f"{name}, with {rate:.0%} mistakes" if rate else name), value

    def batch(self) -> Iterator[tuple[str, float]]:
        size, priors = len(self.collection), priors_of(self.collection)
        descriptor = self.reader or max(priors, key=lambda name: priors[name].weight)
        cut = round(SHARE_BEFORE_THE_BATCH * size)  # rows are in hash order
        old, new = (
            self.context_of(self.collection.part(rows)) for rows in (range(cut), range(cut, size))
        )
        results: list[OnABatch] = []
        for number, sought in enumerate(self.classes):
            earlier = sought.within(old.collection.ids.tolist())
            if not earlier.wanted:
                continue
            for start in self.starts:
                user = User(Session(old), earlier, 0, self.seed + number)
                user.start(start)
                if result := on_a_new_batch(user, new, sought, descriptor, self.protocol.per_round):
                    results.append(result)
        if results:
            likely = np.concatenate(
                [one.truth[one.probabilities >= VERY_LIKELY] for one in results]
            )
            yield f"new photos given {VERY_LIKELY} or more", len(likely)
            yield "share of those that are right", likely.mean() if len(likely) else 1
            yield "average precision on new photos", fmean(one.average_precision for one in results)
            yield (
                f"that of logistic regression on {descriptor}",
                np.mean([one.peer for one in results], axis=0).max(),
            )

    def words(self) -> Iterator[tuple[str, float]]:
        if "words" in self.starts:
            said = np.mean(
                [
                    says_nothing_matches(self.context_of, self.collection, one)
                    for one in self.classes
                ],
                axis=0,
            )
            yield "nothing matches well, for an absent thing", said[0]
            yield "nothing matches well, for a present one", said[1]

    def clicks(self) -> Iterator[tuple[str, float]]:
        results = []
        large = [one for one in self.classes if len(one.wanted) >= LARGE_CLASS]
        for number, sought in enumerate(large):
            for start in self.starts:
                user = User(Session(self.context), sought, 0, self.seed + number)
                user.start(start)
                results.append(clicks_to_collect(user, self.protocol.per_round))
        if results:
            clicks, found, precision = np.array(results).T
            yield (
                f"clicks for each photo found, in classes of {LARGE_CLASS} or more",
                clicks.sum() / found.sum(),
            )
            yield "their precision", precision.mean()


def _summary(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, float]]:
    told = [one for one in outcomes if one.done]
    moments = [moment for one in outcomes for moment in one.moments]
    yield "searches", len(outcomes)
    yield "searches told that they were done", len(told)
    if told:
        yield (
            "share of those that had 90%",
            fmean(one.moments[-1].recall >= RECALL - 1e-9 for one in told),
        )
        yield (
            "share that had 90% marked relevant, after a look at the doubts",
            fmean(one.marked_recall >= RECALL - 1e-9 for one in told),
        )
    yield "median photos shown", median(one.moments[-1].shown for one in outcomes)
    yield "rounds whose interval held", fmean(one.holds for one in moments)
    if outcomes[0].oracle is not None:
        yield "median for an oracle", median(one.oracle or 0 for one in outcomes)
        yield (
            "median for the hypergeometric test",
            median(one.hypergeometric or 0 for one in outcomes),
        )
        if checks := [check for one in outcomes for check in one.checks]:
            yield "checks whose interval held", fmean(held for held, _ in checks)
            yield "their median width", median(width for _, width in checks)
        yield (
            "a round with its estimate, as a multiple of one without",
            median(1 + one.estimate_seconds / one.round_seconds for one in moments),
        )


def evaluate_stopping(
    config: DictConfig, photos: Photos, out: Path, collection: Collection, classes: Classes
) -> None:
    task = Stopping(config, photos, collection, classes)
    figures: dict[str, float] = {}
    for part in config.stopping.parts:
        if part not in ("done", "batch", "words", "clicks"):
            raise CbirError(f"stopping.parts are among done, batch, words and clicks, not {part!r}")
        figures |= {name: float(value) for name, value in getattr(task, part)()}
    searches: dict[str, Any] = {
        str(rate): [*map(asdict, each)] for rate, each in task.outcomes.items()
    }
    document = {
        "version": 1,
        "seed": config.seed,
        "settings": plain(config),
        "photos": len(collection),
    }
    (out / "results.json").write_text(
        json.dumps(document | {"figures": figures, "searches": searches}), "utf-8"
    )
    with SummaryWriter(str(run_folder())) as writer:
        if task.outcomes:
            log_figure(
                writer, "promised_recall", promised_figure(task.outcomes), out / "stopping.png"
            )
        log_hparams(writer, photos.hparams(config) | {"method": "adaptive"}, figures)
    table = plain_table("figure", "value")
    for name, value in figures.items():
        table.add_row(name, f"{value:,.0f}" if value >= 10 else f"{value:.3f}")
    starts = ", ".join(task.starts)
    print_table(f"Stopping among {len(collection):,} photos of {photos.name}, from {starts}", table)
    say(f"The results are in {out}")
