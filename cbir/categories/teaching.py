"""Teaching a category, to an index or to a file of weights."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import torch

from cbir.categories.examples import Marks, examples_of
from cbir.categories.region_index import RegionIndex
from cbir.categories.taught import TaughtCategory, drop_unused_memberships, taught_categories
from cbir.datasets.masks import masks_among
from cbir.errors import CbirError, require_count
from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import Condition, PhotoFiles, PhotoName
from cbir.photos.decoding import is_photo
from cbir.photos.spots import Spot
from cbir.regions import RegionClassifier
from cbir.regions.features import MAP
from cbir.regions.naming import naming_stages
from cbir.sources.source import Source
from cbir.store import Store
from cbir.store.categories import replace_category
from cbir.training.teaching import train_category

SAMPLE = 200  # photos

RegionName: TypeAlias = tuple[PhotoName, int] | Spot
Lesson = dict[Spot, bool | None]  # None takes a mark back


def lesson_of(
    files: PhotoFiles,
    yes: Iterable[RegionName],
    no: Iterable[RegionName],
    unmarked: Iterable[RegionName] = (),
) -> Lesson:
    lesson: Lesson = {}
    for answer, regions in ((True, yes), (False, no), (None, unmarked)):
        for region in regions:
            spot = region if isinstance(region, Spot) else _spot(files, *region)
            if lesson.setdefault(spot, answer) != answer:
                raise CbirError(f"region {spot.region} of {region[0]} is marked both yes and no")
    return lesson


def _spot(files: PhotoFiles, photo: PhotoName, region: int) -> Spot:
    if not isinstance(row := files.named(photo), int):
        raise CbirError(f"{str(photo)[:200]!r} names no photo in the index")
    if files.condition(row) == Condition.EDITED and not isinstance(photo, int):
        raise CbirError(f"{photo} {Condition.EDITED.value}; run `cbir index` first")
    return files.collection.spot(row, require_count("a region's number", region, least=0))


def teach_index(
    classifier: RegionClassifier, name: str, collection: Collection, lesson: Lesson, sample: int
) -> None:
    """Adds the lesson to the category's marks, and trains it on stored features alone."""
    if not set(classifier.features.inputs) <= collection.stages.keys():
        raise CbirError(
            "this index lacks those weights' features; `cbir index --weights` adds them"
        )
    rows = collection.rows_of_ids(spot.photo for spot in lesson)
    photos = [collection.photo(row) for row in rows if row >= 0]
    stored = False
    while not stored:  # someone else may be teaching the same name
        old = next((one.record for one in taught_categories(collection) if one.name == name), None)
        earlier = old.marks if old and old.stages[MAP] == collection.stages[MAP] else []
        regraded = _in_collection(collection, ((spot, True) for spot in lesson)).keys()
        marks = [
            mark
            for mark in earlier
            if mark[0] not in lesson and not _in_collection(collection, [mark]).keys() & regraded
        ]
        marks += _given(lesson)
        network = _learnt(classifier, name, collection, marks, sample).with_categories([name])
        new = TaughtCategory.of(network, collection, marks).record
        stored = replace_category(collection.store.notebook, old, new, photos)
    drop_unused_memberships(collection)


def teach_weights(
    classifier: RegionClassifier,
    name: str,
    source: Source,
    store: Store,
    regions: tuple[Sequence[tuple[str, int]], Sequence[tuple[str, int]]],
    sample: int,
    device: torch.device,
) -> RegionClassifier:
    """Describes the photos of the (yes, no) `regions` and `sample` others, and learns from them."""
    files, (yes, no) = source.scan().paths, regions
    masks = masks_among(source.file(""), files)
    photos = sorted(path for path in files if is_photo(path, b"") and path not in masks)
    wanted = [str(source.resolve(photo)) for photo, _ in (*yes, *no)]
    wanted += random.Random(0).sample(photos, min(sample, len(photos)))
    naming = {} if yes else naming_stages()
    index = RegionIndex(source, store, wanted, classifier.features, device, further=naming)
    collection = index.collection
    lesson = lesson_of(PhotoFiles(collection, source), yes, no)
    return _learnt(classifier, name, collection, _given(lesson), sample)


def _given(lesson: Lesson) -> list[tuple[Spot, bool]]:
    return [(spot, answer) for spot, answer in lesson.items() if answer is not None]


def _learnt(
    classifier: RegionClassifier,
    name: str,
    collection: Collection,
    marks: Iterable[tuple[Spot, bool]],
    sample: int,
) -> RegionClassifier:
    found = _in_collection(collection, marks)
    examples = examples_of(classifier, name, collection, found, sample)
    return train_category(classifier, name, *examples)


def _in_collection(collection: Collection, marks: Iterable[tuple[Spot, bool]]) -> Marks:
    """The marks by (row, region). A photo that has gone counts through a copy, or not at all."""
    found = {}
    for spot, yes in marks:
        if (row := collection.row_of_id(spot.photo)) is None:
            row = next(iter(collection.rows_of_content(spot.content)), None)
        if row is not None and (region := collection.region_at(row, spot)) is not None:
            found[row, region] = yes
    return found
