"""Moves trained models and their placements between tensors and the store."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor, nn

from cbir.indexing.collection import Collection, Quantised
from cbir.models import QUANTISERS, Placement, Quantiser
from cbir.store.models import ModelRecord, Purpose, read_models

PHOTOS_IN_A_SAMPLE = 512


@dataclass(frozen=True)
class StoredModel:
    record: ModelRecord
    model: Quantiser
    levels: list[Placement] | None  # None unless it places exactly the collection's photos


def new_record(
    key: str, purpose: Purpose, model: Quantiser, collection: Collection, name: str
) -> ModelRecord:
    return ModelRecord(
        key=key,
        purpose=purpose,
        kind=model.kind,
        stage=collection.stages[name],
        settings=model.settings,
        photos=collection.fingerprint,
        trained_on=len(collection),
        sample=collection.contents[:PHOTOS_IN_A_SAMPLE].astype("<i8").tobytes(),
    )


def find_model(
    collection: Collection, matches: Callable[[ModelRecord], bool]
) -> StoredModel | None:
    """The most recently chosen model that matches, mapped from disk."""
    with collection.store.reading() as index:
        record = next(filter(matches, read_models(index)), None)
        if record is None:
            return None
        weights = index.arrays.map_named(record.weights)
        current = record.photos == collection.fingerprint
        placement = index.arrays.map_named(record.placement) if current and record.placement else {}

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(collection.device)

    with torch.device("meta"):
        model = QUANTISERS[record.kind](**record.settings)
    model.load_state_dict({name: tensor(array) for name, array in weights.items()}, assign=True)
    parts = [part.name for part in fields(Placement)]
    levels = [
        Placement(*(tensor(placement[f"{part}{level}"]) for part in parts))
        for level in range(len(placement) // len(parts))
    ]
    return StoredModel(record, model, levels or None)


def weight_arrays(model: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}


def placement_arrays(quantised: Quantised) -> dict[str, np.ndarray]:
    return {
        f"{part.name}{level}": getattr(placement, part.name).cpu().numpy()
        for level, placement in enumerate(quantised.levels)
        for part in fields(Placement)
    }
