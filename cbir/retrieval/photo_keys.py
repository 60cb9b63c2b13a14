"""Names for photos that hold through moves, edits and a catalogue built anew."""

from collections.abc import Iterable
from typing import NamedTuple

from cbir.indexing.collection import Collection
from cbir.retrieval.selection import NO_ROW


class PhotoKey(NamedTuple):
    id: int
    content: int
    path: str

    @classmethod
    def at(cls, collection: Collection, row: int) -> "PhotoKey":
        return cls(int(collection.ids[row]), int(collection.contents[row]), collection.path(row))


def locate(keys: Iterable[PhotoKey], collection: Collection) -> dict[PhotoKey, int]:
    """The row of each photo that the collection still has.

    An id alone proves nothing, since a new catalogue gives them out again. No two keys share a
    row, or the grade of a deleted file would pass to a copy of it that was graded otherwise.
    """
    keys, found = list(dict.fromkeys(keys)), {}
    contents = {key.content for key in keys}
    claims: list[tuple[tuple[bool, ...], PhotoKey, int]] = []  # the same bytes, path and id
    for key, row in zip(keys, collection.rows_of_ids(k.id for k in keys).tolist(), strict=True):
        now = None if row == NO_ROW else PhotoKey.at(collection, row)
        if now == key:
            found[key] = row
            continue
        first, last = (collection.contents.searchsorted(key.content, s) for s in ("left", "right"))
        if now and now.path == key.path and now.content not in contents:  # edited
            claims.append(((False, False, False), key, row))
        for copy in range(first, last):
            claims.append(((True, collection.path(copy) == key.path, copy == row), key, copy))
    taken = set(found.values())
    for _, key, row in sorted(claims, reverse=True):
        if key not in found and row not in taken:
            found[key] = row
            taken.add(row)
    return {key: found[key] for key in keys if key in found}
