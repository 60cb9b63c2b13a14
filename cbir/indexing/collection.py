"""An index as one moment saw it, in tensors."""

import io
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import xxhash
from PIL import Image
from torch import Tensor

from cbir.indexing.thumbnail import THUMBNAIL
from cbir.models import Placement, Quantiser
from cbir.store import Store, Transaction
from cbir.store.photos import read_contents, read_listing
from cbir.store.shards import Column

_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Quantised:
    """A trained model, and where a collection's photos lie on each of its levels."""

    model: Quantiser
    levels: list[Placement]


ModelSource = Callable[["Collection", str, str], Quantised]  # (collection, kind, descriptor)


class Collection:
    """The photos that have all of `stages` (keys by name), of which `descriptors` are compared.

    Photos are numbered 0 to N - 1 by the hash of their content. These *rows* are what models and
    methods see, so no result depends on how files are named or sorted.
    """

    def __init__(
        self,
        store: Store,
        stages: Mapping[str, str],
        descriptors: Iterable[str],
        models: ModelSource,
        device: torch.device | str = "cpu",
    ) -> None:
        self.store, self.stages, self.descriptors = store, dict(stages), list(descriptors)
        self.device = torch.device(device)
        with store.reading() as index:
            ids, contents, paths = read_listing(index)
            self._columns = {name: Column(index, key) for name, key in stages.items()}
        order = np.lexsort((ids.astype(np.uint64) * _SCRAMBLE, contents))
        described = [column.has(contents[order]) for column in self._columns.values()]
        order = order[np.all(described, axis=0)]
        self.undescribed = len(ids) - len(order)
        self.ids, self.contents = ids[order], contents[order]
        self._paths = [paths[at] for at in order.tolist()]
        self._models = models
        self._vectors: dict[str, Tensor] = {}
        self._quantised: dict[str, dict[str, Quantised]] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.contents.astype("<i8").tobytes())

    def is_current(self, index: Transaction) -> bool:
        """Whether these are still all of the catalogue's photos."""
        return np.array_equal(np.sort(read_contents(index)), self.contents)

    def path(self, row: int) -> str:
        return os.fsdecode(self._paths[row])

    def paths(self) -> list[str]:
        return [os.fsdecode(path) for path in self._paths]

    @cached_property
    def _row_by_path(self) -> dict[bytes, int]:
        return dict(zip(self._paths, range(len(self)), strict=True))

    def row_of_path(self, path: str) -> int | None:
        return self._row_by_path.get(os.fsencode(path))

    @cached_property
    def _rows_by_id(self) -> np.ndarray:
        rows = np.full(self.ids.max(initial=0) + 2, -1)  # ids start at 1, so both ends stay empty
        rows[self.ids] = np.arange(len(self))
        return rows

    def rows_of_ids(self, ids: Iterable[int]) -> np.ndarray:
        """-1 for an id that names no photo here."""
        return self._rows_by_id.take(np.fromiter(ids, np.int64), mode="clip")

    def row_of_id(self, photo: int) -> int | None:
        row = int(self._rows_by_id[photo]) if 0 < photo < len(self._rows_by_id) else -1
        return None if row < 0 else row

    def vectors(self, name: str) -> Tensor:
        """(N, D), in the type that the descriptor gave."""
        if name not in self._vectors:
            taken = torch.from_numpy(self._columns[name].take(self.contents))
            self._vectors[name] = taken.to(self.device)
        return self._vectors[name]

    def take(self, name: str, rows: Tensor) -> Tensor:
        """`vectors(name)[rows]`, without bringing all the vectors into memory."""
        if name in self._vectors:
            return self._vectors[name][rows]
        taken = self._columns[name].take(self.contents[rows.flatten().cpu().numpy()])
        return torch.from_numpy(taken).to(self.device).unflatten(0, rows.shape)

    def scan(self, name: str, function: Callable[[Tensor], Tensor]) -> Tensor:
        """`function(vectors(name))`, for a function of each row alone that runs on the CPU."""
        column = self._columns[name]
        values = column.scan(self.contents, lambda block: function(torch.from_numpy(block)).numpy())
        return torch.from_numpy(values).to(self.device)

    def release(self, names: Iterable[str]) -> None:
        """Gives back the memory of the files that these stages were read from."""
        for name in self._columns.keys() & set(names):
            self._columns[name].release()

    def entries(self, name: str, rows: Sequence[int]) -> list[Tensor]:
        """A ragged stage's output for each row, on the CPU."""
        entries = self._columns[name].entries(self.contents[list(rows)])
        return [torch.from_numpy(entry) for entry in entries]

    def joined(self, name: str) -> tuple[Tensor, Tensor]:
        """A ragged stage's outputs for all rows, end to end, and the length of each."""
        values, lengths = self._columns[name].joined(self.contents)
        return torch.from_numpy(values).to(self.device), torch.from_numpy(lengths).to(self.device)

    def settings(self, name: str) -> Any:
        return self._columns[name].settings

    def thumbnail_bytes(self, row: int) -> bytes:
        return self.entries(THUMBNAIL, [row])[0].numpy().tobytes()

    def thumbnail(self, row: int) -> Image.Image:
        return Image.open(io.BytesIO(self.thumbnail_bytes(row)), formats=["JPEG"])

    def quantised(self, kind: str) -> dict[str, Quantised]:
        """Each descriptor's "tssom" or "lbg", trained now if there is none."""
        if kind not in self._quantised:
            self._quantised[kind] = {
                name: self._models(self, kind, name) for name in self.descriptors
            }
        return self._quantised[kind]
