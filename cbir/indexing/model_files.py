"""Quantisers and their placements as named tensors, for the cache."""

from dataclasses import fields

import torch
from torch import Tensor

from cbir.indexing.collection import Collection, Quantised
from cbir.indexing.derived import Stored
from cbir.models import QUANTISERS, Placement, Quantiser
from cbir.store.models import ModelRecord, Purpose

_PARTS = [part.name for part in fields(Placement)]


def new_record(
    key: str, purpose: Purpose, model: Quantiser, collection: Collection, name: str
) -> ModelRecord:
    stage = collection.stages[name]
    return collection.derived.record(key, purpose, model.kind, stage, model.settings)


def restored(stored: Stored) -> Quantised:
    """It has no levels unless it places exactly the collection's photos."""
    with torch.device("meta"):
        model = QUANTISERS[stored.record.kind](**stored.record.settings)
    for name in model.state_dict():  # a codebook in bytes has another shape
        model.register_buffer(name, stored.weights[name])
    levels = [
        Placement(*(stored.placement[f"{part}{level}"] for part in _PARTS))
        for level in range(sum(name.startswith(_PARTS[0]) for name in stored.placement))
    ]
    return Quantised(model, levels)


def named_tensors(quantised: Quantised) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The weights, and the placement."""
    return quantised.model.state_dict(), {
        f"{part}{level}": getattr(placement, part)
        for level, placement in enumerate(quantised.levels)
        for part in _PARTS
    }
