"""The models that searches use. They follow the folder, and no experiment touches them."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cbir.indexing.collection import Collection, Quantised
from cbir.indexing.derived import Tensors
from cbir.indexing.model_files import named_tensors, new_record, restored
from cbir.indexing.stages import digest
from cbir.models import QUANTISERS, TSSOM, Quantiser
from cbir.models.quantiser import Matches
from cbir.models.unit_search import NOBODY, row_of
from cbir.store.listing import positions_in
from cbir.training import run_passes

MOST_TRAINED_ON, PHOTOS_PER_CHUNK = 1 << 19, 1 << 17
MOST_MAPPED = 1 << 21  # a larger collection gets its maps only when they are asked for


def is_mapped(collection: Collection) -> bool:
    return len(collection) <= MOST_MAPPED


def search_model(collection: Collection, kind: str, name: str, writer: bool = False) -> Quantised:
    """The stored model with the collection's photos on it, trained first if there is none.

    The index's `writer` also retrains a model that the collection has outgrown, and must save
    what it computed. A reader saves only if it can do so at once, and its view is current.
    """
    key, derived = digest("search", kind, collection.stages[name]), collection.derived
    stored = derived.load(lambda one: one.key == key and not (writer and derived.has_outgrown(one)))
    if stored and stored.placement:
        return restored(stored)
    if stored:
        model = restored(stored).model
        record = replace(stored.record, photos=collection.fingerprint)
    else:
        model = _trained(collection, kind, name)
        record = new_record(key, "search", model, collection, name)
    matches = _matches(collection, name, model, stored.outdated if stored else {})
    quantised = Quantised(model, model.placements(matches))
    weights, placement = named_tensors(quantised)
    placement["contents"] = torch.from_numpy(collection.contents)
    for level, one in enumerate(matches):
        placement |= {f"distances{level}": one.distances, f"nearest{level}": one.nearest}
    with derived.offering(stored, must=writer) as save:
        save(record, None if stored else weights, placement)
    return quantised


def _trained(collection: Collection, kind: str, name: str) -> Quantiser:
    # Not `collection.vectors`, which would keep every descriptor in memory at once.
    sample = collection.take(name, torch.arange(min(len(collection), MOST_TRAINED_ON)))
    model = run_passes(QUANTISERS[kind].sized_for(len(collection), sample.shape[1]), sample)
    if isinstance(model, TSSOM):
        model.round_to_bytes()
    return model


def _matches(collection: Collection, name: str, model: Quantiser, old: Tensors) -> list[Matches]:
    """Only the photos that an `old` placement does not answer for are searched for."""
    if "contents" in old and isinstance(model, TSSOM):
        matches, is_open = _carried_over(collection, model, old)
        rows = np.flatnonzero(is_open.numpy(force=True))
    else:
        matches, rows = [], np.arange(len(collection))
    for run in collection.runs(name, rows, PHOTOS_PER_CHUNK):
        found = model.matches(collection.take(name, run), run)
        matches = matches or [_blank(one, len(collection)) for one in found]
        for whole, part in zip(matches, found, strict=True):
            whole.units[run], whole.distances[run] = part.units, part.distances
            whole.nearest.clamp_(max=part.nearest)
    return matches


def _blank(like: Matches, size: int) -> Matches:
    return Matches(like.units.new_empty(size), like.distances.new_empty(size), like.nearest)


def _carried_over(
    collection: Collection, model: TSSOM, old: Tensors
) -> tuple[list[Matches], Tensor]:
    """The old matches by today's rows, and which rows they leave open: the new ones, and those that
    may become the label of a unit whose own has left."""
    before, now = old["contents"].numpy(force=True), collection.contents
    sources, successors = (
        torch.from_numpy(positions_in(*pair)).to(collection.device)
        for pair in ((before, now), (now, before))
    )
    matches: list[Matches] = []
    is_open = sources < 0
    for level in range(len(model.levels)):
        keys = old[f"nearest{level}"]
        labels = row_of(keys)
        is_orphan = (labels >= 0) & (successors[labels] < 0)
        nearest = (keys - labels + successors[labels]).masked_fill(is_orphan | (labels < 0), NOBODY)
        if is_orphan.any() and not level:
            is_open[:] = True
        elif is_orphan.any():
            windows = model.windows(level)
            is_open |= (is_orphan[windows] & (windows >= 0)).any(dim=1)[matches[-1].units]
        units, distances = (old[f"{part}{level}"][sources] for part in ("units", "distances"))
        matches.append(Matches(units, distances, nearest))
    return matches, is_open
