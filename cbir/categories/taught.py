"""Categories that were taught to an index, as further columns beside its own.

Each is one small network over the stored region features. So teaching changes no stage's key, and
no descriptor, map or other category is computed again.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
import safetensors.torch
import torch
import xxhash
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.indexing.parallel import in_parallel
from cbir.indexing.stages import digest
from cbir.photos.spots import Spot
from cbir.regions.classifier import RegionClassifier
from cbir.regions.features import MAP, Features
from cbir.regions.layout import MEMBERSHIPS, as_bytes
from cbir.store import UnwritableIndex
from cbir.store.categories import MEMBERSHIPS_STAGE, CategoryRecord, read_categories
from cbir.store.models import drop_models, read_models, unlisted_segments
from cbir.store.shards import Column, add_shard, drop_stage, name_stage, read_stages

PHOTOS_PER_CHUNK = 48


class TaughtCategory:
    def __init__(self, record: CategoryRecord) -> None:
        self.record, self.name = record, record.name
        self.features = Features.of(record.settings)
        self.key = digest(
            MEMBERSHIPS_STAGE, record.stages, xxhash.xxh3_64_hexdigest(record.weights)
        )

    @classmethod
    def of(
        cls, network: RegionClassifier, collection: Collection, marks: list[tuple[Spot, bool]]
    ) -> "TaughtCategory":
        (name,), stages = network.categories, (MAP, *network.features.inputs)
        keys = {stage: collection.stages[stage] for stage in stages}
        weights = safetensors.torch.save(network.plain_state())
        return cls(CategoryRecord(name, keys, marks, network.settings, weights))

    def fits(self, collection: Collection) -> bool:
        """Whether the index still has its features, and no category of its own by this name."""
        return (
            self.record.fits(collection.stages)
            and self.name not in collection.settings(MEMBERSHIPS)["categories"]
        )

    @cached_property
    def _network(self) -> RegionClassifier:
        state = safetensors.torch.load(self.record.weights)
        return RegionClassifier.restored(self.record.settings, state)

    def score(self, outputs: Callable[[str], Sequence[Tensor]]) -> Tensor:
        """uint8 (regions,) memberships, from each input stage's outputs for some photos."""
        return as_bytes(self._network(self.features.joined(outputs)))[:, 0]

    def score_rows(self, collection: Collection, rows: Sequence[int]) -> Tensor:
        return self.score(partial(collection.entries, rows=rows))

    def memberships(self, collection: Collection, rows: Tensor, counts: Tensor) -> Tensor:
        """uint8 (regions,) memberships for `rows`, which have `counts` regions each.

        Those not yet stored are computed, and stored if no one else is writing.
        """
        lengths, every = counts.cpu().numpy(), rows.cpu().numpy()
        contents = collection.contents[every]
        with collection.store.reading() as index:
            column = Column(index, self.key)
        stored = column.has(contents)
        values = np.empty(lengths.sum(), np.uint8)
        if stored.any():
            values[stored.repeat(lengths)] = column.joined(contents[stored])[0]
        if missing := every[~stored].tolist():
            starts = range(0, len(missing), PHOTOS_PER_CHUNK)
            chunks = (missing[at : at + PHOTOS_PER_CHUNK] for at in starts)
            parts = list(in_parallel(partial(self.score_rows, collection), chunks))
            values[~stored.repeat(lengths)] = new = torch.cat(parts).numpy()
            with suppress(UnwritableIndex), collection.store.writing(wait=False) as index:
                name_stage(index, self.key, MEMBERSHIPS_STAGE, {"category": self.name})
                add_shard(index, self.key, contents[~stored], lengths[~stored], [new], new)
        return torch.from_numpy(values).to(collection.device)


def taught_categories(collection: Collection) -> list[TaughtCategory]:
    """All of the index's taught categories, whether or not they fit the collection."""
    return [TaughtCategory(one) for one in read_categories(collection.store.notebook)]


def drop_unused_memberships(collection: Collection) -> None:
    """Drops the memberships of removed or retaught categories, if no one else is writing."""
    in_use = {category.key for category in taught_categories(collection)}
    with suppress(UnwritableIndex), collection.store.writing(wait=False) as index:
        for key, name in read_stages(index).items():
            if name == MEMBERSHIPS_STAGE and key not in in_use:
                drop_stage(index, key)
        tables = read_models(index)
        drop_models(
            index, (one for one in tables if not in_use.issuperset(one.settings.get("taught", ())))
        )
        drop_models(index, unlisted_segments(read_models(index)))
