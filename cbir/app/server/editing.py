"""One request's work on one search: read it, change it, rank if need be, store it.

Nothing of a search stays in memory between requests.
"""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import xxhash
from torch import Tensor

from cbir.api import DEFAULT_METHOD
from cbir.app.server import replies
from cbir.app.server.library import Library
from cbir.app.server.replies import Grade, Photo
from cbir.app.server.requests import MAX_EXAMPLES, Settings
from cbir.app.server.snapshot import Snapshot
from cbir.errors import CbirError
from cbir.retrieval import QueryBatch, Verdict
from cbir.retrieval.open_search import OpenSearch
from cbir.retrieval.photo_keys import PhotoKey
from cbir.retrieval.saved_search import SavedSearch, SavedTarget
from cbir.store.searches import SearchRecord, StaleSearch, put_search, read_picture, read_search

PHOTOS_PER_ROUND = 20
MAX_ROUNDS, MAX_PHOTOS = 1000, 25_000
COVERS = 4


class Editing:
    def __init__(self, library: Library, snapshot: Snapshot, search: str | None) -> None:
        """With no `search`, a new one."""
        self.library, self.snapshot, self.index = library, snapshot, snapshot.index
        if search is None:
            self.record = SearchRecord(secrets.token_hex(8), 0, "", None)
            self.become(SavedSearch(DEFAULT_METHOD))
        else:
            self.record = read_search(snapshot.notebook, search)
            self.become(SavedSearch.from_document(self.record.document))
        self._new_pictures: dict[str, bytes] = {}

    @property
    def search(self) -> SavedSearch:
        return self.open.search

    def become(self, search: SavedSearch) -> None:
        self.open = OpenSearch(search, self.snapshot.collection)

    def expect(self, revision: int) -> None:
        if revision != self.record.revision:
            raise StaleSearch

    def mark(self, marks: Mapping[int, Grade | None]) -> None:
        keyed = {
            self.snapshot.key(photo): None if grade is None else Verdict[grade.upper()]
            for photo, grade in marks.items()
        }
        self.become(self.search.marked(keyed))

    def configure(self, settings: Settings) -> bool:
        """Returns whether that changes the ranking."""
        given = settings.model_dump(exclude_none=True, include=set(Settings.model_fields))
        self.record = self.record._replace(name=given.pop("name", self.record.name))
        key = self.snapshot.key
        if settings.examples is not None:
            given["examples"] = tuple(map(key, settings.examples))
        if settings.pictures is not None:
            given["pictures"] = tuple(p for p in self.search.pictures if p in settings.pictures)
        if settings.targets is not None:
            given["targets"] = tuple(
                SavedTarget(
                    key(t.photo) if t.photo else None, (*t.regions,), (*t.canvas,), t.weight
                )
                for t in settings.targets
            )
        self.become(replace(self.search, **given))
        return bool(given)

    def add_picture(self, png: bytes) -> None:
        if len(self.search.pictures) == MAX_EXAMPLES:
            raise CbirError(f"a search has at most {MAX_EXAMPLES} pictures from outside")
        name = xxhash.xxh3_128_hexdigest(png)
        self._new_pictures[name] = png
        self.become(replace(self.search, pictures=(*dict.fromkeys([*self.search.pictures, name]),)))

    def _describe(self, name: str) -> Mapping[str, Sequence]:
        stored = partial(read_picture, self.snapshot.notebook, self.record.id, name)
        return self.snapshot.described(self._new_pictures.get(name) or stored())

    def best(self, count: int) -> tuple[list[PhotoKey], dict[str, float]]:
        """The best photos that are not graded, and how much each descriptor counted."""

        def ranked() -> tuple[list[PhotoKey], dict[str, float]]:
            session = self.index.session(method=self.search.method)
            session.query = self.open.query(self._describe)
            return [self.snapshot.key(hit.id) for hit in session.next(count)], session.weights

        if self.search.text:
            self.index.require_words()
        return self.library.in_turn(ranked)

    def rank(self) -> None:
        shown, weights = self.best(PHOTOS_PER_ROUND)
        self.become(self.search.with_open_round(shown=tuple(shown), weights=weights))

    def relevance(self, levels: Mapping[str, int]) -> dict[str, Tensor]:
        """The convolved feedback on one level of each map named, with its peaks at -100 and 100."""

        def fields() -> dict[str, Tensor]:
            queries = QueryBatch.of([self.open.for_maps(self._describe)], self.snapshot.collection)
            return {
                name: _as_percentages(self.snapshot.maps.qualification(queries, name, level)[0])
                for name, level in levels.items()
            }

        return self.library.in_turn(fields)

    def save(self) -> replies.Search:
        if len(self.search.rounds) > MAX_ROUNDS or len(self.open.rows) > MAX_PHOTOS:
            raise CbirError(
                f"a search has at most {MAX_ROUNDS:,} rounds and {MAX_PHOTOS:,} photos; "
                "start a new one"
            )
        record = self.record._replace(document=self.search.document())
        pictures = {name: self._new_pictures.get(name) for name in self.search.pictures}
        revision = put_search(self.snapshot.notebook, record, self._summary(), pictures)
        self.record = record._replace(revision=revision)
        return self.reply()

    def _summary(self) -> dict[str, Any] | None:
        """What a list of searches shows; None for a search that nobody has touched."""
        search, found = self.search, self.search.found()
        parts = [search.where, search.text, "a sketch" * bool(search.targets)]
        parts.append("by example" * bool(search.examples or search.pictures))
        if not (any(parts) or search.grades()):
            return None
        return {
            "about": ", ".join(filter(None, parts)),
            "found": len(found),
            "round": len(search.rounds),
            "covers": [*dict.fromkeys([*found, *search.rounds[-1].shown])][:COVERS],
        }

    def reply(self) -> replies.Search:
        search, present = self.search, self.open.present
        grades, found = search.grades(), search.found()
        targets = [
            vars(target)
            | {"photo": Photo.of(target.photo) if target.photo in self.open.rows else None}
            for target in search.targets
        ]
        return replies.Search.model_validate(
            vars(search)
            | self.record._asdict()
            | {
                "examples": map(Photo.of, present(search.examples)),
                "targets": targets,
                "round": len(search.rounds),
                "shown": map(Photo.of, present(search.rounds[-1].shown)),
                "marked": len(search.rounds[-1].marks),
                "grades": {photo.id: grades[photo].name.lower() for photo in present(grades)},
                "found": map(Photo.of, present(found)),
                "lost": [replies.escaped(one.path) for one in found if one not in self.open.rows],
                "weights": search.rounds[-1].weights,
            }
        )


def _as_percentages(field: Tensor) -> Tensor:
    peaks = field.max().where(field > 0, -field.min())
    return (100 * field / peaks.clamp(min=1e-12)).round().int()
