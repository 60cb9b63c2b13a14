"""A collection's photos beside their files, which may have changed since they were indexed."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.hits import Hit as Hit
from cbir.photos.boxes import Corners, checked_corners
from cbir.photos.decoding import UnreadablePhoto, decode
from cbir.photos.hashing import hash_of
from cbir.photos.likeness import same_picture
from cbir.sources.paths import PathName
from cbir.sources.reconcile import read_thumbnail
from cbir.sources.source import Source, Stamp


class NoSuchPhoto(CbirError):
    pass


PhotoName: TypeAlias = Hit | int | PathName


@dataclass(frozen=True)
class Box:
    """A part of a photo, in shares of its upright width and height from the top left."""

    photo: PhotoName | Image.Image
    x0: float
    y0: float
    x1: float
    y1: float

    def __post_init__(self) -> None:
        checked_corners(self.x0, self.y0, self.x1, self.y1)

    @property
    def corners(self) -> Corners:
        return checked_corners(self.x0, self.y0, self.x1, self.y1)


PhotoNames: TypeAlias = PhotoName | Image.Image | Box | Iterable[Any]  # which covers vectors


def is_vector(name: object) -> bool:
    """Numbers in a row, or a mapping of those. Whole numbers are ids, unless their type is as
    narrow as a descriptor's."""
    if isinstance(name, Tensor | np.ndarray):
        is_real = name.is_floating_point() if isinstance(name, Tensor) else name.dtype.kind == "f"
        return name.ndim == 1 and len(name) > 0 and (is_real or name.itemsize <= 2)
    is_list = isinstance(name, list | tuple) and any(isinstance(one, float) for one in name)
    return is_list or isinstance(name, Mapping)


def each_name(names: object) -> list[Any]:
    """One name, or any nesting of lists, arrays and tensors of them, as a flat list."""
    if is_vector(names):
        return [names]
    if isinstance(names, Tensor | np.ndarray) and (
        names.ndim < 2 or not is_vector(names[:1].flatten())
    ):
        return each_name(names.tolist())
    if isinstance(names, Iterable) and not isinstance(names, str | bytes):
        return [name for one in names for name in each_name(one)]
    return [names]


class Condition(Enum):
    SAME = "is as it was indexed"  # but perhaps for its metadata
    EDITED = "has been edited since it was indexed"
    IN_THE_CLOUD = "is kept in the cloud only"
    REPLACED = "has been replaced by another picture"
    MISSING = "has been moved or deleted since it was indexed"
    UNREADABLE = "can no longer be read"

    @property
    def problem(self) -> str | None:
        """Why the file is not this photo, if it is not."""
        usable = Condition.SAME, Condition.EDITED, Condition.IN_THE_CLOUD
        return None if self in usable else self.value


class PhotoFiles:
    def __init__(self, collection: Collection, source: Source) -> None:
        self.collection, self.source = collection, source
        collection.details.source = source
        self._compared: dict[int, tuple[Stamp, Condition]] = {}
        self.gone: set[int] = set()  # the rows whose files were not there at the last look

    def condition(self, row: int) -> Condition:
        """One stat, unless the file has been touched."""
        condition = self._condition(row)
        (self.gone.add if condition.problem else self.gone.discard)(row)
        return condition

    def _condition(self, row: int) -> Condition:
        if self.source.kind != "files":
            return Condition.SAME
        photo = self.collection.photo(row)
        if (stamp := self.source.stamp(photo.path)) and stamp.unchanged(photo.stamp):
            return Condition.SAME
        if self.source.is_in_the_cloud(photo.path):
            return Condition.IN_THE_CLOUD
        if stamp is None:
            return Condition.MISSING
        if row not in self._compared or self._compared[row][0] != stamp:
            try:
                self._compared[row] = stamp, self._compare(row)
            except OSError:
                return Condition.UNREADABLE
        return self._compared[row][1]

    def hit(self, row: int, score: float) -> Hit:
        collection = self.collection
        file = self.source.file(path := collection.path(row))
        thumbnail = partial(collection.thumbnail_bytes, row)
        hit = Hit(int(collection.ids[row]), path, score)
        return hit.placed(
            collection.store.folder, row, file if file.is_absolute() else None, thumbnail
        )

    def row_of(self, photo: int) -> int:
        if (row := self.collection.row_of_id(photo)) is None:
            raise NoSuchPhoto(f"no photo in the index has the id {photo}")
        return row

    def named(self, name: PhotoName) -> int | Path:
        """The row of the photo that a name means, or else the file from outside that it means."""
        if isinstance(name, Hit) and name.index not in (None, self.collection.store.folder):
            if name.file is None:
                raise CbirError(f"the hit {name.path} is from another index, and has no file")
            name = name.file
        if isinstance(name, Hit | Integral) and not isinstance(name, bool):
            return self.row_of(name.id if isinstance(name, Hit) else int(name))
        if not isinstance(name, str | bytes | os.PathLike):
            kind = type(name).__name__
            raise CbirError(f"a photo is named by a hit, an id or a path, not by {kind}")
        if (
            self.source.kind != "files"
            and (row := self.collection.row_of_path(os.fsdecode(name))) is not None
        ):
            return row  # the source knows only the names that the index has by now
        item = self.source.resolve(os.fsdecode(name))
        row = self._linked(item) if isinstance(item, Path) else self.collection.row_of_path(item)
        if row is not None and self.condition(row) != Condition.REPLACED:
            return row
        return item if isinstance(item, Path) else self.source.file(item)

    def row_named(self, name: PhotoName) -> int:
        if not isinstance(row := self.named(name), int):
            raise CbirError(f"{row} is not in the index")
        return row

    def rows(self, names: PhotoNames) -> list[int]:
        return [*map(self.row_named, each_name(names))]

    def picture(self, row: int, long_side: int) -> Image.Image:
        """From the photo's file if that is as it was indexed, or else its thumbnail."""
        path = self.collection.path(row)
        if self.condition(row) == Condition.SAME and not self.source.is_in_the_cloud(path):
            with suppress(OSError, UnreadablePhoto), self.source.open(path) as file:
                return decode(file, path, long_side)
        return self.collection.thumbnail(row).convert("RGB")

    def _compare(self, row: int) -> Condition:
        photo = self.collection.photo(row)
        with self.source.open(photo.path) as file:
            if hash_of(file) == photo.file_hash:
                return Condition.SAME
        if (read := read_thumbnail(self.source, photo.path)) is None:
            return Condition.UNREADABLE
        before, after = self.collection.thumbnail_bytes(row), read[1]
        if before == after:
            return Condition.SAME
        return Condition.REPLACED if same_picture(before, after) is None else Condition.EDITED

    def _linked(self, file: Path) -> int | None:
        """The photo that is this very file, which the source reaches through a link."""
        with suppress(OSError):
            stamp = Stamp.of(file.stat())
            for row in self.collection.listing.rows_of_size(stamp.size):
                if self.source.stamp(self.collection.path(row)) == stamp:
                    return row
        return None
