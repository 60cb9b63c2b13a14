"""The models that searches use. They follow the folder, and no experiment touches them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch

from cbir.indexing.collection import Collection, Quantised
from cbir.indexing.model_files import find_model, new_record, placement_arrays, weight_arrays
from cbir.indexing.stages import digest
from cbir.models import QUANTISERS
from cbir.store import UnwritableIndex
from cbir.store.models import ModelRecord, put_model
from cbir.training import run_passes

NEW_SHARE_THAT_RETRAINS = 1 / 3


def _outgrown(record: ModelRecord, collection: Collection) -> bool:
    remaining = np.isin(np.frombuffer(record.sample, "<i8"), collection.contents).mean()
    new = len(collection) - remaining * record.trained_on
    shrunk = len(collection) < record.trained_on / 2
    return shrunk or new >= NEW_SHARE_THAT_RETRAINS * len(collection)


def search_model(collection: Collection, kind: str, name: str, writer: bool = False) -> Quantised:
    """The stored model with the collection's photos on it, trained first if there is none.

    The index's `writer` also retrains a model that the collection has outgrown, and must save
    what it computed. A reader saves only if it can do so at once, and its view is current.
    """
    key = digest("search", kind, collection.stages[name])
    stored = find_model(collection, lambda record: record.key == key)
    if stored and writer and _outgrown(stored.record, collection):
        stored = None
    if stored and stored.levels:
        return Quantised(stored.model, stored.levels)

    # Not `collection.vectors`, which would keep every descriptor in memory at once.
    vectors = collection.take(name, torch.arange(len(collection)))
    if stored:
        model, record = stored.model, replace(stored.record, photos=collection.fingerprint)
    else:
        model = run_passes(QUANTISERS[kind].sized_for(*vectors.shape), vectors)
        record = new_record(key, "search", model, collection, name)
    quantised = Quantised(model, model.place(vectors))
    excused = () if writer else (UnwritableIndex,)
    with suppress(*excused), collection.store.writing(wait=False) as index:
        if writer or collection.is_current(index):
            put_model(index, record, weight_arrays(model), placement_arrays(quantised))
    return quantised
