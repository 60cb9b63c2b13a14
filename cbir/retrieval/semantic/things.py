"""Any word or phrase as a thing that lies somewhere in a photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.indexing.collection import Collection
from cbir.regions.parts import PART_MAP, PARTS, memberships, patch_centres
from cbir.retrieval.phrases import ByRow, Phrase
from cbir.retrieval.words import phrase_of

HALF_PRESENT, SOFTNESS = 10.0, 1.5  # in logits
BEST_PARTS, WHOLE_SHARE = 2, 0.15
LOCATING = 2.0  # logits by which a part must trail the best to count e times less
USUAL_COVER = 0.2
ELSEWHERE = 0.01  # how true a place is of a thing that lies outside it


class Thing:
    """In some photos."""

    def __init__(self, collection: Collection, text: str, rows: Tensor) -> None:
        self.collection, self._phrase, self._rows = collection, phrase_of(collection, text), rows
        self._parts = self._phrase.parts[rows]

    @cached_property
    def presence(self) -> Tensor:
        """(N,) in 0..1."""
        return _presence(_logits(self._phrase, self._rows))

    @cached_property
    def centre(self) -> Tensor:
        """(N, 2): x and y, in shares of the photo."""
        shapes = _part_shapes(self.collection)[self._rows]
        scores = self._parts / LOCATING + shapes[..., 0].log()
        return (scores.softmax(dim=1)[..., None] * shapes[..., 1:]).sum(dim=1)

    @cached_property
    def cover(self) -> Tensor:
        """(N,): its share of the photo, if it is there."""
        behind = self._parts.amax(dim=1, keepdim=True) - self._parts
        return (torch.sigmoid(3 - behind) * _part_shapes(self.collection)[self._rows][..., 0]).sum(
            dim=1
        )

    def within(self, place: Tensor) -> Tensor:
        """(N,): how much its centre belongs to a place, given as a grid of weights."""
        grid, points = place.to(self.collection.device)[None, None], 2 * self.centre[None, None] - 1
        inside = F.grid_sample(grid, points, padding_mode="border", align_corners=False)
        return ELSEWHERE + (1 - ELSEWHERE) * inside.flatten()


class EstimatedThing:
    """In every photo, from the whole photo alone, which does not say where the thing is."""

    def __init__(self, collection: Collection, text: str) -> None:
        phrase = phrase_of(collection, text)
        self.presence = _presence(phrase.estimated(partial(_logits, phrase)))
        self.centre = self.presence.new_full((1, 2), 0.5)
        self.cover = self.presence.new_full((1,), USUAL_COVER)

    def within(self, place: Tensor) -> float:
        return 0.5


def _logits(phrase: Phrase, rows: Tensor) -> Tensor:
    best = phrase.parts[rows].topk(BEST_PARTS).values.mean(dim=1)
    return best.lerp(phrase.whole[rows], WHOLE_SHARE)


def _presence(logits: Tensor) -> Tensor:
    return torch.sigmoid((logits - HALF_PRESENT) / SOFTNESS)


@dataclass(frozen=True, eq=False)
class PaintedThings:
    """An anchor: for each brush, its words, the (H, W) cells that it covers, and its weight."""

    brushes: Sequence[tuple[str, Tensor, float]]

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        return self._total(partial(Thing, collection, rows=rows))

    def estimate(self, collection: Collection) -> Tensor:
        return self._total(partial(EstimatedThing, collection))

    def _total(self, thing_named: Callable[[str], Thing | EstimatedThing]) -> Tensor:
        scores = []
        for text, cells, weight in self.brushes:
            coarse = F.adaptive_avg_pool2d(cells[None, None].float(), 12)
            place = F.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)[0, 0]
            thing = thing_named(text)
            scores.append(weight * thing.presence * thing.within(place / place.max()))
        return reduce(torch.add, scores)


def _part_shapes(collection: Collection) -> ByRow:
    """(PARTS, 3): each part's share of the photo, and its centre's x and y."""

    def shapes(maps: Tensor) -> Tensor:
        members = memberships(maps)
        centres = F.normalize(members, p=1, dim=2) @ patch_centres(maps.shape[1], maps.device)
        return torch.cat([members.mean(dim=2, keepdim=True), centres], dim=2)

    def make() -> ByRow:
        return ByRow(collection.weakly(), PART_MAP, (PARTS, 3), shapes)

    return collection.derived.kept("part shapes", make, 12 * PARTS * len(collection))
