"""The tree-structured self-organizing map (Koikkalainen and Oja)."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from cbir.errors import CbirError, require_count, require_number
from cbir.models.quantiser import Matches, Placement, Quantiser
from cbir.models.unit_search import NO_UNIT, in_bytes

MAX_SIDE = 1024
LEAST_AXES_IN_BYTES = 32


def levels_for(count: int) -> tuple[int, ...]:
    """Sides 4, 16, 64, ... down to the power of two that gives about one unit a vector.

    The bottom is at least 16: on less, the feedback kernel would cover the whole map.
    """
    bottom = min(max(16, 2 ** round(math.log2(max(count, 1)) / 2)), 512)
    return (*(side for side in (4, 16, 64, 256) if side < bottom), bottom)


class TSSOM(Quantiser):
    """Square maps of growing size, each searched only under the best unit of the one above.

    `levels` are the maps' sides, each a multiple of the one before. Units are numbered row by
    row. The search looks at `window` x `window` units centred under the parent and cut at the
    border: rows and columns 4p - 3 to 4p + 6 for a fourfold step. Training makes `passes` passes
    a level while the Gaussian neighbourhood narrows to `final_sigma` units, which by default
    suits the number of vectors a unit.
    """

    kind = "tssom"

    def __init__(
        self,
        dim: int,
        levels: Sequence[int] = (4, 16, 64),
        passes: int = 12,
        window: int = 10,
        final_sigma: float | None = None,
    ) -> None:
        super().__init__(dim)
        if isinstance(levels, str) or not isinstance(levels, Sequence) or not levels:
            raise CbirError(f"levels must be a list of map sides such as [4,16,64], not {levels!r}")
        self.levels = tuple(require_count("a level's side", side) for side in levels)
        self.passes = require_count("passes", passes)
        self.window = require_count("window", window)
        if final_sigma is not None:
            final_sigma = require_number("final_sigma", final_sigma, 0.01, MAX_SIDE)
        self.final_sigma = final_sigma
        if max(self.levels) > MAX_SIDE:
            raise CbirError(f"a level's side may be at most {MAX_SIDE}, not {max(self.levels)}")
        for parent, side in pairwise(self.levels):
            if side % parent or not 2 <= side // parent <= window:
                raise CbirError(
                    f"each level's side must be 2 to {window} whole times the one before, "
                    f"but {side} follows {parent}"
                )
        for level, side in enumerate(self.levels):
            self.register_buffer(f"level{level}", torch.zeros(side * side, dim))

    @classmethod
    def sized_for(cls, count: int, dim: int, **settings: Any) -> "TSSOM":
        levels = settings.pop("levels", None)
        return cls(dim, levels_for(count) if levels is None else levels, **settings)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "dim": self.dim,
            "levels": list(self.levels),
            "passes": self.passes,
            "window": self.window,
            "final_sigma": self.final_sigma,
        }

    @property
    def total_passes(self) -> int:
        return self.passes * len(self.levels)

    @property
    def codebooks(self) -> list[Tensor]:
        return [self.get_buffer(f"level{level}") for level in range(len(self.levels))]

    def round_to_bytes(self) -> None:
        """For a model that will only be searched. With few axes, neighbours would coincide."""
        for level, codebook in enumerate(self.codebooks if self.dim >= LEAST_AXES_IN_BYTES else ()):
            self.register_buffer(f"level{level}", in_bytes(codebook, self.centre))

    def windows(self, level: int) -> Tensor:
        parent_side, side = self.levels[level - 1], self.levels[level]
        step, device = side // parent_side, self.centre.device
        first = step * torch.arange(parent_side, device=device) - (self.window - step) // 2
        span = first[:, None] + torch.arange(self.window, device=device)
        # (parent row, parent column, window row, window column)
        rows, columns = span[:, None, :, None], span[None, :, None, :]
        inside = (rows >= 0) & (rows < side) & (columns >= 0) & (columns < side)
        return torch.where(inside, rows * side + columns, NO_UNIT).reshape(parent_side**2, -1)

    def forward(self, vectors: Tensor, level: int = -1) -> Tensor:
        level = range(len(self.levels))[level]
        return self.search_at(level, vectors).nearest(self.codebooks[level])[0]

    def matches(self, vectors: Tensor, rows: Tensor | None = None) -> list[Matches]:
        found: list[Matches] = []
        for level, codebook in enumerate(self.codebooks):
            above = found[-1].units if level else None
            found.append(Matches.found_by(self.search_under(above, level, vectors), codebook, rows))
        return found

    def placements(self, matches: list[Matches]) -> list[Placement]:
        """A unit's label is the nearest vector whose window holds it, else its parent's label."""
        placements: list[Placement] = []
        for level, placement in enumerate(map(Placement.of, matches)):
            if level:
                parent_side, step = (
                    self.levels[level - 1],
                    self.levels[level] // self.levels[level - 1],
                )
                parents = placements[-1].labels.view(parent_side, 1, parent_side, 1)
                inherited = parents.expand(-1, step, -1, step).flatten()
                labels = torch.where(placement.labels < 0, inherited, placement.labels)
                placement = replace(placement, labels=labels)
            placements.append(placement)
        return placements
