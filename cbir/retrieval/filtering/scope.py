"""The photos that a search may show: those that pass its filter, with copies perhaps folded."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from cbir.indexing.collection import Collection
from cbir.models import Placement
from cbir.retrieval.duplicates import certain_copies
from cbir.retrieval.duplicates.files import quality
from cbir.retrieval.filtering.filter import Filter

BYTES_A_PHOTO = 26

Value = TypeVar("Value")


class Scope:
    """The rows that pass a filter; with `fold`, the best certain copy stands for the rest."""

    def __init__(self, collection: Collection, chosen: Filter, fold: bool) -> None:
        self._derived, self._key = collection.derived, ("scope", chosen, fold)
        self.passing = chosen.passes(collection)
        self.shown_as = np.arange(len(collection))  # for each row, the row that stands for it
        self._members: dict[int, list[int]] = {}
        if fold:
            self._fold(collection)
        showable = self.passing & (self.shown_as == np.arange(len(collection)))
        self.count = int(showable.sum())
        self.is_whole = self.count == len(collection)
        self.hidden = torch.from_numpy(~showable).to(collection.device)

    @classmethod
    def of(cls, collection: Collection, chosen: Filter, fold: bool = False) -> "Scope":
        size = BYTES_A_PHOTO * len(collection)
        return collection.derived.kept(
            ("scope", chosen, fold), lambda: cls(collection, chosen, fold), size
        )

    @cached_property
    def rows(self) -> Tensor:
        return (~self.hidden).nonzero()[:, 0]

    def copies(self, row: int) -> list[int]:
        """The rows that are folded with this one and pass the filter, the best first."""
        return self._members.get(int(self.shown_as[row]), [row])

    def placed(self, placement: Placement) -> Placement:
        """The placement with only this scope's photos as its members."""
        size = 8 * (self.count + 2 * len(placement.labels))
        return self.kept(id(placement), lambda: placement.without(self.hidden), size)

    def kept(self, key: Hashable, make: Callable[[], Value], size: int) -> Value:
        """Caches a value, of `size` bytes, that a method derives from this scope."""
        return self._derived.kept((self._key, key), make, size)

    def _fold(self, collection: Collection) -> None:
        sets, members = certain_copies(collection), defaultdict(list)
        for row in np.flatnonzero(np.bincount(sets)[sets] > 1).tolist():
            members[sets[row]].append(row)
        for rows in members.values():
            passing = [row for row in rows if self.passing[row]]
            passing.sort(key=partial(quality, collection), reverse=True)
            self.shown_as[rows] = (passing or rows)[0]
            if passing:
                self._members[passing[0]] = passing
