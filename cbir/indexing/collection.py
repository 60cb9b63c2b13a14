"""An index as one moment saw it, in tensors."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import proxy

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.derived import Derived
from cbir.indexing.photo_details import PhotoDetails
from cbir.models import Placement, Quantiser
from cbir.photos.spots import REGION_MAP, Spot, read_region_map
from cbir.photos.thumbnails import THUMBNAIL, decode_thumbnail, encode_thumbnail, name_card
from cbir.regions.parts import PART_CODES
from cbir.sources.items import Photo
from cbir.store import Store
from cbir.store.copies import read_heirs
from cbir.store.listing import Listing, read_listing
from cbir.store.photos import count_photos
from cbir.store.shards import Column


@dataclass(frozen=True)
class Quantised:
    """A trained model, and where a collection's photos lie on each of its levels."""

    model: Quantiser
    levels: list[Placement]


ModelSource = Callable[["Collection", str, str], Quantised]  # (collection, kind, descriptor)


class Collection:
    """The photos that have all of `stages` (keys by name), of which `descriptors` are compared.

    Each descriptor comes with its module or that module's class, for what those declare.

    Photos are numbered 0 to N - 1 by the hash of their content. These *rows* are what models and
    methods see, so no result depends on how files are named or sorted.
    """

    def __init__(
        self,
        store: Store,
        stages: Mapping[str, str],
        descriptors: Mapping[str, object],
        models: ModelSource,
        device: torch.device | str = "cpu",
    ) -> None:
        self.store, self.stages, self.device = store, dict(stages), torch.device(device)
        self.descriptors, self.modules = list(descriptors), dict(descriptors)
        with store.reading() as index:
            listing, self.away = read_listing(index), count_photos(index, "away")
            self.heirs = read_heirs(index)
            self._columns = {name: Column(index, key) for name, key in stages.items()}
        self._models, self.undescribed, self.is_part = models, 0, False
        if not listing.is_described:
            has = [column.has(listing.contents) for column in self._columns.values()]
            described = np.flatnonzero(np.all(has, axis=0))
            self.undescribed, listing = len(listing) - len(described), listing.take(described)
        self._hold(listing)

    def _hold(self, listing: Listing) -> None:
        self.listing, self.ids, self.contents = listing, listing.ids, listing.contents
        self.derived = Derived(self.store, listing, self.device)
        self.details = PhotoDetails(self.store, listing)
        self.fingerprint = listing.fingerprint

    def part(self, rows: Iterable[int]) -> "Collection":
        """What an index of these photos alone would be, with the same ids."""
        part = copy.copy(self)
        part._hold(self.listing.take(np.sort(np.fromiter(rows, np.int64))))
        part.is_part = True
        return part

    def weakly(self) -> "Collection":
        """For what `derived` keeps, so that a collection that goes frees its memory at once."""
        return proxy(self)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def newest_id(self) -> int:
        return len(self.listing.rows_by_id) - 2

    def every_row(self) -> Tensor:
        return torch.arange(len(self), device=self.device)

    def photo(self, row: int) -> Photo:
        return self.listing.photo(row)

    def path(self, row: int) -> str:
        return self.photo(row).path

    def paths(self) -> list[str]:
        return [*map(os.fsdecode, self.listing.paths())]

    def row_of_path(self, path: str) -> int | None:
        return self.listing.row_of_path(os.fsencode(path))

    def rows_of_ids(self, ids: Iterable[int]) -> np.ndarray:
        """-1 for an id that names no photo here."""
        rows = self.listing.rows_by_id.take(np.fromiter(ids, np.int64), mode="clip")
        return rows.astype(np.int64)

    def row_of_id(self, photo: int) -> int | None:
        row = int(self.listing.rows_by_id[photo]) if 0 < photo <= self.newest_id else -1
        return None if row < 0 else row

    def rows_of_content(self, content: int) -> range:
        """The copies of one picture."""
        return range(
            self.contents.searchsorted(content), self.contents.searchsorted(content, "right")
        )

    def vectors(self, name: str) -> Tensor:
        """(N, D), in the type that the descriptor gave."""

        def read() -> Tensor:
            return torch.from_numpy(self._columns[name].take(self.contents)).to(self.device)

        return self.derived.kept(("vectors", name), read)

    def take(self, name: str, rows: Tensor) -> Tensor:
        """`vectors(name)[rows]`, without bringing all the vectors into memory."""
        if ("vectors", name) in self.derived:
            return self.vectors(name)[rows]
        taken = self._columns[name].take(self.contents[rows.flatten().cpu().numpy()])
        return torch.from_numpy(taken).to(self.device).unflatten(0, rows.shape)

    def scan(self, name: str, function: Callable[[Tensor], Tensor]) -> Tensor:
        """`function(vectors(name))`, for a function of each row alone, a block at a time."""

        def on_the_device(block: np.ndarray) -> np.ndarray:
            return function(torch.from_numpy(block).to(self.device)).numpy(force=True)

        values = self._columns[name].scan(self.contents, on_the_device)
        return torch.from_numpy(values).to(self.device)

    def runs(self, name: str, rows: np.ndarray, length: int) -> Iterator[Tensor]:
        """The rows in ascending runs, the outputs of each of which lie together on disk."""
        if len(rows) > length:
            rows = rows[self._columns[name].positions(self.contents[rows]).argsort()]
        for first in range(0, len(rows), length):
            yield torch.from_numpy(np.sort(rows[first : first + length])).long().to(self.device)

    def release(self, names: Iterable[str]) -> None:
        """Gives back the memory of the files that these stages were read from."""
        for name in self._columns.keys() & set(names):
            self._columns[name].release()

    def entries(self, name: str, rows: Sequence[int]) -> list[Tensor]:
        """A stage's output for each row, on the CPU."""
        entries = self._columns[name].entries(self.contents[list(rows)])
        return [torch.from_numpy(entry) for entry in entries]

    def joined(self, name: str, rows: Tensor) -> tuple[Tensor, Tensor]:
        """A ragged stage's outputs for some rows, end to end, and the length of each."""
        values, lengths = self._columns[name].joined(self.contents[rows.numpy(force=True)])
        return torch.from_numpy(values).to(self.device), torch.from_numpy(lengths).to(self.device)

    def settings(self, name: str) -> Any:
        return self._columns[name].settings

    @property
    def compared_stages(self) -> list[str]:
        """The outputs that the default method needs of an example."""
        return [*self.descriptors, *self.stages.keys() & {PART_CODES}]

    def first_output(self, name: str) -> Tensor:
        """(1, ...), for its shape and type."""
        return torch.from_numpy(self._columns[name].first()).to(self.device)

    def thumbnail_bytes(self, row: int) -> bytes:
        if THUMBNAIL not in self.stages:
            return encode_thumbnail(name_card(self.path(row)))
        return self.entries(THUMBNAIL, [row])[0].numpy().tobytes()

    def thumbnail(self, row: int) -> Image.Image:
        return decode_thumbnail(self.thumbnail_bytes(row))

    def region_map(self, row: int) -> np.ndarray:
        return read_region_map(self.entries(REGION_MAP, [row])[0].numpy().tobytes())

    def spot(self, row: int, region: int) -> Spot:
        photo, region_map = self.photo(row), self.region_map(row)
        if not 0 <= region <= (last := int(region_map.max())):
            raise CbirError(f"{photo.path} has regions 0 to {last}, and no region {region}")
        return Spot.of(photo.id, photo.content, region, region_map, photo.frame)

    def region_at(self, row: int, spot: Spot) -> int | None:
        """The number that a marked region has now, unless it has been cropped away."""
        if self.contents[row] == spot.content:
            return spot.region
        return spot.region_in(self.region_map(row), self.photo(row).frame)

    def quantised(self, kind: str) -> dict[str, Quantised]:
        """Each descriptor's "tssom" or "lbg", trained now if there is none."""
        return {
            name: self.derived.kept((kind, name), partial(self._models, self, kind, name))
            for name in self.descriptors
        }
