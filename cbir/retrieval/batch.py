"""Many queries as tensors, and the steps that every method takes to answer them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
import xxhash
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.models import Placement
from cbir.regions.parts import PART_MAP, PARTS, parts_within
from cbir.retrieval.anchors import Anchors, Describe
from cbir.retrieval.filtering import Scope
from cbir.retrieval.search import Search, Verdict
from cbir.retrieval.selection import NO_ROW, best_columns, padded_columns, standardised

# What one standard deviation of a method's scores is worth on the anchors' scale.
ANCHOR_PER_DEVIATION = 0.2
ANCHOR = "anchor"  # among the outputs of a mark from another index: the anchors' score for it


@dataclass(frozen=True)
class Ranking:
    rows: Tensor  # (Q, count), best first, padded with NO_ROW when photos run out
    scores: Tensor  # (Q, count)
    weights: Tensor  # (Q, descriptors): how much each counted; a row sums to 1

    def except_for(self, queries: Tensor, other: "Ranking") -> "Ranking":
        """This ranking, with the other's lines for the (Q,) chosen queries."""
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Ranking(*(torch.where(queries[:, None], *pair) for pair in pairs))


def _no_pictures(name: str) -> Mapping[str, Tensor]:
    raise CbirError("a picture from outside the collection needs a session to describe it")


@dataclass(frozen=True)
class QueryBatch:
    """Q queries of up to M graded photos each.

    `rows` is padded with `NO_ROW`. Row N + i, past the collection's end, is the example from
    outside whose vectors are `outside[i]`.
    """

    collection: Collection
    rows: Tensor  # (Q, M)
    verdicts: Tensor  # (Q, M), 0 in the padding
    is_example: Tensor  # (Q, M)
    outside: Sequence[Mapping[str, Tensor]] = ()
    anchors: Tensor | None = None  # (Q, N): the weighted sum of the anchors' scores
    texts: Sequence[str] = ()  # each query's free words
    boxes: Tensor | None = None  # (Q, M, 4) in the first columns: where the thing is, or zeros
    scope: Scope | None = None  # the photos that may be shown, unless all may

    @classmethod
    def of(
        cls, searches: Sequence[Search], collection: Collection, describe: Describe = _no_pictures
    ) -> "QueryBatch":
        """Marks on photos that have left the collection are passed over.

        The searches must have one filter.
        """
        if len({(search.filter, search.fold) for search in searches}) > 1:
            raise CbirError("searches with different filters cannot be ranked together")
        first = searches[0]
        scope = first.scope(collection) if first.filter or first.fold else None
        scope = None if scope is None or scope.is_whole else scope
        outside: list[Mapping[str, Tensor]] = []
        tables = [_table(search, collection, scope, describe, outside) for search in searches]
        padded = np.zeros((3, len(tables), max(1, *(table.shape[1] for table in tables))), np.int64)
        padded[0] = NO_ROW
        for line, table in enumerate(tables):
            padded[:, line, : table.shape[1]] = table
        rows, verdicts, is_example = torch.from_numpy(padded).to(collection.device)
        each = [Anchors(search, collection, describe) for search in searches]
        anchored = any(one.usable for one in each)
        anchors = torch.stack([one.scores() for one in each]) if anchored else None
        texts, boxes = [search.text for search in searches], _boxes(searches, collection, rows)
        return cls(
            collection, rows, verdicts, is_example == 1, outside, anchors, texts, boxes, scope
        )

    def __len__(self) -> int:
        return len(self.rows)

    def marked(self, rows: Tensor, verdicts: Tensor) -> "QueryBatch":
        """The batch after a round in which each query graded unseen `rows`."""
        return replace(
            self,
            rows=torch.cat([self.rows, rows], dim=1),
            verdicts=torch.cat([self.verdicts, verdicts * (rows != NO_ROW)], dim=1),
            is_example=F.pad(self.is_example, (0, rows.shape[1])),
        )

    @cached_property
    def key(self) -> Hashable:
        """Equal for batches that rank alike, as long as both exist."""
        tensors = (self.rows, self.verdicts, self.anchors, self.boxes)
        hashes = (
            xxhash.xxh3_64_digest(one.numpy(force=True).tobytes())
            for one in tensors
            if one is not None
        )
        return *hashes, *map(id, self.outside), id(self.scope)

    @cached_property
    def relevant(self) -> Tensor:
        return self.verdicts == Verdict.RELEVANT

    @cached_property
    def irrelevant(self) -> Tensor:
        return self.verdicts == Verdict.IRRELEVANT

    @cached_property
    def boxed(self) -> Tensor:
        """(Q, M): the relevant photos that have a box."""
        if self.boxes is None:
            return torch.zeros_like(self.relevant)
        given = self.boxes.any(dim=2)
        return F.pad(given, (0, self.rows.shape[1] - given.shape[1])) & self.relevant

    def parts_within(self, lines: Tensor, columns: Tensor) -> Tensor:
        """(B, PARTS): how much each part of some `boxed` photos belongs to the box."""
        if self.boxes is None or not len(lines):
            return self.rows.new_zeros(0, PARTS).float()
        maps = self.collection.take(PART_MAP, self.rows[lines, columns])
        return parts_within(maps, self.boxes[lines, columns])

    @cached_property
    def indexed(self) -> Tensor:
        return (self.rows != NO_ROW) & (self.rows < len(self.collection))

    @cached_property
    def spent(self) -> Tensor:
        """(Q, M): the photos that could be shown, had they not been already."""
        if self.scope is None:
            return self.indexed
        return self.indexed & ~self.scope.hidden[self.rows * self.indexed]

    @cached_property
    def seen(self) -> Tensor:
        """(Q, N): the photos that must not be shown, having been seen or lying out of scope."""
        size = len(self.collection)
        seen = self.rows.new_zeros((len(self), size + 1), dtype=torch.bool)
        if self.scope is not None:
            seen[:, :size] = self.scope.hidden
        return seen.scatter_(1, self.rows.where(self.indexed, size), True)[:, :size]

    def has_seen(self, rows: Tensor) -> Tensor:
        """`seen` at (Q, C) rows alone, and true at `NO_ROW`."""
        graded = self.rows.sort(dim=1).values
        nearest = torch.searchsorted(graded, rows.contiguous()).clamp_(max=graded.shape[1] - 1)
        seen = (graded.gather(1, nearest) == rows) | (rows == NO_ROW)
        return seen if self.scope is None else seen | self.scope.hidden[rows]

    @cached_property
    def anchored(self) -> Tensor:
        """(Q,): whether an anchor tells the query's photos apart."""
        if self.anchors is None:
            return self.rows.new_zeros(len(self), dtype=torch.bool)
        return self.anchors.any(dim=1)

    @cached_property
    def browsing(self) -> Tensor:
        """(Q,): whether nothing yet says what the query is looking for."""
        return ~self.relevant.any(dim=1) & ~self.anchored

    @cached_property
    def starting(self) -> Tensor:
        """(Q, M): the examples, and the first relevant mark if no example is relevant."""
        none_liked = ~(self.relevant & self.is_example).any(dim=1, keepdim=True)
        return self.is_example | (none_liked & self.relevant & (self.relevant.cumsum(dim=1) == 1))

    def _outside_vectors(self, name: str) -> Tensor:
        return torch.stack([photo[name] for photo in self.outside]).to(self.rows.device).float()

    def vectors(self, name: str, rows: Tensor) -> Tensor:
        """float32 (..., D) for rows of the collection or from outside."""
        size = len(self.collection)
        vectors = self.collection.take(name, rows.clamp(max=size - 1)).float()
        if self.outside:
            vectors[rows >= size] = self._outside_vectors(name)[rows[rows >= size] - size]
        return vectors

    def units(self, kind: str, name: str, level: int = -1) -> Tensor:
        """(Q, M): the best-matching unit of each graded photo, and any unit in the padding."""
        quantised = self.collection.quantised(kind)[name]
        units = quantised.levels[level].units
        found = units[self.rows.clamp(max=len(units) - 1)]
        if self.outside:
            placed = quantised.model(self._outside_vectors(name), level)
            found[self.rows >= len(units)] = placed[self.rows[self.rows >= len(units)] - len(units)]
        return found

    def in_scope(self, placement: Placement) -> Placement:
        return placement if self.scope is None else self.scope.placed(placement)

    def shortlist(self, proposals: Iterable[tuple[Tensor, Tensor]], count: int) -> Tensor:
        """(Q, C) unseen rows, each once: the proposed (query, row) pairs and the anchors' best."""
        size = len(self.collection)
        pairs = [(queries * size + rows).flatten() for queries, rows in proposals]
        if self.anchors is not None:
            best = best_columns(self.anchors.masked_fill(self.seen, -torch.inf), count)
            pairs.append((self.anchored.nonzero() * size + best[self.anchored]).flatten())
        listed = torch.cat(pairs).unique()
        listed = listed.masked_select(~self.seen.take(listed))
        return padded_columns(listed // size, listed % size, len(self))

    def best(
        self, scores: Tensor, count: int, rows: Tensor | None = None, weights: Tensor | None = None
    ) -> Ranking:
        """The `count` best of a shortlist's (Q, C) scores, or of (Q, N) scores for every photo.

        Anchors are added here. A tie goes to the lower row, that is, by the hash of the content.
        """
        if rows is None:
            every_row = torch.arange(len(self.collection), device=scores.device)
            rows = torch.where(self.seen, NO_ROW, every_row)
        elif self.scope is not None:
            rows = rows.masked_fill(self.scope.hidden[rows], NO_ROW)
        listed = rows != NO_ROW
        if self.anchors is not None:
            combined = ANCHOR_PER_DEVIATION * standardised(scores, listed) + self.anchors.gather(
                1, rows.clamp(min=0)
            )
            scores = torch.where(self.anchored[:, None], combined, scores)
        scores = scores.float().masked_fill(~listed, -torch.inf)
        columns = best_columns(scores, count)
        short = (0, count - columns.shape[1])
        if weights is None:
            weights = scores.new_ones(len(self), len(self.collection.descriptors))
        weights = weights + torch.finfo(weights.dtype).tiny
        return Ranking(
            F.pad(rows.gather(1, columns), short, value=NO_ROW),
            F.pad(scores.gather(1, columns), short, value=-torch.inf),
            weights / weights.sum(dim=1, keepdim=True),
        )


def shares(chosen: Tensor) -> Tensor:
    """1/n at each of a query's n chosen photos."""
    return chosen / chosen.sum(dim=1, keepdim=True).clamp(min=1)


def _boxes(searches: Sequence[Search], collection: Collection, rows: Tensor) -> Tensor | None:
    if not any(search.boxes for search in searches):
        return None
    boxes = torch.zeros(*rows.shape, 4, device=rows.device)
    for line, search in enumerate(searches):
        for photo, box in search.boxes_now(collection).items():
            if isinstance(photo, int):
                boxes[line, rows[line] == collection.row_of_id(photo)] = boxes.new_tensor(box)
    return boxes


def _table(
    search: Search,
    collection: Collection,
    scope: Scope | None,
    describe: Describe,
    outside: list[Mapping[str, Tensor]],
) -> np.ndarray:
    """(3, M): rows, verdicts and which are examples. Adds those from outside to `outside`."""
    indexed = search.indexed_examples()
    verdicts = indexed | search.grades(ungraded=Verdict.SKIPPED)
    rows = collection.rows_of_ids(verdicts)
    table = np.stack(
        [rows, np.fromiter(verdicts.values(), np.int64), np.arange(len(rows)) < len(indexed)]
    )[:, rows != NO_ROW]
    table[1, table[1] == Verdict.ACCEPTED] = Verdict.SKIPPED
    if scope is not None and search.fold:  # to have seen one copy is to have seen all
        covered = np.setdiff1d(scope.shown_as[table[0]], table[0])
        table = np.column_stack([table, np.outer([1, 0, 0], covered)])
    for picture, verdict in search.examples.items():
        if isinstance(picture, str):
            table = np.column_stack([(len(collection) + len(outside), verdict, 1), table])
            outside.append(describe(picture))
    return table
