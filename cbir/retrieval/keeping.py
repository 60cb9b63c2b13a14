"""A search's place in the notebook: its last stored state, its history and its pictures."""

import io
import secrets
from contextlib import suppress
from dataclasses import replace
from typing import Any

import xxhash
from PIL import Image

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.photos.decoding import as_decoded
from cbir.retrieval.search import Search
from cbir.sources.items import Photo
from cbir.store import searches
from cbir.store.database import Tables, UnwritableIndex
from cbir.store.notebook import note_photos
from cbir.store.photos import find_photos
from cbir.store.searches import Direction, Document, Header, Worth

MAX_ROUNDS, MAX_PHOTOS = 1000, 25_000
COVERS = 4
VECTOR = "vector-"  # starts the name of an example that is no picture


class Kept:
    """A photo that has left is stood in for by a copy, unless the search knows that one too.

    The stored search goes on naming the photo itself, so all is as it was when that returns.
    """

    def __init__(self, collection: Collection, search_id: str | None = None) -> None:
        """With no `search_id`, a new search that is not stored yet."""
        self._collection, self._notebook = collection, collection.store.notebook
        self.header, self.search = Header(secrets.token_hex(8)), Search()
        self.can_step = dict.fromkeys(Direction, False)
        self._document: Document = {}
        self._absent: dict[int, Photo] = {}
        self._originals: dict[int, int] = {}  # by the id of the copy that stands in
        self._new_files: dict[str, bytes] = {}  # pictures, and the marks from another index
        self.newest_seen = collection.newest_id  # the highest id at the last visit
        if search_id is not None:
            with self._notebook.reading() as notebook:
                header = searches.read_header(notebook, search_id)
                self._take(notebook, header, searches.read_document(notebook, search_id))
                self.newest_seen = searches.read_visit(notebook, search_id) or self.newest_seen

    def path(self, photo: int) -> str:
        if (row := self._collection.row_of_id(photo)) is not None:
            return self._collection.path(row)
        return self._absent[photo].path if photo in self._absent else f"photo {photo}"

    def add_picture(self, image: Image.Image) -> str:
        """Returns its name."""
        picture = as_decoded(image)
        name = xxhash.xxh3_128_hexdigest(picture.tobytes(), picture.width)
        self._new_files[name] = _png(picture)
        return name

    def add_file(self, content: bytes, prefix: str = "") -> str:
        """Returns its name."""
        self._new_files[name := prefix + xxhash.xxh3_128_hexdigest(content)] = content
        return name

    def file(self, name: str) -> bytes:
        if name in self._new_files:
            return self._new_files[name]
        with self._notebook.reading() as notebook:
            return searches.read_picture(notebook, self.header.id, name)

    def picture(self, name: str) -> Image.Image:
        return Image.open(io.BytesIO(self.file(name)), formats=["PNG"])

    def visit(self) -> None:
        """No photo of this collection is new to the search from now on, if that can be stored."""
        if (newest := self._collection.newest_id) > self.newest_seen:
            with suppress(UnwritableIndex), self._notebook.writing() as notebook:
                searches.put_visit(notebook, self.header.id, newest)

    def as_new(self) -> "Kept":
        new = Kept(self._collection)
        stored = {name: self.file(name) for name in self.search.named() if isinstance(name, str)}
        new._new_files = stored | self._new_files
        new._absent, new._originals = self._absent, self._originals
        return new

    def save(self, search: Search, amend: bool = False, exactly: bool = False) -> None:
        """Unless `exactly`, a stored search that has only been ranked again is overwritten."""
        named = set(search.named())
        if len(search.rounds) > MAX_ROUNDS or len(named) > MAX_PHOTOS:
            raise CbirError(
                f"a search has at most {MAX_ROUNDS:,} rounds and {MAX_PHOTOS:,} photos; "
                "start a new one"
            )
        new = named.difference(self.search.named())
        rows = self._collection.rows_of_ids(photo for photo in new if isinstance(photo, int))
        pictures = {name: one for name, one in self._new_files.items() if name in new}
        document = search.renamed(self._originals).document()
        with self._notebook.writing() as notebook:
            old, before = self._latest(notebook, exactly)
            if old.revision and not amend and document != before:
                searches.push_step(notebook, old.id, Direction.BACK, document, before)
                searches.drop_steps(notebook, old.id, Direction.FORWARD)
            header = self._header_of(search)._replace(
                revision=old.revision, changed=old.changed if amend else 0
            )
            header = searches.put_search(notebook, header, document)
            searches.put_pictures(notebook, old.id, pictures)
            note_photos(notebook, (self._collection.photo(row) for row in rows if row >= 0))
            if not old.revision:
                searches.put_visit(notebook, old.id, self.newest_seen)
                searches.drop_old_passing_searches(notebook)
            can_step = _possible_steps(notebook, old.id)
        self.header, self.search, self._document, self.can_step = header, search, document, can_step

    def step(self, direction: Direction) -> Search:
        with self._notebook.writing() as notebook:
            self._latest(notebook, exactly=True)
            now, search_id = self._document, self.header.id
            if (then := searches.pop_step(notebook, search_id, direction, now)) is None:
                verb = "undo" if direction == Direction.BACK else "redo"
                raise CbirError(f"there is nothing to {verb}")
            searches.push_step(notebook, search_id, Direction(-direction), then, now)
            header = self._header_of(Search.from_document(then))._replace(changed=0)
            self._take(notebook, searches.put_search(notebook, header, then), then)
        return self.search

    def _latest(self, notebook: Tables, exactly: bool) -> tuple[Header, Document]:
        header = (
            searches.read_header(notebook, self.header.id) if self.header.revision else self.header
        )
        if header.revision == self.header.revision:
            return header, self._document
        stored = searches.read_document(notebook, header.id)
        if exactly or _but_for_the_ranking(stored) != _but_for_the_ranking(self._document):
            raise searches.StaleSearch
        return header, stored

    def _take(self, notebook: Tables, header: Header, document: Document) -> None:
        search, collection = Search.from_document(document), self._collection
        ids = list({photo for photo in search.named() if isinstance(photo, int)})
        rows, graded = collection.rows_of_ids(ids).tolist(), set(search.grades())
        taken = graded | set(replace(search, rounds=()).named())
        absent = [photo for photo, row in zip(ids, rows, strict=True) if row < 0]
        self._absent = {photo.id: photo for photo in find_photos(notebook, absent)}
        self._originals = {}
        for photo in self._absent.values():
            # The copy that stood in before may have been edited since.
            copies = [header.summary.get("stand_ins", {}).get(str(photo.id), 0)]
            copies += collection.ids[collection.rows_of_content(photo.content)].tolist()
            copies.append(collection.heirs.get(photo.id, 0))
            for copy in copies:
                is_free = copy not in taken and (photo.id in graded or copy not in ids)
                if is_free and collection.row_of_id(copy) is not None:
                    taken.add(copy)
                    self._originals[copy] = photo.id
                    break
        if self._originals:  # a copy that was merely shown gives way to the mark
            others = (one.showing(lambda p: p not in self._originals) for one in search.rounds)
            search = replace(search, rounds=tuple(others))
        self.search = search.renamed({photo: copy for copy, photo in self._originals.items()})
        self.header, self._document = header, document
        self.can_step = _possible_steps(notebook, header.id)

    def _header_of(self, search: Search) -> Header:
        found, worked_on = (
            search.found(),
            bool(search.name or search.targets or search.carried or search.grades()),
        )
        parts = [search.where, search.text, "a sketch" * bool(search.targets)]
        about = ", ".join(
            filter(
                None,
                [*parts, "by example" * bool(search.examples), "filtered" * bool(search.filter)],
            )
        )
        worth = Worth.LASTING if worked_on else Worth.PASSING if about else Worth.UNTOUCHED
        summary: dict[str, Any] = {"about": about, "found": len(found), "round": len(search.rounds)}
        summary["covers"] = [*dict.fromkeys([*found, *search.rounds[-1].shown])][:COVERS]
        summary["stand_ins"] = {str(photo): copy for copy, photo in self._originals.items()}
        worth = max(worth, Worth(self.header.worth))  # marks that were undone can be redone
        return self.header._replace(name=search.name, worth=worth, summary=summary)


def _but_for_the_ranking(document: Document) -> Document:
    *closed, last = document["rounds"]
    return document | {"rounds": [*closed, last["marks"]]}


def _possible_steps(notebook: Tables, search: str) -> dict[Direction, bool]:
    return {way: searches.history_depth(notebook, search, way) > 0 for way in Direction}


def _png(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
