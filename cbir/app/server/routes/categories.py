from typing import Annotated

from fastapi import APIRouter, Query

from cbir.app.server.dependencies import TheLibrary, TheSnapshot
from cbir.app.server.replies import (
    CategoryUse,
    Completions,
    FilterInWords,
    Reply,
    Taught,
    TaughtMark,
    as_pattern,
    escaped,
)
from cbir.app.server.requests import Lesson, Name, RegionMark
from cbir.categories.teaching import RegionName
from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.photos.spots import Spot
from cbir.retrieval.filtering.reading import reading_of
from cbir.retrieval.semantic.completion import completions
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import MAX_CHARACTERS, category_called, parse
from cbir.retrieval.semantic.reading import is_plainly_a_sentence
from cbir.retrieval.semantic.words import confusable_with
from cbir.retrieval.words import has_parts
from cbir.store.categories import read_categories

router = APIRouter(tags=["categories"])


@router.get("/completions")
def complete(
    snapshot: TheSnapshot, text: Annotated[str, Query(max_length=MAX_CHARACTERS)] = ""
) -> Completions:
    """Whether the text is a sentence of the category language, and how it might go on."""
    snapshot.index.reload_categories()
    reply, things = (
        Completions(reading="phrase", problem=None, completions=[]),
        has_parts(snapshot.collection),
    )
    if reading := reading_of(text, snapshot.collection):
        without = [*map(as_pattern, reading.without)]
        reply.filter = FilterInWords(words=reading.words, taken=reading.taken, without=without)
    try:
        photos = LabelledPhotos.unless_things_suffice(snapshot.collection)
        categories = photos.categories if photos else []
        reply.completions = completions(text, categories, things=things)
        parse(text, categories, things=things)
    except CbirError as error:
        reply.problem = escaped(str(error))
    else:
        taught = [one.name for one in photos.taught] if photos else []
        if snapshot.no_words() or is_plainly_a_sentence(text, categories, taught):
            reply.reading = "sentence"
    return reply


@router.post("/categories/{name}")
def teach(name: Name, lesson: Lesson, library: TheLibrary, snapshot: TheSnapshot) -> Taught:
    """Teaches a category from marked regions, and from any that taught it before."""
    yes, no, unmarked = ([*map(_region, one)] for one in (lesson.yes, lesson.no, lesson.unmarked))
    taught = snapshot.index.teach(name, yes, no, unmarked=unmarked)
    library.label_meanwhile(snapshot)
    return Taught(name=taught)


def _region(mark: RegionMark) -> RegionName:
    if mark.content is None:
        return mark.photo, mark.region
    return Spot(mark.photo, mark.content, mark.region, mark.point)


@router.get("/categories/{name}")
def use(name: Name, snapshot: TheSnapshot) -> CategoryUse:
    """A category's marks, and the searches that would go on without it if it were removed."""
    using, collection = snapshot.index.searches_using(name), snapshot.collection
    taught = {one.name: one.marks for one in read_categories(collection.store.notebook)}
    categories = [*LabelledPhotos.of(collection).categories, *taught]
    name = category_called(name, categories)
    return CategoryUse(
        searches=[one.name or one.summary["about"] for one in using],
        marks=[_shown_mark(collection, *mark) for mark in taught.get(name, ())],
        confusable=confusable_with(name, categories),
    )


def _shown_mark(collection: Collection, spot: Spot, yes: bool) -> TaughtMark:
    row = collection.row_of_id(spot.photo)
    path = None if row is None else escaped(collection.path(row))
    fields = spot._asdict() | {"content": str(spot.content), "yes": yes, "path": path}
    return TaughtMark.model_validate(fields)


@router.delete("/categories/{name}")
def forget(name: Name, library: TheLibrary, snapshot: TheSnapshot) -> Reply:
    """Removes a taught category."""
    snapshot.index.forget(name)
    library.label_meanwhile(snapshot)
    return Reply()
