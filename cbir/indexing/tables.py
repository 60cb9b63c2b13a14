"""Tables with one entry a photo, kept in segments that new photos do not cause to be rewritten."""

import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.indexing.derived import Stored, Tensors
from cbir.progress import progress
from cbir.store.listing import positions_in
from cbir.store.mapping import BYTES_LEFT_MAPPED, release_pages
from cbir.store.models import ModelRecord, segment_record

BYTES_PER_SEGMENT = 256 << 20
PHOTOS_WORTH_STORING = 20_000

Segment = Mapping[str, Tensor]  # any arrays, and the "contents" of its entries in their order
# For some rows, the order in which it has laid them out, and the arrays.
Make = Callable[[Tensor], tuple[Tensor, Tensors]]


class Table:
    """Entries are numbered through all the segments. `entries` gives each row's, and `rows` gives
    each entry's first row, or -1 if its photo has left.

    It starts from what is `stored`, and `make` adds the photos that this lacks. With a `record`,
    it is stored with the `weights` that it was made by, unless someone else is writing.
    """

    def __init__(
        self,
        collection: Collection,
        stage: str,
        make: Make,
        bytes_a_photo: int,
        record: ModelRecord | None = None,
        stored: Stored | None = None,
        weights: Tensors | None = None,
        most_of_its_kind: int = 1,
    ) -> None:
        self.segments: list[Segment] = list(stored.segments.values()) if stored else []
        if stored and "entries" in stored.placement:
            self.entries, self.rows = stored.placement["entries"], stored.placement["rows"]
            return
        length, derived = max(1, BYTES_PER_SEGMENT // bytes_a_photo), collection.derived
        kept, owners, missing = _worth_keeping(
            stored.segments if stored else {}, collection, length
        )
        with derived.offering(stored) if record else nullcontext() as save:
            for rows in _counted(collection.runs(stage, missing, length), len(missing), length):
                rows, arrays = make(rows)
                owners.append(rows.int().numpy(force=True))
                key = uuid.uuid4().hex
                kept[key] = {
                    **arrays,
                    "contents": torch.from_numpy(collection.contents[owners[-1]]),
                }
                if record and save:  # it is then mapped, and needs no memory of its own
                    kept[key] = save(segment_record(record, key), kept[key])
                del arrays
            self.segments = list(kept.values())
            self.entries, self.rows = _numbered(owners, collection)
            if record and save:
                settings = record.settings | {"segments": list(kept)}
                record = replace(record, photos=collection.fingerprint, settings=settings)
                placement = {"entries": self.entries, "rows": self.rows}
                save(record, None if stored else weights, placement, most_of_its_kind)

    def scan(self, function: Callable[[Segment], Tensor]) -> Tensor:
        """(..., N), from a function that gives (..., entries) for each segment."""
        return torch.cat([*map(function, self.segments)], dim=-1).index_select(-1, self.entries)

    def take(self, name: str, rows: Tensor) -> Tensor:
        """(*rows.shape, ...), of an array whose first axis runs along the entries."""
        return self._taken(name, self.entries[rows.flatten()]).unflatten(0, rows.shape)

    def _taken(self, name: str, entries: Tensor) -> Tensor:
        arrays = [segment[name] for segment in self.segments]
        if len(arrays) == 1:
            return arrays[0].index_select(0, entries)
        entries, order = entries.sort()
        firsts = entries.new_tensor([0, *map(len, arrays)]).cumsum(0)
        parts = entries.tensor_split(torch.searchsorted(entries, firsts[1:-1]).cpu())
        taken = []
        for array, part, first in zip(arrays, parts, firsts.tolist(), strict=False):
            taken.append(array.index_select(0, part - first))
            self.release(name, array)
        joined = torch.cat(taken)
        return torch.empty_like(joined).index_copy_(0, order, joined)

    def release(self, name: str, array: Tensor) -> None:
        """Lets go of the pages of one segment's array, if all of that name would be too many."""
        if array.is_cpu and sum(one[name].nbytes for one in self.segments) > BYTES_LEFT_MAPPED:
            release_pages(array.numpy())


def _counted(runs: Iterator[Tensor], total: int, length: int) -> Iterator[Tensor]:
    with progress("Preparing searches", total) if total > length else nullcontext() as bar:
        for run in runs:
            yield run
            if bar:
                bar.advance(len(run))


def _worth_keeping(
    segments: Mapping[str, Segment], collection: Collection, full: int
) -> tuple[dict[str, Segment], list[np.ndarray], np.ndarray]:
    """The segments that stay, the row of each of their entries or -1, and the rows that they lack.

    One goes when half its photos have left. One that is no larger than what must be made anyway is
    made again with that, so segments stay few, and a photo is made only a few times in its life.
    """
    contents = collection.contents
    is_missing = np.append(True, contents[1:] != contents[:-1])[: len(contents)]
    owners = {
        key: positions_in(contents, one["contents"].numpy(force=True)).astype(np.int32)
        for key, one in segments.items()
    }
    living = {key: rows[rows >= 0] for key, rows in owners.items()}
    living = {key: rows for key, rows in living.items() if 2 * len(rows) > len(owners[key])}
    to_make = int(is_missing.sum()) - sum(map(len, living.values()))
    for key in sorted(living, key=lambda one: len(living[one])):
        if len(living[key]) <= min(to_make, full // 2):
            to_make += len(living.pop(key))
        else:
            is_missing[living[key]] = False
    kept = {key: segments[key] for key in living}
    return kept, [owners[key] for key in kept], np.flatnonzero(is_missing).astype(np.int32)


def _numbered(owners: list[np.ndarray], collection: Collection) -> tuple[Tensor, Tensor]:
    rows, contents = np.concatenate(owners), collection.contents
    entries = np.empty(len(contents) + 1, np.int32)  # the last takes those that have left
    entries[rows] = np.arange(len(rows), dtype=np.int32)
    copies = np.flatnonzero(contents[1:] == contents[:-1]) + 1
    entries[copies] = entries[contents.searchsorted(contents[copies])]
    device = collection.device
    return torch.from_numpy(entries[:-1]).to(device), torch.from_numpy(rows).to(device)
