"""What has been found out about each content, kept in the index as a stage's outputs are."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from cbir.indexing.collection import Collection
from cbir.indexing.stages import digest
from cbir.photos.thumbnails import THUMBNAIL
from cbir.store import Transaction, UnwritableIndex
from cbir.store.compaction import merge_small_shards
from cbir.store.listing import positions_in
from cbir.store.shards import (
    Column,
    add_shard,
    drop_shards,
    drop_stage,
    name_stage,
    read_shards,
    read_stages,
)

SECONDS_BETWEEN_COMMITS = 5


class Ledger:
    """An entry of one or more rows for each content that has been examined.

    An entry means that its content was compared with all the others that have one. So a commit
    forgets the contents that are absent, and those are examined again if they come back.
    """

    def __init__(self, collection: Collection, name: str, *settings: object) -> None:
        self._collection, self._name = collection, name
        self._key = digest(name, collection.stages.get(THUMBNAIL), *settings)
        with collection.store.reading() as index:
            self.stored, shards = Column(index, self._key), read_shards(index, self._key)
        # All that have an entry, whether or not they are present.
        self.contents = np.concatenate([np.empty(0, np.int64), *(one.contents for one in shards)])
        self._pending: dict[int, np.ndarray] = {}
        self._outdated = np.empty(0, np.int64)
        self._committed_at = time.monotonic()

    def forget(self, contents: np.ndarray) -> None:
        """Marks these contents' entries to be dropped by the next commit."""
        self._outdated = np.union1d(self._outdated, contents)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Commits what was added, also after an interruption."""
        self.forget(self.contents[positions_in(self._collection.contents, self.contents) < 0])
        try:
            yield
        finally:
            self._commit()

    def add(self, content: int, entry: np.ndarray) -> None:
        """Sets a content's entry, replacing any that it has, and commits every few seconds."""
        self._pending[content] = entry
        if time.monotonic() - self._committed_at > SECONDS_BETWEEN_COMMITS:
            self._commit()

    def _commit(self) -> None:
        """Stores the pending entries, unless the index is read-only or someone is writing."""
        store = self._collection.store
        if self._pending:
            with suppress(UnwritableIndex), store.locked(wait=False):
                with store.writing() as index:
                    self._drop_outdated(index)
                    self._write_pending(index)
                self._pending, self._outdated = {}, self._outdated[:0]
                merge_small_shards(store)
        self._committed_at = time.monotonic()

    def _drop_outdated(self, index: Transaction) -> None:
        for key, name in read_stages(index).items():
            if name == self._name and key != self._key:
                drop_stage(index, key)
        column = Column(index, self._key)
        outdated = np.append(self._outdated, np.fromiter(self._pending, np.int64))
        for shard in read_shards(index, self._key):
            kept = shard.contents[~np.isin(shard.contents, outdated)]
            if len(kept) < len(shard.contents):
                drop_shards(index, [shard])
                if len(kept):
                    rows, lengths = column.joined(kept)
                    add_shard(index, self._key, kept, lengths, [rows], rows)

    def _write_pending(self, index: Transaction) -> None:
        contents, entries = np.fromiter(self._pending, np.int64), list(self._pending.values())
        lengths, rows = np.array([len(entry) for entry in entries]), np.concatenate(entries)
        name_stage(index, self._key, self._name)
        add_shard(index, self._key, contents, lengths, [rows], rows)
