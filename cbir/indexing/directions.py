"""Every photo's whitened descriptors, side by side in one table of bytes."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cbir.indexing.collection import Collection
from cbir.indexing.stages import digest
from cbir.models import LBG
from cbir.models.byte_products import signed_products
from cbir.models.part_space import PartSpace
from cbir.models.whitening import Whitening
from cbir.regions.codes import decoded
from cbir.regions.parts import PART_CODES
from cbir.training import run_passes

KIND = "directions"
PHOTOS_IN_THE_SAMPLE = 4096
PHOTOS_WHOSE_PARTS_ARE_CLUSTERED = 3072
PHOTOS_PER_CHUNK = 4096
PHOTOS_WORTH_STORING = 20_000
TABLES_STORED = 2


class Shape(NamedTuple):
    axes: int
    power: float


def is_worth_storing(collection: Collection) -> bool:
    return len(collection) >= PHOTOS_WORTH_STORING or PART_CODES in collection.stages


class Directions:
    """`table` is int8 (N, width), and times `steps` it holds one unit vector a descriptor.

    `shapes` may also name the parts, which count as one more descriptor: the visual words that a
    photo holds. A table with those, or a large one, is kept in the index and mapped from there.
    """

    def __init__(self, collection: Collection, shapes: Mapping[str, Shape]) -> None:
        self.collection, self.names = collection, list(shapes)
        self._key = digest(KIND, [(collection.stages[name], shapes[name]) for name in shapes])
        self._whitenings = nn.ModuleList()
        self.part_space: PartSpace | None = None
        worth_storing = is_worth_storing(collection)
        if not (worth_storing and self._load(shapes)):
            self._compute(shapes)
            if worth_storing:
                self._save()
        self.steps = torch.cat([one.get_buffer("steps") for one in self._whitenings])
        self.spreads = torch.stack([one.get_buffer("spread") for one in self._whitenings])
        widths = [len(one.get_buffer("steps")) for one in self._whitenings]
        self.columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        self.owners = torch.repeat_interleave(torch.tensor(widths, device=collection.device))

    def encode(self, vectors: Mapping[str, Tensor], chosen: Tensor | None = None) -> Tensor:
        """With (B, PARTS) `chosen`, a photo's other parts do not count."""
        pairs = zip(self.names, self._whitenings, strict=True)
        blocks = [
            whitening(self._features(name, vectors[name], chosen)) for name, whitening in pairs
        ]
        return torch.cat(blocks, dim=1)

    def _features(self, name: str, outputs: Tensor, chosen: Tensor | None = None) -> Tensor:
        if name != PART_CODES or self.part_space is None:
            return outputs
        if chosen is not None:
            return self.part_space(decoded(outputs.byte()), chosen)
        return torch.cat([self.part_space(decoded(some.byte())) for some in outputs.split(64)])

    def products(self, vectors: Tensor, table: Tensor | None = None) -> Tensor:
        """(Q, N): each of (Q, width) vectors times every photo's directions, to about 1%.

        `table` holds some of the photos' rows in place of all.
        """
        table = self.table if table is None else table
        scaled = vectors * self.steps
        unit = scaled.abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / 127
        return signed_products((scaled / unit).round_().to(torch.int8), table.T) * unit

    def _compute(self, shapes: Mapping[str, Shape]) -> None:
        collection = self.collection
        rows = torch.arange(len(collection), device=collection.device)
        # Rows are in hash order, so the first are a random sample.
        if PART_CODES in shapes:
            parts = decoded(collection.take(PART_CODES, rows[:PHOTOS_WHOSE_PARTS_ARE_CLUSTERED]))
            self.part_space = PartSpace.fitted(parts, _centres)
        self._whitenings.extend(
            Whitening.fitted(
                self._features(name, collection.take(name, rows[:PHOTOS_IN_THE_SAMPLE])), *shape
            )
            for name, shape in shapes.items()
        )
        width = sum(len(one.get_buffer("steps")) for one in self._whitenings)
        self.table = rows.new_empty(len(rows), width, dtype=torch.int8)
        for part in rows.split(PHOTOS_PER_CHUNK):
            self.table[part] = self.encode({name: collection.take(name, part) for name in shapes})
        collection.release(shapes)

    def _load(self, shapes: Mapping[str, Shape]) -> bool:
        stored = self.collection.derived.load(lambda record: record.key == self._key)
        if not (stored and stored.placement):
            return False
        self.table = stored.placement[""]
        self._whitenings.extend(
            Whitening(len(stored.weights[f"{at}.mean"]), shape.axes)
            for at, shape in enumerate(shapes.values())
        )
        if PART_CODES in shapes:
            self.part_space = PartSpace(
                *(len(stored.weights[f"parts.{n}"]) for n in ("mean", "words"))
            )
        self._learnt().load_state_dict(stored.weights, assign=True)
        return True

    def _learnt(self) -> nn.Module:
        numbered = {str(at): whitening for at, whitening in enumerate(self._whitenings)}
        return nn.ModuleDict(numbered | ({"parts": self.part_space} if self.part_space else {}))

    def _save(self) -> None:
        derived, stage = self.collection.derived, self.collection.stages[self.names[0]]
        record = derived.record(self._key, "search", KIND, stage, {"descriptors": self.names})
        derived.offer(record, self._learnt().state_dict(), {"": self.table}, TABLES_STORED)


def _centres(vectors: Tensor, count: int) -> Tensor:
    return run_passes(LBG(vectors.shape[1], count), vectors).codebook
