"""How well each photo, and each of its parts, matches one phrase."""

from collections.abc import Callable
from functools import cached_property
from threading import Lock
from typing import Any

import torch
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.indexing.directions import Directions, Shape
from cbir.regions.codes import products_with
from cbir.regions.parts import PART_CODES, PARTS

PHOTOS_PER_CHUNK, PHOTOS_THAT_CALIBRATE = 2048, 128
ESTIMATING_SHAPE = Shape(axes=255, power=0)


class ByRow:
    """Values of some `shape` for each photo, computed from a stage when first asked for."""

    def __init__(
        self,
        collection: Collection,
        stage: str,
        shape: tuple[int, ...],
        function: Callable[[Tensor], Tensor],
    ) -> None:
        self._collection, self._stage, self._function = collection, stage, function
        self._values = torch.empty(len(collection), *shape, device=collection.device)
        self._known = torch.zeros(len(collection), dtype=torch.bool, device=collection.device)
        self._lock = Lock()

    def __getitem__(self, rows: Tensor) -> Tensor:
        with self._lock:
            new = rows[~self._known[rows]].numpy(force=True)
            for run in self._collection.runs(self._stage, new, PHOTOS_PER_CHUNK):
                self._values[run] = self._function(self._collection.take(self._stage, run))
                self._known[run] = True
        return self._values[rows]


class Phrase:
    """In logits. `whole[rows]` is (R,), and `parts[rows]` is (R, PARTS) if the index has parts."""

    @classmethod
    def of(cls, collection: Collection, descriptor: str, text: str) -> "Phrase":
        size = 4 * (PARTS + 3) * len(collection)
        kept = collection.derived.kept
        return kept(("phrase", text), lambda: cls(collection.weakly(), descriptor, text), size)

    def __init__(self, collection: Collection, descriptor: str, text: str) -> None:
        self._collection, self._descriptor, device = collection, descriptor, collection.device
        self._vector = vector = phrase_vector(collection.modules[descriptor], text, device).to(
            device
        )
        self.whole = ByRow(collection, descriptor, (), lambda block: block.float() @ vector)
        self.parts = ByRow(collection, PART_CODES, (PARTS,), lambda one: products_with(one, vector))

    def logits(self, rows: Tensor) -> Tensor:
        """The mean of the whole photo's and its best part's, if the index has parts."""
        if PART_CODES not in self._collection.stages:
            return self.whole[rows]
        return (self.whole[rows] + self.parts[rows].amax(dim=1)) / 2

    def estimated(self, exact: Callable[[Tensor], Tensor]) -> Tensor:
        """(N,): what a line through the photos' directions predicts of some logits by row."""
        rough = self._rough
        # Rows are in hash order, so the first are a random sample.
        rows = torch.arange(min(len(rough), PHOTOS_THAT_CALIBRATE), device=rough.device)
        sample, values = rough[rows], exact(rows)
        slope = self.whole[rows].std() / sample.std().clamp(min=1e-9)
        return rough.mul(slope).add_(values.mean() - slope * sample.mean())

    @cached_property
    def _rough(self) -> Tensor:
        directions = estimating_directions(self._collection, self._descriptor)
        along_axes = self._vector @ directions.whitenings[0].projection
        return directions.estimates(torch.nn.functional.pad(along_axes, (0, 1)))


def estimating_directions(collection: Collection, descriptor: str) -> Directions:
    shapes = {descriptor: ESTIMATING_SHAPE}
    return collection.derived.kept("estimating", lambda: Directions(collection.weakly(), shapes))


def phrase_vector(encoder: Any, text: str, device: torch.device) -> Tensor:
    phrase = " ".join(text.encode(errors="replace").decode().split())
    return encoder.encode_text([phrase], device)[0]
