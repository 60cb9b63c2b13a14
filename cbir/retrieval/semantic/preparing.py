"""Makes the tables that sentences and sketches read, before a search waits for them."""

from dataclasses import replace

from cbir.indexing import tables
from cbir.indexing.collection import Collection
from cbir.regions.layout import MEMBERSHIPS
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sentence import places_table
from cbir.retrieval.semantic.sketch import DEFAULT_METRIC


def prepare_regions(collection: Collection) -> None:
    """A small collection's tables are made in a moment, once its photos are labelled."""
    if MEMBERSHIPS not in collection.stages:
        return
    photos = LabelledPhotos.of(collection)
    if len(collection) >= tables.PHOTOS_WORTH_STORING:
        places_table(photos)
        photos.relations_table()
        replace(DEFAULT_METRIC, treatment=photos.heeding((), DEFAULT_METRIC.treatment)).table(
            photos
        )
    elif photos.taught:
        photos.regions(collection.every_row())
