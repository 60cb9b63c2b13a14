"""Which photos an index has, in the order of their contents' hashes. A place there is a *row*."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import xxhash

from cbir.sources.items import UNKNOWN_STAMP, Photo
from cbir.store.models import ModelRecord, drop_models, put_model, read_models
from cbir.store.photos import ITEMS, photo_of, read_contents, read_records
from cbir.store.store import Transaction

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


class Listing(ABC):
    ids: np.ndarray
    contents: np.ndarray  # ascending
    is_described = False  # whether every photo is known to have all its outputs

    def __len__(self) -> int:
        return len(self.ids)

    @abstractmethod
    def photo(self, row: int) -> Photo: ...

    @abstractmethod
    def paths(self) -> list[bytes]: ...

    @abstractmethod
    def row_of_path(self, path: bytes) -> int | None: ...

    @abstractmethod
    def take(self, rows: np.ndarray) -> "Listing":
        """The listing of some ascending rows."""

    def rows_of_size(self, size: int) -> list[int]:
        """The photos whose files have so many bytes."""
        return []

    @cached_property
    def rows_by_id(self) -> np.ndarray:
        """-1 for an id that is not here, as the first and the last never are."""
        return _inverse(self.ids, self.ids.max(initial=0) + 2)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint_of(self.contents)


class FileListing(Listing):
    """From the catalogue's table of photos."""

    def __init__(self, records: np.ndarray) -> None:
        self._records = records
        self.ids, self.contents = (records[field].copy() for field in ("id", "content"))

    def photo(self, row: int) -> Photo:
        return photo_of(self._records.item(row))

    def paths(self) -> list[bytes]:
        return self._records["path"].tolist()

    @cached_property
    def _row_by_path(self) -> dict[bytes, int]:
        return dict(zip(self.paths(), range(len(self)), strict=True))

    def row_of_path(self, path: bytes) -> int | None:
        return self._row_by_path.get(path)

    def take(self, rows: np.ndarray) -> Listing:
        return FileListing(self._records.take(rows))

    def rows_of_size(self, size: int) -> list[int]:
        return np.flatnonzero(self._records["size"] == size).tolist()


class VectorListing(Listing):
    """Given vectors, of which there may be too many for a table. Its arrays are mapped from disk.

    `positions` says where each row stood when it was given. Names are in that order, end to end,
    and are found by their sorted hashes. Without names, an item is called by its position.
    """

    is_described = True

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.arrays, self.is_named = arrays, "names" in arrays
        self.ids, self.contents = arrays["ids"], arrays["contents"]
        self.rows_by_id = arrays["rows_by_id"]

    @classmethod
    def of(
        cls,
        ids: np.ndarray,
        contents: np.ndarray,
        positions: np.ndarray,
        count: int,
        names: Mapping[str, np.ndarray],
    ) -> "VectorListing":
        """From values by row, for some of `count` positions, and any `name_arrays`."""
        rows = {
            "rows_by_id": _inverse(ids, ids.max(initial=0) + 2),
            "rows_by_position": _inverse(positions, count),
        }
        return cls({"ids": ids, "contents": contents, "positions": positions, **rows, **names})

    def photo(self, row: int) -> Photo:
        name, content = self._name(int(self.arrays["positions"][row])), int(self.contents[row])
        return Photo(int(self.ids[row]), os.fsdecode(name), UNKNOWN_STAMP, content, content)

    def paths(self) -> list[bytes]:
        return [*map(self._name, self.arrays["positions"].tolist())]

    def row_of_path(self, path: bytes) -> int | None:
        rows = self.arrays["rows_by_position"]
        if self.is_named:
            hashes, sought = self.arrays["name_hashes"], np.uint64(xxhash.xxh3_64_intdigest(path))
            ends = hashes.searchsorted(sought), hashes.searchsorted(sought, "right")
            positions = self.arrays["name_order"][slice(*ends)].tolist()
        else:
            positions = [int(path)] if path.isdigit() and len(path) < 20 else []
        found = (int(rows[at]) for at in positions if at < len(rows) and self._name(at) == path)
        return next((row for row in found if row >= 0), None)

    def take(self, rows: np.ndarray) -> Listing:
        arrays = self.arrays
        names = {key: one for key, one in arrays.items() if key.startswith("name")}
        ids, contents, positions = (arrays[key][rows] for key in ("ids", "contents", "positions"))
        return self.of(ids, contents, positions, len(arrays["rows_by_position"]), names)

    def store(self, index: Transaction, stages: Mapping[str, str]) -> None:
        """Damage to any of the `stages` drops it, since it takes their outputs for granted."""
        settings = {"descriptors": list(stages), "arrays": list(self.arrays)}
        stage = next(iter(stages.values()))
        record = ModelRecord("", "search", ITEMS, stage, settings, self.fingerprint, len(self), b"")
        drop_models(index, read_models(index, ITEMS))
        for name, array in self.arrays.items():  # as one record, they could not pass 2 GB
            put_model(index, replace(record, key=name), {"": array})

    def _name(self, position: int) -> bytes:
        if not self.is_named:
            return b"%d" % position
        start, end = self.arrays["name_bounds"][position : position + 2]
        return self.arrays["names"][start:end].tobytes()


def name_arrays(
    names: bytes | bytearray, lengths: np.ndarray, hashes: np.ndarray
) -> dict[str, np.ndarray]:
    order = hashes.argsort().astype(np.int32)
    return {
        "names": np.frombuffer(names, np.uint8),
        "name_bounds": np.concatenate([[0], lengths.cumsum(dtype=np.int64)]),
        "name_hashes": hashes[order],
        "name_order": order,
    }


def read_listing(index: Transaction) -> Listing:
    if (vectors := read_vector_listing(index)) is not None:
        return vectors
    records = read_records(index)
    order = np.lexsort((records["id"].astype(np.uint64) * _SCRAMBLE, records["content"]))
    return FileListing(records.take(order))


def read_vector_listing(index: Transaction) -> VectorListing | None:
    records = read_models(index, ITEMS)
    if not records or len(records) < len(records[0].settings["arrays"]):
        return None
    return VectorListing({one.key: index.arrays.map(one.weights) for one in records})


def current_fingerprint(index: Transaction) -> str:
    records = read_models(index, ITEMS)
    return records[0].photos if records else fingerprint_of(np.sort(read_contents(index)))


def fingerprint_of(contents: np.ndarray) -> str:
    return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(contents, "<i8").data)


def positions_in(ascending: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """Where each sought value first stands, or -1."""
    if not len(ascending):
        return np.full(len(sought), -1)
    order = sought.argsort()  # a search for ascending values stays in the cache
    found = np.empty_like(order)
    found[order] = ascending.searchsorted(sought[order])
    found[ascending.take(found, mode="clip") != sought] = -1
    return found


def _inverse(values: np.ndarray, size: int) -> np.ndarray:
    rows = np.full(size, -1, np.int32)
    rows[values] = np.arange(len(values), dtype=np.int32)
    return rows
