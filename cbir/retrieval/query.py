"""What a person has said they are looking for, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Protocol

from torch import Tensor

from cbir.indexing.collection import Collection


class Verdict(IntEnum):
    IRRELEVANT = -1
    SKIPPED = 0
    RELEVANT = 1


class Mark(NamedTuple):
    photo: int  # its id
    verdict: Verdict


class Example(NamedTuple):
    photo: int | Mapping[str, Sequence]  # an id, or the stages' outputs for an outside photo
    verdict: Verdict = Verdict.RELEVANT


class Anchor(Protocol):
    """A standing part of a query's score that does not come from photos."""

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        """One value a row; higher is better, and a difference of 1 is a large one."""
        ...


@dataclass(frozen=True)
class Query:
    """A photo's last mark is the one that counts. No example or marked photo is shown again."""

    examples: tuple[Example, ...] = ()
    anchors: tuple[tuple[Anchor, float], ...] = ()  # with their weights
    log: tuple[Mark, ...] = ()
