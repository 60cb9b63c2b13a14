"""A photo's file, with what tells it from its copies."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from PIL import Image

from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import Condition, PhotoFiles
from cbir.photos.decoding import UnreadablePhoto, decode
from cbir.photos.details import Details
from cbir.photos.formats import has_raw_suffix
from cbir.sources.items import Photo

COMPARING_SIDE = 2048


class Unavailable(Exception):
    """A file is not as it was indexed, or cannot be read now."""


def quality(collection: Collection, row: int) -> tuple[int, ...]:
    """A sort key, greater for the better of two certain copies or the older of equal files."""
    details, photo = collection.details.of(row), collection.photo(row)
    kept = details.width * details.height, has_raw_suffix(photo.path), bool(details.camera)
    return *kept, photo.stamp.size, -photo.stamp.modified, -len(photo.path), -photo.id


@dataclass(frozen=True)
class File:
    files: PhotoFiles
    row: int

    @cached_property
    def details(self) -> Details:
        return self.files.collection.details.of(self.row)

    @cached_property
    def photo(self) -> Photo:
        return self.files.collection.photo(self.row)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.photo.path)

    @property
    def is_raw(self) -> bool:
        return has_raw_suffix(self.photo.path)

    @property
    def size(self) -> tuple[int, int]:
        """The file's width and height, or the thumbnail's if those are not known."""
        width, height = self.details.width, self.details.height
        return (
            (width, height) if width and height else self.files.collection.thumbnail(self.row).size
        )

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def quality(self) -> tuple[int, ...]:
        return quality(self.files.collection, self.row)

    def seconds_from(self, other: "File") -> float | None:
        """The seconds between the dates taken, or None if they are too vague to tell apart."""
        vaguer, fuller = sorted((one.details.taken or "" for one in (self, other)), key=len)
        if "T" in vaguer and len(vaguer) == len(fuller):
            between = datetime.fromisoformat(vaguer) - datetime.fromisoformat(fuller)
            return abs(between.total_seconds())
        return None if fuller.startswith(vaguer) else math.inf

    def picture(self) -> Image.Image:
        """Decodes the file large enough to show a changed word, or raises `Unavailable`."""
        source, path = self.files.source, self.photo.path
        with suppress(OSError, UnreadablePhoto):
            if (
                not source.is_in_the_cloud(path)
                and self.files.condition(self.row) == Condition.SAME
            ):
                with source.open(path) as file:
                    return decode(file, path, COMPARING_SIDE)
        raise Unavailable
