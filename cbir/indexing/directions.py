"""Every photo's whitened descriptors, side by side in one table of bytes."""

from collections.abc import Mapping
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cbir.indexing import tables
from cbir.indexing.collection import Collection
from cbir.indexing.derived import Tensors
from cbir.indexing.inverted_file import (
    InvertedFile,
    fitted_codes,
    sample_size,
    sorted_by_bins,
)
from cbir.indexing.stages import digest
from cbir.models import LBG
from cbir.models.byte_products import signed_products
from cbir.models.part_space import PartSpace
from cbir.models.sign_codes import SignCodes
from cbir.models.whitening import Whitening
from cbir.regions.codes import decoded
from cbir.regions.parts import PART_CODES
from cbir.training import run_passes

KIND = "directions"
PHOTOS_IN_THE_SAMPLE = 4096
PHOTOS_WHOSE_PARTS_ARE_CLUSTERED = 3072
PHOTOS_PER_CHUNK = 4096
PHOTOS_SCANNED_WHOLE = 1 << 17  # of more, an inverted file picks those that are worth reading
TABLES_STORED, REFINED = 3, 32_768


class Shape(NamedTuple):
    axes: int
    power: float


def is_worth_storing(collection: Collection) -> bool:
    return len(collection) >= tables.PHOTOS_WORTH_STORING or PART_CODES in collection.stages


class Directions:
    """A photo's entry is int8 (width,), and times `steps` it holds one unit vector a descriptor.

    `shapes` may also name the parts, which count as one more descriptor: the visual words that a
    photo holds. A table with those, or a large one, is kept in the index and mapped from there.
    What it has learnt then stays until the collection has outgrown it.
    """

    def __init__(self, collection: Collection, shapes: Mapping[str, Shape]) -> None:
        self.collection, self.names = collection, list(shapes)
        self.whitenings: list[Whitening] = []
        self.part_space: PartSpace | None = None
        self._codes: SignCodes | None = None
        record = stored = None
        if is_worth_storing(collection) and not collection.is_part:
            key = digest(KIND, [(collection.stages[name], shapes[name]) for name in shapes])
            stage, derived = collection.stages[self.names[0]], collection.derived
            stored = derived.load(lambda one: one.key == key and not derived.has_outgrown(one))
            new = derived.record(key, "search", KIND, stage, {"descriptors": self.names})
            record = stored.record if stored else new
        if stored:
            self._restore(stored.weights, shapes)
        else:
            self._fit(shapes)
        self.spreads = torch.stack([one.spread for one in self.whitenings])
        widths = [len(one.steps) for one in self.whitenings]
        self.columns = [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]
        self.owners = torch.repeat_interleave(torch.tensor(widths, device=collection.device))
        self.table = tables.Table(
            collection,
            self.names[-1],
            self._segment,
            sum(widths),
            record,
            stored,
            self._learnt().state_dict(),
            TABLES_STORED,
        )

    @cached_property
    def steps(self) -> Tensor:
        return torch.cat([one.steps for one in self.whitenings])

    @cached_property
    def inverted_file(self) -> InvertedFile | None:
        """None where a scan of the whole table is quick."""
        is_large = len(self.collection) > PHOTOS_SCANNED_WHOLE
        if self._codes and is_large and self.collection.device.type == "cpu":
            return InvertedFile(self.table, self._codes, self.steps)
        return None

    def take(self, rows: Tensor) -> Tensor:
        """int8 (*rows.shape, width)."""
        return self.table.take("directions", rows)

    def encode(self, vectors: Mapping[str, Tensor], chosen: Tensor | None = None) -> Tensor:
        """With (B, PARTS) `chosen`, a photo's other parts do not count."""
        pairs = zip(self.names, self.whitenings, strict=True)
        blocks = [
            whitening(self._features(name, vectors[name], chosen)) for name, whitening in pairs
        ]
        return torch.cat(blocks, dim=1)

    def products(self, vectors: Tensor, taken: Tensor | None = None) -> Tensor:
        """(Q, N): each of (Q, width) vectors times every photo's directions, to about 1%.

        `taken` holds some of the photos' entries in place of all.
        """
        scaled = vectors * self.steps
        unit = scaled.abs().amax(dim=1, keepdim=True).clamp(min=1e-30) / 127
        probes = (scaled / unit).round_().to(torch.int8)
        if taken is not None:
            return signed_products(probes, taken.T) * unit
        return self.table.scan(lambda one: signed_products(probes, one["directions"].T)) * unit

    def estimates(self, vector: Tensor) -> Tensor:
        """(N,): `products` of one vector. In a large table, all but the highest are rough."""
        if self.inverted_file is None:
            return self.products(vector[None])[0]
        return self.inverted_file.products(vector, REFINED).index_select(0, self.table.entries)

    def _features(self, name: str, outputs: Tensor, chosen: Tensor | None = None) -> Tensor:
        if name != PART_CODES or self.part_space is None:
            return outputs
        if chosen is not None:
            return self.part_space(decoded(outputs.byte()), chosen)
        return torch.cat([self.part_space(decoded(some.byte())) for some in outputs.split(64)])

    def _encoded(self, rows: Tensor) -> Tensor:
        """For ascending rows."""
        collection, table = (
            self.collection,
            rows.new_empty(len(rows), len(self.steps), dtype=torch.int8),
        )
        runs = collection.runs(self.names[-1], rows.numpy(force=True), PHOTOS_PER_CHUNK)
        for run in runs:
            vectors = {name: collection.take(name, run) for name in self.names}
            table[torch.searchsorted(rows, run)] = self.encode(vectors)
        collection.release(self.names)
        return table

    def _segment(self, rows: Tensor) -> tuple[Tensor, Tensors]:
        table = self._encoded(rows)
        if self._codes is None:
            return rows, {"directions": table}
        order, arrays = sorted_by_bins(self._codes, table, self.steps)
        return rows[order], {"directions": table[order], **arrays}

    def _fit(self, shapes: Mapping[str, Shape]) -> None:
        collection = self.collection

        def sample(count: int) -> Tensor:
            """Rows are in hash order, so the first are a random sample."""
            return torch.arange(min(count, len(collection)), device=collection.device)

        if PART_CODES in shapes:
            parts = decoded(collection.take(PART_CODES, sample(PHOTOS_WHOSE_PARTS_ARE_CLUSTERED)))
            self.part_space = PartSpace.fitted(parts, _centres)
        for name, shape in shapes.items():
            features = self._features(name, collection.take(name, sample(PHOTOS_IN_THE_SAMPLE)))
            self.whitenings.append(Whitening.fitted(features, *shape))
        if len(collection) > PHOTOS_SCANNED_WHOLE:
            table = self._encoded(sample(sample_size(len(collection))))
            self._codes = fitted_codes(table * self.steps)

    def _restore(self, weights: Tensors, shapes: Mapping[str, Shape]) -> None:
        self.whitenings = [
            Whitening(len(weights[f"{at}.mean"]), shape.axes)
            for at, shape in enumerate(shapes.values())
        ]
        if PART_CODES in shapes:
            self.part_space = PartSpace(*(len(weights[f"parts.{n}"]) for n in ("mean", "words")))
        if (bins := weights.get("codes.codebook.bins")) is not None:
            self._codes = SignCodes(bins.shape[1], len(bins))
        self._learnt().load_state_dict(weights, assign=True)

    def _learnt(self) -> nn.Module:
        named = {str(at): whitening for at, whitening in enumerate(self.whitenings)}
        others = {"parts": self.part_space, "codes": self._codes}
        return nn.ModuleDict(named | {name: one for name, one in others.items() if one})


def _centres(vectors: Tensor, count: int) -> Tensor:
    return run_passes(LBG(vectors.shape[1], count), vectors).codebook
