"""A saved search laid over a collection, as the query that methods rank."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import torch

from cbir.indexing.collection import Collection
from cbir.regions.layout import UNPAINTED, Layout
from cbir.retrieval.photo_keys import PhotoKey, locate
from cbir.retrieval.query import Anchor, Example, Mark, Query, Verdict
from cbir.retrieval.saved_search import SavedSearch
from cbir.retrieval.semantic import Sentence, Sketch, Target
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sketch_file import metric_of
from cbir.retrieval.words import Words


class OpenSearch:
    """Photos go by their present keys. Those that have left are kept, and do not count."""

    def __init__(self, search: SavedSearch, collection: Collection) -> None:
        rows = locate(search.photos(), collection)
        now = {key: PhotoKey.at(collection, row) for key, row in rows.items()}
        self.collection = collection
        self.search = search.renamed(lambda key: now.get(key, key))
        self.rows = {now[key]: row for key, row in rows.items()}

    def present(self, photos: Iterable[PhotoKey]) -> list[PhotoKey]:
        return [photo for photo in photos if photo in self.rows]

    def examples(self, describe: Callable[[str], Mapping[str, Sequence]]) -> Query:
        """The query without its anchors. `describe` gives the outputs for a picture's name."""
        grades = self.search.grades()
        return Query(
            tuple(Example(photo.id) for photo in self.present(self.search.examples))
            + tuple(Example(describe(name)) for name in self.search.pictures),
            log=tuple(Mark(photo.id, grades[photo]) for photo in self.present(grades)),
        )

    def query(self, describe: Callable[[str], Mapping[str, Sequence]]) -> Query:
        anchors: list[Anchor] = []
        if self.search.where:
            anchors.append(Sentence(self.search.where))
        if self.search.text:
            anchors.append(Words(self.search.text))
        anchors += self._sketch()
        return replace(self.examples(describe), anchors=tuple((one, 1.0) for one in anchors))

    def for_maps(self, describe: Callable[[str], Mapping[str, Sequence]]) -> Query:
        """Words and sketches lie on no map, so the photos that they found stand in for them."""
        query, search = self.examples(describe), self.search
        if search.found() or search.pictures or not (search.where or search.text or search.targets):
            return query
        best = (Mark(photo.id, Verdict.RELEVANT) for photo in self.present(search.rounds[-1].shown))
        return replace(query, log=(*best, *query.log))

    def _sketch(self) -> list[Anchor]:
        # Two targets may pick different regions of one photo, so each goes by its position.
        targets = [
            Target(str(at) if target.photo in self.rows else None, target.canvas, target.weight)
            for at, target in enumerate(self.search.targets)
            if target.photo in self.rows or "".join(target.canvas).strip(".? ")
        ]
        if not targets:
            return []
        sketch = Sketch(targets, metric_of(self.search.metric))
        return [sketch.anchor(self.collection, lambda at: self._layout(int(at)))]

    def _layout(self, position: int) -> Layout:
        target = self.search.targets[position]
        assert target.photo is not None
        cells, memberships = LabelledPhotos.of(self.collection).layout(self.rows[target.photo])
        if target.regions:
            cells = cells.where(torch.isin(cells, cells.new_tensor(target.regions)), UNPAINTED)
        return Layout(cells, memberships)
