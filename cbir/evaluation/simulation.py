"""Leave-one-out evaluation with a simulated user: section 3.1 of Koskela, Laaksonen and Oja."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from cbir.datasets.classes import Classes, Members
from cbir.errors import CbirError
from cbir.evaluation.measures import Measures, measures
from cbir.evaluation.protocol import Protocol
from cbir.indexing.collection import Collection
from cbir.photos.boxes import Corners, box_as_first_indexed
from cbir.progress import progress, say
from cbir.retrieval import Method, QueryBatch, Search, Verdict
from cbir.retrieval.search import Example, Round
from cbir.retrieval.selection import NO_ROW, hashed_uniform
from cbir.retrieval.words import text_descriptor

RECALL_PERCENTS = (50, 90)
# Methods hold a few (queries, photos) tensors.
PAIRS_PER_BATCH = {"cpu": 1 << 20, "cuda": 1 << 26}
# Draws for different purposes must not coincide, least of all with the `random` method's.
_STARTS, _MISTAKES, _SKIPS = (1 << 40), (2 << 40), (3 << 40)


@dataclass(frozen=True)
class ClassResult:
    size: int
    sought: int  # all but the photo that a query starts from
    prior: float
    shown: list[int]
    starts: Tensor  # (queries,) rows, or `NO_ROW` from words
    rows: Tensor  # (queries, shown[-1]), in the order shown
    found: Tensor  # (queries, rounds), cumulative
    # Town and Sinclair's measure: the precision once half as many photos as are relevant are shown.
    precision_at_half: float | None
    # The share of what is sought that is missed once twice the class's size has been shown.
    missed_at_twice: float | None
    # By percent of recall: the median query's irrelevant photos until then, if it got so far.
    irrelevant_before: dict[str, int | None]
    measures: Measures

    def summary(self) -> dict[str, Any]:
        found = self.found.double().mean(dim=0)
        precision = found / torch.tensor(self.shown)
        return {
            "size": self.size,
            "queries": len(self.starts),
            "prior": self.prior,
            "shown": self.shown,
            "recall": (found / self.sought).tolist(),
            "precision": precision.tolist(),
            "relative_precision": (precision / self.prior).tolist(),
            "precision_at_half": self.precision_at_half,
            "missed_at_twice": self.missed_at_twice,
            "irrelevant_before": self.irrelevant_before,
            "measures": self.measures,
        }


def membership(method: Method, members: Sequence[int]) -> Tensor:
    """bool (N + 1,): whether each row is a member, with a last entry for `NO_ROW`."""
    collection = method.collection
    in_class = torch.zeros(len(collection) + 1, dtype=torch.bool, device=collection.device)
    in_class[list(members)] = True
    return in_class


def simulate(
    method: Method,
    starts: Tensor,
    in_class: Tensor,
    protocol: Protocol,
    seed: int = 0,
    searches: Sequence[Search] | None = None,
) -> Iterator[QueryBatch]:
    """Yields the queries after each round, given one `membership` for all or one for each.

    They begin as `searches`, by default each from its start. The user errs on the same photos
    whatever the method.
    """
    collection = method.collection
    ids = collection.ids[starts.cpu().numpy()].tolist()
    searches = searches or [Search({photo: Verdict.RELEVANT}) for photo in ids]
    queries = QueryBatch.of(searches, collection)
    for before, after in pairwise([0, *protocol.shown(len(collection))]):
        rows = method.rank(queries, after - before).rows
        _require_new_photos(queries, rows, after - before, type(method).__name__)
        mistaken = hashed_uniform(seed + _MISTAKES, starts[:, None], rows) < protocol.mistake_rate
        skipped = hashed_uniform(seed + _SKIPS, starts[:, None], rows) < protocol.skip_rate
        belongs = in_class.expand(len(rows), -1).gather(1, rows % in_class.shape[-1])
        verdicts = torch.where(belongs ^ mistaken, Verdict.RELEVANT, Verdict.IRRELEVANT)
        queries = queries.marked(rows, verdicts.masked_fill(skipped, Verdict.SKIPPED))
        yield queries


def _require_new_photos(queries: QueryBatch, rows: Tensor, count: int, method: str) -> None:
    """Raises unless each query got `count` unseen rows, as a repeat would be credited twice."""
    if rows.shape != (len(queries), count):
        raise CbirError(f"{method} gave rows of shape {tuple(rows.shape)} when asked for {count}")
    ordered = rows.sort(dim=1).values
    repeated = queries.seen.gather(1, ordered.clamp(min=0))
    repeated[:, 1:] |= ordered[:, 1:] == ordered[:, :-1]
    if (repeated & (ordered != NO_ROW)).any():
        raise CbirError(f"{method} showed a photo that the query had already seen")


def evaluate(
    method: Method, classes: Classes, protocol: Protocol, seed: int = 0
) -> dict[str, ClassResult]:
    """Starts a search from each query of each class, or one from its name.

    Classes are lists of the collection's rows. A class's junk is never shown, so it counts nowhere.
    """
    collection, device = method.collection, method.collection.device
    if protocol.start == "words":
        text_descriptor(collection, remedy="descriptors=best adds them")
    if protocol.start == "box" and not method.reads_boxes:
        say("This method reads no boxes with these descriptors, so it starts from whole photos")
    members = {name: Members.of(rows) for name, rows in classes.items()}
    starts = {name: _starts(name, one, protocol, seed) for name, one in members.items()}
    searches = [
        _search(collection, name, members[name], row, protocol.start)
        for name, rows in starts.items()
        for row in rows.tolist()
    ]

    # Batches run across classes, so they are full even when each class has few queries.
    in_class = torch.stack([membership(method, one) for one in members.values()])
    counts = [len(rows) for rows in starts.values()]
    owners = torch.repeat_interleave(torch.tensor(counts, device=device))
    every_start, shown = torch.cat([*starts.values()]).to(device), protocol.shown(len(collection))
    step, batches = max(1, PAIRS_PER_BATCH[device.type] // len(collection)), []
    with progress("Searches", len(owners)) as task:
        for batch in (slice(first, first + step) for first in range(0, len(owners), step)):
            truth = in_class[owners[batch]]
            rounds = simulate(method, every_start[batch], truth, protocol, seed, searches[batch])
            (queries,) = deque(rounds, maxlen=1)
            batches.append(queries.rows[:, -shown[-1] :].int().cpu())
            task.advance(len(truth))
    largest = max(map(len, members.values()))
    return {
        name: _result(members[name], starts[name], rows, shown, len(collection), largest)
        for name, rows in zip(members, torch.cat(batches).split(counts), strict=True)
    }


def _starts(name: str, members: Members, protocol: Protocol, seed: int) -> Tensor:
    if protocol.start == "words":
        return torch.tensor([NO_ROW])
    rows = torch.tensor(
        [row for row in members.queries if protocol.start != "box" or row in members.boxes]
    )
    if not len(rows):
        raise CbirError(f"protocol.start=box needs boxes, and the labels give none for {name!r}")
    shuffled = rows[hashed_uniform(seed + _STARTS, rows).argsort(stable=True)]
    return shuffled[: protocol.max_queries].sort().values


def _search(collection: Collection, name: str, members: Members, row: int, start: str) -> Search:
    rounds = (Round(tuple(collection.ids[members.junk].tolist())),)
    if start == "words":
        return Search(text=name.replace("_", " "), rounds=rounds)
    photo = int(collection.ids[row])
    boxes: dict[Example, Corners] = {}
    if start == "box":
        boxes[photo] = box_as_first_indexed(members.boxes[row], collection.photo(row).frame)
    return Search({photo: Verdict.RELEVANT}, boxes, rounds=rounds)


def _result(
    members: Members, starts: Tensor, rows: Tensor, shown: list[int], photos: int, largest: int
) -> ClassResult:
    gains = torch.zeros(photos + 1)  # the last answers for `NO_ROW`
    gains[list(members.gains)] = torch.tensor([*members.gains.values()], dtype=gains.dtype)
    given, relevant = int(starts[0] != NO_ROW), gains[rows] > 0
    sought, among = len(members) - given, photos - given - len(members.junk)
    best_first = torch.tensor(sorted(members, key=members.gains.__getitem__, reverse=True))
    ideal = gains[best_first].expand(len(starts), -1)[best_first != starts[:, None]]
    half, twice = max(1, sought // 2), min(2 * len(members), among)
    found = relevant.cumsum(dim=1)
    mean = found.double().mean(dim=0).tolist()
    return ClassResult(
        len(members),
        sought,
        sought / among,
        shown,
        starts,
        rows,
        found[:, [count - 1 for count in shown]],
        mean[half - 1] / half if half <= shown[-1] else None,
        1 - mean[twice - 1] / sought if twice <= shown[-1] else None,
        {str(p): _irrelevant_before(relevant, -(-p * sought // 100)) for p in RECALL_PERCENTS},
        measures(gains[rows], ideal.view(len(starts), sought), largest - given, among),
    )


def _irrelevant_before(relevant: Tensor, wanted: int) -> int | None:
    short = relevant.cumsum(dim=1) < wanted
    return median_of([
        None if unfinished else count
        for count, unfinished in zip(
            (short & ~relevant).sum(dim=1).tolist(), short[:, -1].tolist(), strict=True
        )
    ])  # fmt: skip


def median_of(counts: Sequence[int | None]) -> int | None:
    """The upper median of counts, among which None stands for more than any count."""
    return sorted(counts, key=lambda count: math.inf if count is None else count)[len(counts) // 2]
