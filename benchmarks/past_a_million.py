"""`Index.from_vectors` on 1 and 20 million vectors, beside Exquisitor's recipe.

With --full, also 100 million of 64 values on one core. A search starts from one photo of a rare
class, whose photos are the only relevant ones.
"""

import copy
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, median

import faiss
import numpy as np
import torch
from sklearn.svm import LinearSVC
from torch import Tensor

from benchmarks.bench import Bench, Row, in_own_process, peak_gigabytes, timed
from benchmarks.made_up_vectors import Planted, planted
from cbir.api import Index
from cbir.retrieval import Session
from cbir.retrieval.methods.adaptive import Adaptive, Fit

SEARCHES, ROUNDS, PER_ROUND = 100, 10, 20
COMPARED_AFTER, SEARCHES_COMPARED = (0, 3, 8), 8  # rounds
LISTS, CODE_BYTES, RANDOM_NEGATIVES = 1024, 32, 50

Search = tuple[int, set[int]]  # the example's position, and those of the others that are sought


def searches(vectors: Planted) -> list[Search]:
    classes = [*vectors.classes.values()]
    turns = (divmod(number, len(classes)) for number in range(SEARCHES))
    return [(classes[at][turn], set(classes[at]) - {classes[at][turn]}) for turn, at in turns]


def _round(session: Session, sought: set[int]) -> float:
    seconds, hits = timed(partial(session.next, PER_ROUND))
    marks = ([hit for hit in hits if (int(hit.path) in sought) == side] for side in (True, False))
    return seconds + timed(partial(session.mark, *marks))[0]


def built(file: Path, folder: Path) -> tuple[float, float]:
    return timed(partial(Index.from_vectors, file, folder))[0], peak_gigabytes()


def searched(folder: Path, tasks: list[Search], threads: int = 0) -> tuple[float, ...]:
    """The seconds to open and to show the first round, those of a later round, the share that was
    missed, and the peak memory."""
    torch.set_num_threads(threads or torch.get_num_threads())
    opening, index = timed(partial(Index.open, folder))
    rounds, missed = [], []
    for example, sought in tasks:
        session = index.session(like=str(example))
        rounds += [_round(session, sought) for _ in range(ROUNDS)]
        missed.append(1 - (len(session.found) - 1) / len(sought))
    return opening, rounds[0], median(rounds), fmean(missed), peak_gigabytes()


def _every_score(method: Adaptive, fit: Fit) -> Tensor:
    """(N,), from the definition of the process. Given vectors have no linear term."""
    steps, rate = method.directions.steps, fit.rates.sum()
    marks = (fit.marked[0] * steps * steps * rate).T.contiguous()

    def scores(block: Tensor) -> Tensor:
        return torch.addmm(-rate, block.float(), marks).exp_() @ fit.alphas[0]

    return method.directions.table.scan(
        lambda segment: torch.cat([*map(scores, segment["directions"].split(1024))])
    )


def overlap(folder: Path, tasks: list[Search]) -> float:
    """Of a round's 20 with the 20 that the Gaussian process scores highest among all."""
    index, shares = Index.open(folder), []
    method = index._session().context.adaptive()
    for example, sought in tasks[:SEARCHES_COMPARED]:
        session = index.session(like=str(example))
        for number in range(max(COMPARED_AFTER) + 1):
            if number in COMPARED_AFTER:
                fit = method.fitted(queries := session.queries(), PER_ROUND)
                scores = _every_score(method, fit).masked_fill_(queries.seen[0], -torch.inf)
                best = scores.topk(PER_ROUND).indices
                shown = [hit.row for hit in copy.copy(session).next(PER_ROUND)]
                shares.append(np.isin(shown, best).mean())
            _round(session, sought)
    return fmean(shares)


def _ivf_pq(file: Path) -> faiss.Index:
    if not (stored := file.with_suffix(".faiss")).exists():
        vectors = np.load(file, mmap_mode="r")
        recipe = f"IVF{LISTS},PQ{2 * CODE_BYTES}x4fsr"
        index = faiss.index_factory(vectors.shape[1], recipe, faiss.METRIC_INNER_PRODUCT)
        index.train(vectors[-64 * LISTS :].astype(np.float32))
        for first in range(0, len(vectors), 1 << 18):
            index.add(vectors[first : first + (1 << 18)].astype(np.float32))
        faiss.write_index(index, str(stored))
    return faiss.read_index(str(stored))


def _svm_search(index: faiss.Index, vectors: np.ndarray, task: Search) -> tuple[float, float]:
    """The median seconds of a round, and the share that was missed."""
    (example, sought), seconds = task, []
    marks = {example: True}
    background = np.random.default_rng(example).integers(len(vectors), size=RANDOM_NEGATIVES)

    def next_round() -> list[int]:
        labels = [*marks.values(), *[False] * len(background)]
        machine = LinearSVC(class_weight="balanced").fit(vectors[[*marks, *background]], labels)
        found = index.search(machine.coef_.astype(np.float32), 20 * PER_ROUND + len(marks))[1][0]
        found = found[(found >= 0) & ~np.isin(found, [*marks])]
        scores = vectors[found].astype(np.float32) @ machine.coef_[0]
        return found[(-scores).argsort()[:PER_ROUND]].tolist()

    for _ in range(ROUNDS):
        spent, shown = timed(next_round)
        marks |= {one: one in sought for one in shown}
        seconds.append(spent)
    return median(seconds), 1 - (sum(marks.values()) - 1) / len(sought)


def exquisitor(file: Path, tasks: list[Search], seconds: float) -> tuple[float, float, int]:
    """The median round, the share missed, and the fewest lists that use up `seconds`."""
    index = _ivf_pq(file)
    search: Callable[[Search], tuple[float, float]] = partial(
        _svm_search, index, np.load(file, mmap_mode="r")
    )
    lists = faiss.extract_index_ivf(index)
    lists.nprobe = 64

    def warm_seconds() -> float:
        return min(median(search(one)[0] for one in tasks[:3]) for _ in range(2))

    while lists.nprobe < LISTS and warm_seconds() < seconds:
        lists.nprobe = min(LISTS, lists.nprobe * 5 // 4)
    rounds, missed = zip(*map(search, tasks), strict=True)
    return median(rounds), fmean(missed), lists.nprobe


def rows_for(bench: Bench, count: int, dim: int, threads: int = 0) -> Iterator[Row]:
    vectors, folder = planted(bench, count, dim), bench.work / f"vectors-{count}x{dim}"
    tasks, size = searches(vectors), f"{count:,} x {dim}"
    if bench.full and folder.exists():
        shutil.rmtree(folder)
    if not folder.exists():
        seconds, peak = in_own_process(built, vectors.file, folder)
        yield Row(f"building, {size}", seconds, quality=f"{peak:.1f} GB")
    opening, first, each, missed, peak = in_own_process(searched, folder, tasks, threads)
    yield Row(f"opening, {size}", opening, quality=f"the first round takes {first:.2f} s")
    quality = f"{in_own_process(overlap, folder, tasks):.0%} of the 20; {peak:.1f} GB"
    yield Row(f"a round, {size}", each, quality=quality)
    seconds, theirs, lists = in_own_process(exquisitor, vectors.file, tasks, each)
    note = f"its round takes {1000 * seconds:.0f} ms, in {lists} lists"
    yield Row(f"missed, {size}", 100 * missed, "SVM on IVF-PQ", 100 * theirs, note, "%", True)


def run(bench: Bench) -> Iterator[Row]:
    yield from rows_for(bench, 1_000_000, 256)
    yield from rows_for(bench, 20_000_000, 256)
    if bench.full:
        yield from rows_for(bench, 100_000_000, 64, threads=1)
