"""The Linde-Buzo-Gray vector quantiser."""

from typing import Any

import torch
from torch import Tensor

from cbir.errors import CbirError, require_count
from cbir.models.quantiser import Placement, Quantiser
from cbir.models.unit_search import UnitSearch

PHOTOS_PER_BIN = 60_000 / 4096
MAX_SIZE = 1 << 20


class LBG(Quantiser):
    """`size` bins, grown from one by splitting, with `passes` Lloyd steps after each split."""

    kind = "lbg"
    bins: Tensor

    def __init__(self, dim: int, size: int = 4096, passes: int = 8, seed: int = 0) -> None:
        super().__init__(dim)
        self.size = require_count("size", size)
        self.passes = require_count("passes", passes)
        self.seed = require_count("seed", seed, least=0)
        if size > MAX_SIZE:
            raise CbirError(f"size may be at most {MAX_SIZE}, not {size}")
        self.register_buffer("bins", torch.zeros(size, dim))

    @classmethod
    def sized_for(cls, count: int, dim: int, **settings: Any) -> "LBG":
        size = settings.pop("size", None)
        return cls(dim, max(1, round(count / PHOTOS_PER_BIN)) if size is None else size, **settings)

    @property
    def settings(self) -> dict[str, Any]:
        return {"dim": self.dim, "size": self.size, "passes": self.passes, "seed": self.seed}

    @property
    def total_passes(self) -> int:
        return self.passes * (self.size - 1).bit_length() + 1

    @property
    def codebook(self) -> Tensor:
        return self.bins

    def search(self, vectors: Tensor) -> UnitSearch:
        self.check_shape(vectors)
        return UnitSearch.exhaustive(vectors, self.size, self.centre)

    def forward(self, vectors: Tensor, level: int = -1) -> Tensor:
        return self.search(vectors).nearest(self.bins)[0]

    def place(self, vectors: Tensor) -> list[Placement]:
        return [Placement.found_by(self.search(vectors), self.bins)]
