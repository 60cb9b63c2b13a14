"""An index whose items a program gave, opened again without that program."""

import errno
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from cbir.errors import CbirError
from cbir.sources.given import FileList, Unfiled
from cbir.sources.items import UNKNOWN_STAMP
from cbir.sources.source import Kind, Source, Stamp
from cbir.store.listing import read_vector_listing
from cbir.store.photos import count_photos, photos_at
from cbir.store.store import Store

ORIGIN, PICTURE_FILES = "origin", "files"


class Remains(Unfiled):
    """Vectors or a dataset's pictures, of which only what the index holds is left."""

    def __init__(self, store: Store, kind: Kind, files: Mapping[str, str] | None = None) -> None:
        self.root, self.kind, self._store, self._files = store.folder, kind, store, files or {}

    def scan(self, excluded: object = ()) -> NoReturn:
        raise CbirError(
            f"the {self.kind} in {self.root} were given from Python, and change only so"
        )

    def stamp(self, item: str) -> Stamp | None:
        with self._store.reading() as index:
            if (vectors := read_vector_listing(index)) is not None:
                return None if vectors.row_of_path(os.fsencode(item)) is None else UNKNOWN_STAMP
            return next((photo.stamp for photo in photos_at(index, [item])), None)

    def file(self, item: str) -> Path:
        return Path(self._files.get(item, item))

    def open(self, item: str) -> BinaryIO:
        if item not in self._files:
            raise OSError(errno.ENOENT, "it has no file", item)
        return self.file(item).open("rb")


def given_source(store: Store) -> Source | None:
    """None for the index of a whole folder."""
    if not store.catalogue.file.is_file() or not store.exists():
        return None
    with store.reading() as index:
        origin, files = index.setting(ORIGIN), index.setting(PICTURE_FILES)
    if origin and origin["kind"] == "files":
        return FileList(Path(origin["root"]), tuple(origin["names"]))
    return Remains(store, origin["kind"], files) if origin else None


def record_origin(store: Store, source: Source) -> None:
    """One kind of source never replaces another, whose descriptions would be lost."""
    origin: dict[str, Any] = {} if source.kind == "files" else {"kind": source.kind}
    if isinstance(source, FileList):
        origin = {"kind": source.kind, "root": source.location, "names": list(source.names)}
    with store.reading() as index:
        before, is_used = index.setting(ORIGIN) or {}, count_photos(index) > 0
    if is_used and before.get("kind") != origin.get("kind"):
        raise CbirError(f"{store.folder} is the index of something else; choose another folder")
    if origin != before:
        with store.writing() as index:
            index.set(ORIGIN, origin)
            index.set("root", source.location)
