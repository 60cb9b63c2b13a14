"""Stage outputs, keyed by photo content and kept in memory-mapped shards."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cbir.store.arrays import ArrayFiles
from cbir.store.database import as_json
from cbir.store.listing import positions_in
from cbir.store.mapping import BYTES_LEFT_MAPPED, prefetch_rows, release_pages
from cbir.store.store import Transaction

ENTRIES_WORTH_RELEASING, ENTRIES_PER_BLOCK, ENTRIES_PREFETCHED = 16_384, 1024, 2048

_INT = np.dtype("<i8")


@dataclass(frozen=True)
class Shard:
    """One file's entries. A ragged shard joins them along the first axis, and has `lengths`."""

    file: str
    bytes: int
    contents: np.ndarray
    lengths: np.ndarray | None

    @cached_property
    def bounds(self) -> np.ndarray:
        """Entry `i` is rows `bounds[i]` to `bounds[i + 1]` of the file."""
        if self.lengths is None:
            return np.arange(len(self.contents) + 1)
        return np.concatenate([[0], self.lengths.cumsum()])


def read_shards(index: Transaction, stage: str) -> list[Shard]:
    rows = index.rows("shards", "WHERE stage = ? ORDER BY rowid", stage)
    return [
        Shard(file, size, np.frombuffer(contents, _INT), lengths and np.frombuffer(lengths, _INT))
        for file, _, size, contents, lengths in rows
    ]


def read_stages(index: Transaction) -> dict[str, str]:
    """The name of each stage, by key."""
    return {key: name for key, name, _ in index.rows("stages", "ORDER BY rowid")}


def name_stage(index: Transaction, key: str, name: str, settings: Any = None) -> None:
    if not index.row("stages", "WHERE key = ?", key):
        index.put("stages", [(key, name, as_json(settings))])


def drop_stage(index: Transaction, key: str) -> None:
    index.delete("shards", "stage", [key])
    index.delete("stages", "key", [key])


def add_shard(
    index: Transaction,
    stage: str,
    contents: np.ndarray,
    lengths: np.ndarray | None,
    blocks: Iterable[np.ndarray],
    like: np.ndarray,
) -> None:
    """Stores the rows in `blocks`, which have the type and the trailing shape of `like`."""
    name_shard(index, stage, write_shard(index.arrays, contents, lengths, blocks, like))


def write_shard(
    arrays: ArrayFiles,
    contents: np.ndarray,
    lengths: np.ndarray | None,
    blocks: Iterable[np.ndarray],
    like: np.ndarray,
) -> Shard:
    """The next commit deletes the file, unless that commit names it."""
    rows = len(contents) if lengths is None else int(lengths.sum())
    file = arrays.write(blocks, like.dtype, (rows, *like.shape[1:]))
    return Shard(file, (arrays.folder / file).stat().st_size, contents, lengths)


def name_shard(index: Transaction, stage: str, shard: Shard) -> None:
    contents = shard.contents.astype(_INT).tobytes()
    lengths = None if shard.lengths is None else shard.lengths.astype(_INT).tobytes()
    index.put("shards", [(shard.file, stage, shard.bytes, contents, lengths)])


def drop_shards(index: Transaction, shards: Iterable[Shard]) -> None:
    index.delete("shards", "file", (shard.file for shard in shards))


class Column:
    """All of one stage's outputs, as they were when it was opened."""

    def __init__(self, index: Transaction, stage: str) -> None:
        self._shards = read_shards(index, stage)
        self._values = [index.arrays.map(shard.file) for shard in self._shards]
        self._firsts = np.cumsum([0, *(len(shard.contents) for shard in self._shards)])
        row = index.row("stages", "WHERE key = ?", stage)
        self.settings = row and json.loads(row[2])
        self._bytes = sum(shard.bytes for shard in self._shards)
        self.ragged = any(shard.lengths is not None for shard in self._shards)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        contents = np.concatenate([np.empty(0, _INT), *(shard.contents for shard in self._shards)])
        order = contents.argsort()
        return contents[order], order

    def release(self, shards: slice = slice(None)) -> None:
        """Lets go of mapped pages, which are read from the file again if they are needed."""
        for values in self._values[shards]:
            release_pages(values)

    def _release_if_read(self, shard: int, wanted: int) -> None:
        """Many scattered entries bring nearly all their neighbours into memory too."""
        is_many = wanted > min(ENTRIES_WORTH_RELEASING, self._firsts[-1] / 2)
        if is_many or self._bytes > BYTES_LEFT_MAPPED:
            self.release(slice(shard, shard + 1))

    def has(self, contents: np.ndarray) -> np.ndarray:
        return positions_in(self._sorted[0], contents) >= 0

    def first(self) -> np.ndarray:
        """(1, ...): some fixed-width output, for its shape and type."""
        return self._values[0][:1]

    def positions(self, contents: np.ndarray) -> np.ndarray:
        """Where each output lies, counted through all the shards."""
        known, order = self._sorted
        if ((found := positions_in(known, contents)) < 0).any():
            raise KeyError("a photo has no stored output of this stage")
        return order[found]

    def _locate(self, contents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positions = self.positions(contents)
        shards = self._firsts.searchsorted(positions, side="right") - 1
        return shards, positions - self._firsts[shards]

    def take(self, contents: np.ndarray) -> np.ndarray:
        """Fixed-width outputs, one row for each content."""
        shards, entries = self._locate(contents)
        taken = np.empty((len(contents), *self._values[0].shape[1:]), self._values[0].dtype)
        is_sparse = self._bytes > BYTES_LEFT_MAPPED and len(contents) <= ENTRIES_PREFETCHED
        for number in np.unique(shards) if is_sparse else ():
            prefetch_rows(self._values[number], entries[shards == number])
        for number in np.unique(shards):
            here = np.flatnonzero(shards == number)
            taken[here] = self._values[number].take(entries[here], axis=0)
            self._release_if_read(number, len(contents))
        return taken

    def scan(
        self, contents: np.ndarray, function: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`function(take(contents))` for a function of each row alone, in one pass of the files."""
        parts = []
        for number, values in enumerate(self._values):
            firsts = range(0, len(values), ENTRIES_PER_BLOCK)
            parts += [function(values[first : first + ENTRIES_PER_BLOCK]) for first in firsts]
            self._release_if_read(number, len(contents))
        return np.concatenate(parts)[self.positions(contents)]

    def joined(self, contents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Ragged outputs end to end, and their lengths."""
        shards, entries = self._locate(contents)
        lengths = np.concatenate([np.diff(shard.bounds) for shard in self._shards])
        lengths = lengths[self._firsts[shards] + entries]
        starts = lengths.cumsum() - lengths
        joined = np.empty((lengths.sum(), *self._values[0].shape[1:]), self._values[0].dtype)
        for number, (shard, values) in enumerate(zip(self._shards, self._values, strict=True)):
            here = np.flatnonzero(shards == number)
            counts = lengths[here]
            within = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
            rows = values.take(shard.bounds[entries[here]].repeat(counts) + within, axis=0)
            joined[starts[here].repeat(counts) + within] = rows
            self._release_if_read(number, len(contents))
        return joined, lengths

    def bytes_of(self, content: int) -> bytes | None:
        """One output of a stage that stores files, if there is one."""
        wanted = np.array([content])
        return self.entries(wanted)[0].tobytes() if self.has(wanted)[0] else None

    def entries(self, contents: np.ndarray) -> Sequence[np.ndarray]:
        """One array for each content."""
        if not self.ragged:
            return list(self.take(contents))
        return [
            self._values[number][slice(*self._shards[number].bounds[entry : entry + 2])]
            for number, entry in zip(*self._locate(contents), strict=True)
        ]
