"""Regions that have no category, sought by how they look."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import xxhash
from torch import Tensor
from torch.nn import functional as F

from cbir.indexing.collection import Collection
from cbir.regions.features import PATCHES, Features
from cbir.regions.layout import GEOMETRY

PHOTOS_PER_CHUNK, PHOTOS_IN_THE_SAMPLE = 64, 128
LEAST_SIZE = 25  # the root of a region's share of its photo, in 255ths

Outputs = Callable[[str], Sequence[Tensor]]  # a stage's, for some photos


def appearances(collection: Collection, outputs: Outputs) -> Tensor:
    """(regions, P): what the classifiers read, but for the parts."""
    return Features({} if PATCHES in collection.stages else None).joined(outputs).float().cpu()


@dataclass(frozen=True, eq=False)
class Lookalikes:
    """An anchor: the mean, over the sought regions, of the cosine with a photo's most alike."""

    sought: Tensor  # (S, P) `appearances`
    weight: float

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        return self.estimate(collection)[rows]

    def estimate(self, collection: Collection) -> Tensor:
        key = "lookalikes", xxhash.xxh3_64_digest(self.sought.numpy().tobytes())
        cosines = collection.derived.kept(
            key, partial(self._cosines, collection), 4 * len(collection)
        )
        return self.weight * cosines

    def _cosines(self, collection: Collection) -> Tensor:
        def of_rows(rows: Sequence[int]) -> Tensor:
            return appearances(collection, partial(collection.entries, rows=rows))

        every_row = range(len(collection))
        spread, mean = torch.std_mean(of_rows(every_row[:PHOTOS_IN_THE_SAMPLE]), 0, correction=0)

        def directions(features: Tensor) -> Tensor:
            return F.normalize((features - mean) / spread.clamp(min=1e-3), dim=1)

        sought, best = directions(self.sought), []
        for first in every_row[::PHOTOS_PER_CHUNK]:
            rows = every_row[first : first + PHOTOS_PER_CHUNK]
            shapes = collection.entries(GEOMETRY, rows)
            cosines = directions(of_rows(rows)) @ sought.T
            cosines[torch.cat(shapes)[:, 0] < LEAST_SIZE] = 0
            best += [one.amax(dim=0).mean() for one in cosines.split([*map(len, shapes)])]
        return torch.stack(best).to(collection.device)
