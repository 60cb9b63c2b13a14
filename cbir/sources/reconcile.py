"""Decides which file is which known photo. No other module does."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np

from cbir.photos.decoding import UnreadablePhoto, decode, is_photo
from cbir.photos.hashing import hash_of
from cbir.photos.likeness import likeliest, same_picture
from cbir.photos.spots import after_edit
from cbir.photos.thumbnails import encode_thumbnail
from cbir.progress import progress
from cbir.sources.items import UNKNOWN_STAMP, Photo, Skipped
from cbir.sources.source import Scan, Source, Stamp

# To find a photo that was both moved and edited, new files must be decoded. The likeliest are.
FILES_TRIED, FILES_TRIED_A_PHOTO = 64, 2

Result = TypeVar("Result")
Key = Callable[[str, Stamp], Hashable]  # what a file and a photo must share to be compared


def _path(path: str, _: Stamp) -> Hashable:
    return path


def _inode(_: str, stamp: Stamp) -> Hashable:
    return stamp.inode


@dataclass(frozen=True)
class Known:
    photos: Mapping[str, Photo]  # by path
    away: Sequence[Photo]
    gone: Sequence[Photo]
    skipped: Mapping[str, Skipped]
    thumbnail: Callable[[int], bytes | None]  # by content


@dataclass
class Changes:
    photos: dict[str, Photo] = field(default_factory=dict)  # known photos, where they now lie
    revised: list[tuple[Photo, Photo]] = field(default_factory=list)  # as they were, and are
    away: list[Photo] = field(default_factory=list)
    removed: list[Photo] = field(default_factory=list)
    excluded: list[Photo] = field(default_factory=list)
    new: dict[str, Stamp] = field(default_factory=dict)
    skipped: dict[str, Skipped] = field(default_factory=dict)  # as before, and untouched since
    unreadable: dict[str, str] = field(default_factory=dict)  # known photos, with the cause
    thumbnails: dict[int, bytes] = field(default_factory=dict)  # of edited photos, by content


def reconcile(source: Source, scan: Scan, known: Known) -> Changes:
    """Matches a scan's files with the known photos, and returns what has changed.

    A photo is, in this order: its bytes at its path, its picture at its path, its bytes at another
    path, or its picture at another path. Any other file is a new photo.
    """
    changes = Changes()
    for path, stamp in scan.files.items():
        if (photo := known.photos.get(path)) and stamp.unchanged(photo.stamp):
            changes.photos[path] = photo
        elif (entry := known.skipped.get(path)) and stamp.unchanged(entry.stamp):
            changes.skipped[path] = entry
        else:
            changes.new[path] = stamp
    displaced = [photo for path, photo in known.photos.items() if path not in changes.photos]
    matching = _Matching(source, known, changes, [*displaced, *known.away, *known.gone])
    matching.not_moved = {photo.id for photo in known.gone} | {
        photo.id for photo in (*displaced, *known.away) if _lies_in(photo.path, scan.vacant)
    }
    if changes.new and matching.sought:
        matching.run()

    out_of_reach = scan.unreachable.keys() - scan.vacant | matching.errors.keys()
    for photo in matching.unmatched([*displaced, *known.away]):
        was_here = known.photos.get(photo.path) == photo
        if not _lies_in(photo.path, out_of_reach):
            vacant = _lies_in(photo.path, scan.vacant - {photo.path})
            (changes.away if vacant else changes.removed).append(photo)
        elif was_here:  # what cannot be looked at just now may well still be there
            changes.photos[photo.path] = photo
            if changes.new.pop(photo.path, None):
                changes.unreadable[photo.path] = matching.errors[photo.path]
        else:
            changes.away.append(photo)
    return changes


def read_thumbnail(source: Source, path: str) -> tuple[int, bytes] | None:
    """A file's hash and its thumbnail, if it holds a picture."""
    with source.open(path) as file:
        if not is_photo(path, file.read(64)):
            return None
        try:
            return hash_of(file), encode_thumbnail(decode(file, path))
        except UnreadablePhoto:
            return None


def _lies_in(path: str, places: Container[str]) -> bool:
    while path and path not in places:
        path = path.rpartition("/")[0]
    return bool(path)


class _Matching:
    """Moves files from `changes.new` to `changes.photos`. The earlier of two `sought` wins."""

    def __init__(self, source: Source, known: Known, changes: Changes, sought: list[Photo]) -> None:
        self.source, self.known, self.changes = source, known, changes
        self.sought = {photo.id: photo for photo in sought}
        # These are found by their bytes or path alone. A small copy of a photo whose drive is
        # unplugged must not take its place.
        self.not_moved: set[int] = set()
        self.errors: dict[str, str] = {}

    def run(self) -> None:
        hashes = self._hashes()
        self._by_bytes(hashes, _path)
        spoken_for = {photo.file_hash for photo in self.sought.values()}
        self._by_picture([path for path, one in hashes.items() if one not in spoken_for], _path)
        self._by_bytes(hashes, _inode)  # which tells copies apart
        self._by_bytes(hashes, lambda *_: None)
        self._by_picture([path for path in self.changes.new if is_photo(path, b"")], _inode)
        self._edited_and_moved()

    def unmatched(self, photos: Iterable[Photo]) -> list[Photo]:
        return [photo for photo in photos if photo.id in self.sought]

    def _settle(self, photo: Photo, path: str, **edited: object) -> None:
        now = photo._replace(path=path, stamp=self.changes.new.pop(path), **edited)  # type: ignore[arg-type]
        self.changes.photos[path] = now
        self.changes.revised.append((self.sought.pop(photo.id), now))

    def _hashes(self) -> dict[str, int]:
        """The hashes of the new files that may have the bytes or the path of a sought photo."""
        sought, files = self.sought.values(), self.changes.new
        # A folder that is renamed or mounted again leaves the stamps of its files as they were.
        by_stamp = {photo.stamp: photo.file_hash for photo in sought if photo.stamp.inode}
        by_place = {(photo.path, photo.stamp[:3]): photo.file_hash for photo in sought}
        hashes = {
            path: found
            for path, stamp in files.items()
            if (found := by_place.get((path, stamp[:3]), by_stamp.get(stamp))) is not None
        }
        paths, sizes = {photo.path for photo in sought}, {photo.stamp.size for photo in sought}
        any_size = UNKNOWN_STAMP.size in sizes

        def read(path: str) -> int:
            with self.source.open(path) as file:
                return hash_of(file)

        return hashes | self._each(read, [
            path
            for path, stamp in files.items()
            if path not in hashes
            and (path in paths or stamp.size in sizes or (any_size and is_photo(path, b"")))
        ])  # fmt: skip

    def _by_bytes(self, hashes: Mapping[str, int], key: Key) -> None:
        origins, files = defaultdict(list), self.changes.new
        for photo in reversed(self.sought.values()):
            origins[key(photo.path, photo.stamp), photo.file_hash].append(photo)
        for path, file_hash in hashes.items():
            if path in files and (candidates := origins.get((key(path, files[path]), file_hash))):
                self._settle(candidates.pop(), path)

    def _by_picture(self, paths: Iterable[str], key: Key) -> None:
        origins = {key(photo.path, photo.stamp): photo for photo in reversed(self.sought.values())}
        pairs = {
            path: photo
            for path in paths
            if (stamp := self.changes.new.get(path))
            and (photo := origins.pop(key(path, stamp), None))
            and self.known.thumbnail(photo.content)
        }
        for path, read in self._thumbnails(pairs).items():
            self._settle_if_same(pairs[path], path, *read)

    def _edited_and_moved(self) -> None:
        left = {
            photo: thumbnail
            for photo in (self.sought.values() if self.changes.new else ())
            if photo.id not in self.not_moved and (thumbnail := self.known.thumbnail(photo.content))
        }
        if not left:
            return
        photos, files = list(left), self.changes.new
        stems = {PurePosixPath(photo.path).stem for photo in photos}
        likely = sorted(
            (path for path in files if is_photo(path, b"")),
            key=lambda path: PurePosixPath(path).stem not in stems,
        )
        read = self._thumbnails(likely[: FILES_TRIED + FILES_TRIED_A_PHOTO * len(photos)])
        paths = list(read)
        for file, photo in likeliest([one for _, one in read.values()], list(left.values())):
            if photos[photo].id in self.sought and paths[file] in files:
                self._settle_if_same(photos[photo], paths[file], *read[paths[file]])

    def _settle_if_same(self, photo: Photo, path: str, file_hash: int, thumbnail: bytes) -> None:
        earlier = self.known.thumbnail(photo.content)
        assert earlier is not None
        if thumbnail == earlier:
            self._settle(photo, path, file_hash=file_hash)
        elif (edit := same_picture(earlier, thumbnail)) is not None:
            moved = np.abs(edit - np.eye(3)).max() > 0.005
            frame = after_edit(photo.frame, edit) if moved else photo.frame
            self._settle(photo, path, file_hash=file_hash, content=file_hash, frame=frame)
            self.changes.thumbnails[file_hash] = thumbnail

    def _thumbnails(self, paths: Collection[str]) -> dict[str, tuple[int, bytes]]:
        read = self._each(lambda path: read_thumbnail(self.source, path), paths)
        return {path: one for path, one in read.items() if one}

    def _each(self, read: Callable[[str], Result], paths: Collection[str]) -> dict[str, Result]:
        def attempt(path: str) -> dict[str, Result]:
            try:
                return {path: read(path)}
            except OSError as error:
                self.errors[path] = error.strerror or str(error)
                return {}

        results: dict[str, Result] = {}
        with ThreadPoolExecutor(os.cpu_count()) as pool, progress("Comparing", len(paths)) as task:
            for result in pool.map(attempt, paths):
                results |= result
                task.advance()
        return results
