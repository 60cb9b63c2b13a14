"""The rows for photos, and for files that were skipped.

The catalogue has each photo in one of three tables. `photos` are in the source, `away` ones are on
a drive that is unplugged, and `gone` ones are remembered so that they get their ids back.
"""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np

from cbir.sources.items import Photo, Skipped
from cbir.sources.source import Stamp
from cbir.store.database import Tables

Place = Literal["photos", "away", "gone"]
PLACES: tuple[Place, ...] = ("photos", "away", "gone")
ITEMS = "items"  # the kind of model that lists given vectors, which are in none of those tables

_COLUMNS = ("id", "path", *Stamp._fields, "file_hash", "content", "frame")
_RECORD = np.dtype([(name, object if name in ("path", "frame") else np.int64) for name in _COLUMNS])


def photo_of(row: tuple[Any, ...]) -> Photo:
    return Photo(row[0], os.fsdecode(row[1]), Stamp._make(row[2:6]), row[6], row[7], row[8])


def read_photos(index: Tables, place: Place = "photos") -> list[Photo]:
    """Unchecked, since there may be millions."""
    return [photo_of(row) for row in index.db.execute(f"SELECT * FROM {place}")]


def find_photos(index: Tables, ids: Iterable[int], place: Place = "photos") -> list[Photo]:
    among = "WHERE id IN (SELECT value FROM json_each(?))"
    return [photo_of(row) for row in index.rows(place, among, json.dumps(list(ids)))]


def photos_at(index: Tables, paths: Iterable[str]) -> list[Photo]:
    rows = (index.row("photos", "WHERE path = ?", os.fsencode(path)) for path in paths)
    return [photo_of(row) for row in rows if row]


def sample_photos(index: Tables, place: Place, count: int) -> list[Photo]:
    return [photo_of(row) for row in index.rows(place, "ORDER BY content LIMIT ?", count)]


def read_records(index: Tables) -> np.ndarray:
    """The photos that are there, as a structured array."""
    return np.fromiter(index.db.execute(f"SELECT {', '.join(_COLUMNS)} FROM photos"), _RECORD)


def read_contents(index: Tables, query: str = "SELECT content FROM photos") -> np.ndarray:
    return np.fromiter((content for (content,) in index.db.execute(query)), np.int64)


def contents_in_use(index: Tables) -> np.ndarray:
    """Also those of photos whose files cannot be read for now, as while an editor saves them."""
    return read_contents(
        index,
        """SELECT content FROM photos UNION ALL SELECT content FROM away UNION ALL
        SELECT content FROM gone WHERE path IN (SELECT path FROM skipped WHERE reason NOTNULL)""",
    )


def contents_of_retagged_files(index: Tables) -> dict[int, int]:
    """By file hash, where the two differ."""
    return dict(
        index.db.execute("SELECT file_hash, content FROM photos WHERE file_hash != content")
    )


def count_photos(index: Tables, place: Place = "photos") -> int:
    query = f"SELECT count(*) FROM {place}"
    if place == "photos":
        query = (
            f"SELECT coalesce((SELECT trained_on FROM models WHERE kind = '{ITEMS}'), ({query}))"
        )
    return index.db.execute(query).fetchone()[0]


def last_id(index: Tables) -> int:
    stored = index.row("settings", "WHERE name = 'last_id'")
    highest = (index.db.execute(f"SELECT max(id) FROM {place}").fetchone()[0] for place in PLACES)
    return max(json.loads(stored[1]) if stored else 0, *(one or 0 for one in highest))


def photo_rows(photos: Iterable[Photo]) -> Iterable[tuple[Any, ...]]:
    return ((photo.id, os.fsencode(photo.path), *photo.stamp, *photo[3:]) for photo in photos)


def put_photos(index: Tables, photos: Iterable[Photo], place: Place = "photos") -> None:
    """A photo with an id leaves its old row, wherever that lay. Any other gets an id never used."""
    photos, last = list(photos), last_id(index)
    for other in PLACES:
        index.delete(other, "id", (photo.id for photo in photos if photo.id))
    if place != "away":  # its file or its name has changed, so these are read again
        index.delete("details", "id", (photo.id for photo in photos if photo.id))
    last = max(last, max((photo.id for photo in photos), default=0))
    numbered = [photo if photo.id else photo._replace(id=(last := last + 1)) for photo in photos]
    index.put(place, photo_rows(numbered))
    index.put("settings", [("last_id", json.dumps(last))])


def read_skipped(index: Tables) -> dict[str, Skipped]:
    rows = index.db.execute("SELECT * FROM skipped")
    return {os.fsdecode(row[0]): Skipped(Stamp._make(row[1:5]), row[5]) for row in rows}


def put_skipped(index: Tables, skipped: Mapping[str, Skipped]) -> None:
    rows = ((os.fsencode(path), *entry.stamp, entry.reason) for path, entry in skipped.items())
    index.put("skipped", rows)


def drop_skipped(index: Tables, paths: Iterable[str]) -> None:
    index.delete("skipped", "path", map(os.fsencode, paths))
