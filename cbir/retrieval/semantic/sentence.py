"""How true a sentence of the category language is of each photo, from 0 to 1."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce

import torch
from lark import Token, Tree
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.tables import Table
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import PLACE_SIDE, TERMS, parse, place_named
from cbir.retrieval.semantic.things import EstimatedThing, Thing
from cbir.retrieval.semantic.vectors import Treatment
from cbir.retrieval.words import has_parts

# The cover, of the photo and of a place, at which a category is as likely there as not.
HALF_PRESENT, HALF_PRESENT_IN_A_PLACE = 0.06, 0.2
HALF_TOUCHING, HALF_ABOVE = 0.25, 0.1
# Between two centres, in shares of the photo: where a relation is half true, and how soft that is.
APART, NEAR, BLUR = 0.2, 0.4, 0.08
PHOTOS_PER_CHUNK = 16_384
CONVERSES = {"below": "above", "right of": "left of"}

_EVERYWHERE = torch.ones(PLACE_SIDE, PLACE_SIDE)

Node = Tree | Token


@dataclass(frozen=True)
class Sentence:
    """An anchor, such as `sky at top and water next to sand and not road`."""

    text: str
    lost: tuple[str, ...] = ()  # categories that it may name, and goes on without

    def tree(self, collection: Collection) -> Node:
        photos = LabelledPhotos.unless_things_suffice(collection)
        categories = [*(photos.categories if photos else ()), *self.lost]
        return parse(self.text, categories, has_parts(collection))

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        if (tree := _without(self.tree(collection), self.lost)) is None:
            return torch.zeros(len(rows), device=collection.device)
        return _Truth(collection, rows, partial(Thing, collection, rows=rows)).of(tree)

    def estimate(self, collection: Collection) -> Tensor:
        if (tree := _without(self.tree(collection), self.lost)) is None:
            return torch.zeros(len(collection), device=collection.device)
        return _Truth(collection, None, partial(EstimatedThing, collection)).of(tree)


def _without(node: Node, lost: Container[str]) -> Node | None:
    """What is said of a lost category goes. What it was joined or related to stays."""
    if isinstance(node, Token):
        return None if node.type == "CATEGORY" and node in lost else node
    children = [_without(child, lost) for child in node.children]
    kept = [child for child in children if child is not None]
    if len(kept) == len(children):
        return Tree(node.data, kept)
    parts = [child for child in kept if isinstance(child, Tree) or child.type in TERMS]
    if len(parts) < 2:
        return parts[0] if parts else None
    return Tree("all" if node.data == "related" else node.data, parts)


def _saturating(amount: Tensor, half: float) -> Tensor:
    """Rises from 0, is 0.5 at `half`, and never reaches 1, so that more still ranks higher."""
    squared = amount.square()
    return squared / (squared + half**2)


def _amount(cover: Tensor, amount: str | None, half: float) -> Tensor:
    if amount in ("mostly", "much"):
        return torch.sigmoid((cover - (0.5 if amount == "mostly" else 0.3)) / 0.08)
    if amount == "some":
        return _saturating(cover, half) * torch.sigmoid((0.5 - cover) / 0.08)
    if amount == "little":
        return _saturating(cover, half / 3) * torch.sigmoid((0.15 - cover) / 0.04)
    return _saturating(cover, half)


def _either(first: Tensor, second: Tensor) -> Tensor:
    return first + second - first * second


CONNECTIVES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "all": torch.mul,
    "any": _either,
    "one": lambda first, second: first + second - 2 * first * second,
}


class _Truth:
    """Of some `rows`, or of all."""

    def __init__(
        self,
        collection: Collection,
        rows: Tensor | None,
        thing_named: Callable[[str], Thing | EstimatedThing],
    ) -> None:
        self.collection, self._thing_named = collection, cache(thing_named)
        self._rows = slice(None) if rows is None else rows

    @cached_property
    def photos(self) -> LabelledPhotos:
        return LabelledPhotos.of(self.collection)

    def of(self, node: Node, amount: str | None = None, place: str | None = None) -> Tensor:
        """An amount or a place on a bracket applies to each category in it that has none."""
        if isinstance(node, Token):
            return self._present(node, amount, place)
        kind, children = node.data, node.children
        if kind in CONNECTIVES:
            return reduce(CONNECTIVES[kind], (self.of(child, amount, place) for child in children))
        if kind == "not":
            return 1 - self.of(children[0], amount, place)
        if kind == "related":
            links = zip(children[::2], children[1::2], children[2::2], strict=False)
            truths = [self._related(str(relation), a, b) for a, relation, b in links]
            if amount or place:
                truths.append(self.of(children[0], amount, place))
            return reduce(torch.mul, truths)
        amount = str(children[0]) if kind.startswith("measured") else amount
        place = str(children[-1]) if kind.endswith("placed") else place
        return self.of(_thing(node), amount, place)

    def _cover(self, category: str, weights: Tensor) -> Tensor:
        """(N,): the category's mean membership, by (6, 6) weights."""
        photos, column = self.photos, self.photos.categories.index(category)
        weights = (weights.flatten() / weights.sum() / 255).to(photos.collection.device)
        covers = places_table(photos).scan(lambda one: _weighted(one["grids"][column], weights))
        return covers[self._rows]

    def _present(self, category: Token, amount: str | None, place: str | None) -> Tensor:
        if category.type == "THING":
            thing = self._thing_named(str(category))
            truth = thing.presence * (thing.within(place_named(place)) if place else 1)
            return truth * _amount(thing.cover, amount, HALF_PRESENT) if amount else truth
        cover = self._cover(category, place_named(place) if place else _EVERYWHERE)
        return _amount(cover, amount, HALF_PRESENT_IN_A_PLACE if place else HALF_PRESENT)

    def _related(self, relation: str, first: Node, second: Node) -> Tensor:
        """Spreads over `and` and `or`, down to pairs of categories."""
        if relation in CONVERSES:
            return self._related(CONVERSES[relation], second, first)
        for side, node in enumerate((first, second)):
            if isinstance(node, Token):
                continue
            if node.data in ("not", "related"):
                raise CbirError(
                    f"{relation!r} relates categories; put 'not' and other relations outside it"
                )
            parts = node.children if node.data in CONNECTIVES else [_thing(node)]
            pairs = ((first, part) if side else (part, second) for part in parts)
            truths = [self._related(relation, *pair) for pair in pairs]
            if node.data in CONNECTIVES:
                return reduce(CONNECTIVES[node.data], truths)
            return truths[0] * self.of(node)

        assert isinstance(first, Token)
        assert isinstance(second, Token)
        if relation == "left of" or "THING" in (first.type, second.type):
            return self.of(first) * self.of(second) * self._placed(relation, first, second)
        a, b = str(first), str(second)
        if relation == "next to":
            return _saturating(self.photos.relation(0, a, b)[self._rows], HALF_TOUCHING)
        over, under = (self.photos.relation(1, *pair)[self._rows] for pair in ((a, b), (b, a)))
        return (
            _saturating(over, HALF_ABOVE) * over.square() / (over.square() + under.square() + 1e-9)
        )

    def _placed(self, relation: str, first: Token, second: Token) -> Tensor:
        offset = self._centre(second) - self._centre(first)
        if relation == "next to":
            return torch.sigmoid((NEAR - offset.norm(dim=1)) / BLUR)
        return torch.sigmoid((offset[:, int(relation == "above")] - APART) / BLUR)

    def _centre(self, term: Token) -> Tensor:
        if term.type == "THING":
            return self._thing_named(str(term)).centre
        across = (torch.arange(PLACE_SIDE) + 0.5) / PLACE_SIDE * _EVERYWHERE
        cover = self._cover(term, _EVERYWHERE).clamp(min=1e-6)
        return torch.stack([self._cover(term, w) / cover / 2 for w in (across, across.T)], dim=1)


def places_table(photos: LabelledPhotos) -> Table:
    """Its grids are uint8 (C, 36, photos), so that one category's lie together."""

    def make(rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        grids = photos.grids(PLACE_SIDE, Treatment(), rows)
        return rows, {"grids": grids.transpose(0, 1).contiguous()}

    return photos.table("places", PLACE_SIDE**2 * len(photos.categories), make)


def _weighted(grids: Tensor, weights: Tensor) -> Tensor:
    return torch.cat([weights @ some.float() for some in grids.split(PHOTOS_PER_CHUNK, dim=1)])


def _thing(node: Tree) -> Node:
    """What an amount or a place is said of."""
    return node.children[1 if node.data.startswith("measured") else 0]
