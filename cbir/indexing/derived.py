"""The one cache of what is derived from a collection's outputs: maps, codebooks and tables."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from cbir.store import Store, Transaction, UnwritableIndex
from cbir.store.compaction import drop_leftovers
from cbir.store.listing import Listing, current_fingerprint, positions_in
from cbir.store.models import (
    ModelRecord,
    Purpose,
    drop_models,
    put_model,
    read_models,
    unlisted_segments,
)

BYTES_KEPT, TABLES_KEPT = 640 << 20, 128
LARGE_TABLES_KEPT = 12  # whatever their size: they are mapped, or only partly filled
PHOTOS_IN_A_SAMPLE = 512
NEW_SHARE_THAT_RETRAINS = 1 / 3

Value = TypeVar("Value")
Tensors = Mapping[str, Tensor]


class Stored(NamedTuple):
    record: ModelRecord
    weights: dict[str, Tensor]
    placement: dict[str, Tensor]  # empty unless it is of exactly these photos
    outdated: dict[str, Tensor]  # the placement, if it is of other photos
    segments: dict[str, dict[str, Tensor]]  # of a table, by their keys

    def is_still_in(self, index: Transaction) -> bool:
        records = read_models(index)
        return self.record in records and self.segments.keys() <= {one.key for one in records}


class Derived:
    """In memory by `kept`, and in the index by `load` and `save`."""

    def __init__(self, store: Store, listing: Listing, device: torch.device) -> None:
        self._store, self._contents, self._device = store, listing.contents, device
        self.fingerprint = listing.fingerprint
        self._values: dict[Hashable, Any] = {}
        self._sizes: dict[Hashable, int] = {}  # from the one that was used longest ago
        self._lock = Lock()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable) -> Any:
        return self._values.get(key)

    def kept(self, key: Hashable, make: Callable[[], Value], size: int = 0) -> Value:
        """A value with a `size` in bytes makes room for later ones. Any other stays."""
        size = min(size, BYTES_KEPT // LARGE_TABLES_KEPT)
        with self._lock:
            if key in self._values:
                if key in self._sizes:
                    self._sizes[key] = self._sizes.pop(key)
                return self._values[key]
            sizes = self._sizes
            while (
                size
                and sizes
                and (size + sum(sizes.values()) > BYTES_KEPT or len(sizes) >= TABLES_KEPT)
            ):
                del self._values[oldest := next(iter(sizes))], sizes[oldest]
        value = make()
        with self._lock:
            if size:
                self._sizes[key] = size
            return self._values.setdefault(key, value)

    def replace(self, key: Hashable, value: Value) -> Value:
        self._values[key] = value
        return value

    def record(
        self, key: str, purpose: Purpose, kind: str, stage: str, settings: dict[str, Any]
    ) -> ModelRecord:
        """For a model that is trained on these photos."""
        sample = self._contents[:PHOTOS_IN_A_SAMPLE].astype("<i8").tobytes()
        photos = self.fingerprint, len(self._contents), sample
        return ModelRecord(key, purpose, kind, stage, settings, *photos)

    def has_outgrown(self, record: ModelRecord) -> bool:
        """Whether the photos are so unlike those that a model was trained on that it should go."""
        if not record.sample:  # as index format 1 stored its directions
            return True
        remaining = (positions_in(self._contents, np.frombuffer(record.sample, "<i8")) >= 0).mean()
        size = len(self._contents)
        new = size - remaining * record.trained_on
        return size < record.trained_on / 2 or new >= NEW_SHARE_THAT_RETRAINS * size

    def load(self, matches: Callable[[ModelRecord], bool]) -> Stored | None:
        """The most recently chosen record that matches, with its arrays mapped from disk."""
        with self._store.reading() as index:
            records = {record.key: record for record in read_models(index)}
            if (record := next(filter(matches, records.values()), None)) is None:
                return None
            listed = record.settings.get("segments", ())
            segments = {k: self._mapped(index, records[k].weights) for k in listed if k in records}
            weights, placed = (self._mapped(index, f) for f in (record.weights, record.placement))
        if record.photos == self.fingerprint and len(segments) == len(listed):
            return Stored(record, weights, placed, {}, segments)
        return Stored(record, weights, {}, placed, segments)

    def save(
        self,
        record: ModelRecord,
        weights: Tensors | None,
        placement: Tensors | None = None,
        most: int = 0,
    ) -> dict[str, Tensor]:
        """Returns the weights, mapped. `None` keeps those that the record names.

        With `most`, only so many records of this kind remain.
        """
        with self._store.writing() as index:
            arrays = (None if one is None else _arrays(one) for one in (weights, placement))
            record = put_model(index, record, *arrays)
            if most:
                drop_models(index, read_models(index, record.kind)[most:])
                drop_models(index, unlisted_segments(read_models(index)))
            return self._mapped(index, record.weights)

    @contextmanager
    def offering(
        self, basis: Stored | None, must: bool = False
    ) -> Iterator[Callable[..., Tensors]]:
        """Gives `save`, for what was made from `basis`. Unless it `must`, that stores nothing if it
        would have to wait or cannot write, or if the index has moved on."""
        is_writer = must

        def save(record: ModelRecord, weights: Tensors | None, *more: Any) -> Tensors:
            nonlocal is_writer
            try:
                return self.save(record, weights, *more) if is_writer else weights or {}
            except UnwritableIndex:
                if must:
                    raise
                is_writer = False
                return weights or {}

        with ExitStack() as stack:
            with suppress(UnwritableIndex):
                stack.enter_context(self._store.exclusive(wait=must))
                with self._store.reading() as index:
                    is_writer = must or (
                        current_fingerprint(index) == self.fingerprint
                        and (basis is None or basis.is_still_in(index))
                    )
            if is_writer:
                with suppress(UnwritableIndex):
                    drop_leftovers(self._store)
            yield save

    def _mapped(self, index: Transaction, file: str | None) -> dict[str, Tensor]:
        arrays = index.arrays.map_named(file) if file else {}
        return {name: torch.from_numpy(array).to(self._device) for name, array in arrays.items()}


def _arrays(tensors: Tensors) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}
