"""What a TS-SOM and an LBG codebook have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from cbir.errors import CbirError, require_count
from cbir.models.unit_search import UnitSearch, row_of


class Matches(NamedTuple):
    """What one level's search finds for N vectors, in a form that several ranks can join."""

    units: Tensor  # (N,)
    distances: Tensor  # (N,) to those units
    nearest: Tensor  # (U,) as `UnitSearch.nearest_vectors` gives them

    @classmethod
    def found_by(cls, search: UnitSearch, codebook: Tensor, rows: Tensor | None) -> "Matches":
        units = search.nearest(codebook)[0]
        return cls(units, search.distances(codebook, units), search.nearest_vectors(codebook, rows))


@dataclass(frozen=True)
class Placement:
    """Where N vectors lie among the U units of one level."""

    units: Tensor  # (N,) each vector's best-matching unit
    members: Tensor  # (N,) vectors sorted by unit, and within a unit nearest first
    labels: Tensor  # (U,) each unit's visual label: the vector nearest to it

    @classmethod
    def of(cls, matches: Matches) -> "Placement":
        # Non-negative floats order as their bits do.
        keys = matches.units << 32 | matches.distances.float().view(torch.int32)
        members = keys.argsort(stable=True)
        return cls(matches.units, members, row_of(matches.nearest))

    def without(self, hidden: Tensor) -> "Placement":
        """The (N,) `hidden` vectors still have their units, and are members of none."""
        return Placement(self.units, self.members[~hidden[self.members]], self.labels)

    @cached_property
    def hits(self) -> Tensor:
        """(U,): the number of members of each unit."""
        whole = len(self.members) == len(self.units)
        return torch.bincount(
            self.units if whole else self.units[self.members], minlength=len(self.labels)
        )

    @cached_property
    def starts(self) -> Tensor:
        """(U,): where each unit's run of `members` begins."""
        return self.hits.cumsum(0) - self.hits


class Quantiser(nn.Module, ABC):
    """Maps (N, dim) vectors of any real type to (N,) best-matching units.

    It has levels of growing size, each searched only under the best unit of the one above.
    """

    kind: ClassVar[str]
    centre: Tensor
    passes_done: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = require_count("dim", dim)
        self.register_buffer("centre", torch.zeros(dim))
        self.register_buffer("passes_done", torch.zeros((), dtype=torch.long))

    @classmethod
    @abstractmethod
    def sized_for(cls, count: int, dim: int, **settings: Any) -> "Quantiser":
        """A model whose size, unless the settings give one, suits `count` vectors."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """The constructor's arguments, as plain data."""

    @property
    @abstractmethod
    def total_passes(self) -> int: ...

    @property
    @abstractmethod
    def codebooks(self) -> list[Tensor]:
        """Each level's (units, dim), from the top down."""

    @property
    def codebook(self) -> Tensor:
        return self.codebooks[-1]

    @abstractmethod
    def windows(self, level: int) -> Tensor:
        """(parent units, K): the units of `level` that are searched under each parent."""

    def search_under(self, parents: Tensor | None, level: int, vectors: Tensor) -> UnitSearch:
        """`parents` are the vectors' units on the level above, if there is one."""
        self.check_shape(vectors)
        if parents is None:
            return UnitSearch.exhaustive(vectors, len(self.codebooks[level]), self.centre)
        return UnitSearch(vectors, parents, self.windows(level), self.centre)

    def searches(self, vectors: Tensor) -> Iterator[UnitSearch]:
        """Each level's search in turn. A level's codebook is read when the next is asked for.

        A search holds a copy of the vectors, so let go of it before asking for the next.
        """
        parents = None
        for level, codebook in enumerate(self.codebooks):
            yield (search := self.search_under(parents, level, vectors))
            if level + 1 < len(self.codebooks):
                parents = search.nearest(codebook)[0]
            del search

    def search_at(self, level: int, vectors: Tensor) -> UnitSearch:
        return next(islice(self.searches(vectors), level, None))

    @abstractmethod
    def forward(self, vectors: Tensor, level: int = -1) -> Tensor: ...

    def place(self, vectors: Tensor) -> list[Placement]:
        """One placement a level, from the top down."""
        return self.placements(self.matches(vectors))

    @abstractmethod
    def matches(self, vectors: Tensor, rows: Tensor | None = None) -> list[Matches]: ...

    @abstractmethod
    def placements(self, matches: list[Matches]) -> list[Placement]: ...

    def check_shape(self, vectors: Tensor) -> None:
        if vectors.ndim != 2 or vectors.shape[1] != self.dim:
            raise CbirError(
                f"expected vectors of shape (N, {self.dim}), not {tuple(vectors.shape)}"
            )

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value}" for name, value in self.settings.items())
