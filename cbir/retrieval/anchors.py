"""The parts of a search's score that do not come from photos: its sentence, words and sketch."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Protocol

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.photos.spots import Spot
from cbir.regions.classifier import THRESHOLD
from cbir.regions.layout import UNPAINTED, Layout
from cbir.retrieval.search import Search, Verdict
from cbir.retrieval.selection import highest
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import terms_in
from cbir.retrieval.semantic.lookalikes import Lookalikes, Outputs, appearances
from cbir.retrieval.semantic.sentence import Sentence
from cbir.retrieval.semantic.sketch import DONT_CARE, Composition, Target
from cbir.retrieval.semantic.things import PaintedThings
from cbir.retrieval.semantic.words import category_named, plain_words, spelt, words_for
from cbir.retrieval.words import Words, estimates_words, has_parts, require_words

Describe = Callable[[str], Mapping[str, Tensor]]  # the stages' outputs for a picture's name

MAX_BRUSHES = 200
LIKELIEST, SEEN_FOR_MORE = 1024, 256  # photos; as many more are matched whenever so many are seen
PARTS = {"where": "sentence", "text": "words", "targets": "sketch"}


class Anchor(Protocol):
    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        """One value a row; higher is better, and a difference of 1 is a large one."""
        ...

    def estimate(self, collection: Collection) -> Tensor:
        """(N,): `score` of every row, or for words a quick estimate of it."""
        ...


class Anchors:
    """A search goes on without whatever the index has lost since, and `notes` say so."""

    def __init__(self, search: Search, collection: Collection, describe: Describe) -> None:
        self._search, self._collection, self._describe = search, collection, describe
        self.usable: dict[str, list[Anchor]] = {}  # by the search's field
        self.errors: dict[str, CbirError] = {}
        self.categories: set[str] = set()  # all that it names, whether or not the index has them
        self.phrases: list[str] = []  # the words for what it seeks, as against what it avoids
        self.notes: list[str] = []
        self._has_words = False
        builders = {"where": self._sentence, "text": self._words, "targets": self._sketch}
        for part, build in builders.items():
            try:
                if getattr(search, part) and (anchors := build()):
                    self.usable[part] = anchors
            except CbirError as error:
                self.errors[part] = error
                self._note(f"its {PARTS[part]}: {error}")

    def scores(self) -> Tensor:
        """(N,), which must not be changed: each round, and its estimate, would compute the same."""
        search, collection = self._search, self._collection
        likeliest, among = len(collection), None
        if self._has_words and estimates_words(collection):
            steps = 1 + len(search.grades(Verdict.SKIPPED)) // SEEN_FOR_MORE
            likeliest, among = steps * LIKELIEST, (search.filter, search.fold)
        labelled = self.usable.keys() - {"text"} and self._photos
        taught = [category.key for category in labelled.taught] if labelled else []
        key = repr(
            (search.where, search.text, search.targets, search.metric, search.taught, taught)
        )
        compute = partial(self._scores, likeliest)
        return collection.derived.kept(
            ("anchors", key, likeliest, among), compute, 4 * len(collection)
        )

    def _scores(self, count: int) -> Tensor:
        """Words are matched with only the `count` likeliest photos. The others keep an estimate,
        which never passes the better half of those."""
        collection, anchors = self._collection, [*chain(*self.usable.values())]

        def exact(rows: Tensor) -> Tensor:
            parts = (anchor.score(collection, rows) for anchor in anchors)
            return sum(parts, torch.zeros_like(rows, dtype=torch.float32))

        if count >= len(collection):
            return exact(collection.every_row())
        scores = sum(anchor.estimate(collection) for anchor in anchors)
        assert isinstance(scores, Tensor)
        scope = self._search.scope(collection)
        count = max(1, min(count, scope.count))
        likeliest = highest(scores.masked_fill(scope.hidden, -torch.inf), count)
        matched = exact(likeliest)
        scores -= (scores[likeliest].min() - matched.median()).clamp(min=0)
        return scores.index_copy_(0, likeliest, matched)

    def _note(self, lack: str) -> None:
        if (note := f"this search goes on without {lack}") not in self.notes:
            self.notes.append(note)

    def _without(self, category: str) -> None:
        self._note(f"the category {spelt(category)}, which the index no longer has")

    @cached_property
    def _photos(self) -> LabelledPhotos | None:
        return LabelledPhotos.unless_things_suffice(self._collection)

    @cached_property
    def _known(self) -> list[str]:
        return self._photos.categories if self._photos else []

    @cached_property
    def _lost(self) -> tuple[str, ...]:
        return tuple(name for name in self._search.taught if name not in self._known)

    def _words(self) -> list[Anchor]:
        words = Words(self._search.text)
        require_words(self._collection)
        self.phrases.append(words.text)
        self._has_words = True
        return [words]

    def _sentence(self) -> list[Anchor]:
        sentence = Sentence(self._search.where, self._lost)
        tree = sentence.tree(self._collection)
        named = {str(term) for term in terms_in(tree) if term.type == "CATEGORY"}
        self.categories |= named
        self._has_words |= any(term.type == "THING" for term in terms_in(tree))
        self.phrases += [str(one) for one in terms_in(tree, denied=False) if one.type == "THING"]
        for category in sorted(named.intersection(self._lost)):
            self._without(category)
        return [sentence]

    def _sketch(self) -> list[Anchor]:
        things: list[tuple[str, Tensor, float]] = []
        targets = [self._with_known_brushes(target, things) for target in self._search.targets]
        self.phrases += [text for text, _, weight in things if weight > 0]
        self._has_words |= bool(things)
        anchors: list[Anchor] = [PaintedThings(things)] if things else []
        if photos := self._photos:
            sketch = Composition.of(
                photos, targets, self._search.metric, partial(self._layout, photos, anchors)
            )
            anchors += [sketch] if any(weight for _, _, weight in sketch.targets) else []
        return anchors

    def _with_known_brushes(
        self, target: Target, things: list[tuple[str, Tensor, float]]
    ) -> Target:
        """Paint that is no category is "don't care". Where it is a thing, it joins `things`."""
        with_things = has_parts(self._collection)
        meanings = words_for([*self._known, *self._lost], everyday=not with_things)
        named = {word: meanings.get(plain_words(word)) for word in sorted(target.words())}
        others = [word for word, category in named.items() if category not in self._known]
        self.categories.update(filter(None, named.values()))
        if not (others and target.canvas):
            return target
        for word in others:
            if with_things and not named[word]:
                cells = torch.tensor([[cell == word for cell in row] for row in target.canvas])
                things.append(
                    (
                        Words(spelt(word).casefold().replace("-", " ")).text,
                        cells,
                        target.weight / len(others),
                    )
                )
            else:
                self._without(named[word] or word)
        canvas = [[DONT_CARE if word in others else word for word in row] for row in target.canvas]
        return replace(target, canvas=canvas)

    def _layout(self, photos: LabelledPhotos, more: list[Anchor], target: Target) -> Layout | None:
        """Picked regions that have no category join `more`, to be sought by their look."""
        if isinstance(target.photo, str):
            described = self._describe(target.photo)
            cells, memberships = photos.layout_from(described)
            outputs: Outputs = {stage: [one] for stage, one in described.items()}.__getitem__
            regions: list[int | None] = [one for one in target.picked if isinstance(one, int)]
        elif (
            isinstance(target.photo, int)
            and (row := self._collection.row_of_id(target.photo)) is not None
        ):
            cells, memberships = photos.layout(row)
            outputs = partial(self._collection.entries, rows=[row])
            spots = (one for one in target.picked if isinstance(one, Spot))
            regions = [self._collection.region_at(row, spot) for spot in spots]
        else:
            if target.photo:
                self._note("a photo of its sketch, which is missing")
            return None
        if target.picked:
            picked = cells.new_tensor(
                [n for n in regions if n is not None and n < len(memberships)]
            )
            is_named = memberships[picked].amax(dim=1) >= THRESHOLD
            cells = cells.where(torch.isin(cells, picked[is_named]), UNPAINTED)
            if not is_named.all():
                looks = appearances(self._collection, outputs)[picked[~is_named].cpu()]
                more.append(Lookalikes(looks, target.weight))
        return Layout(cells, memberships)


def checked(old: Search, new: Search, collection: Collection, describe: Describe) -> Search:
    """`new`, with the taught categories that it may mean. What it adds to `old` must be usable."""
    if (new.where and new.where != old.where) or (new.targets and new.targets != old.targets):
        photos = LabelledPhotos.unless_things_suffice(collection)
        kept, painted = ({word for one in s.targets for word in one.words()} for s in (old, new))
        if len(painted) > MAX_BRUSHES:
            raise CbirError(f"a sketch is painted with at most {MAX_BRUSHES} different words")
        if photos and not has_parts(collection):
            for word in sorted(painted - kept):
                category_named(word, photos.categories)
        lost = [name for name in old.taught if new.where == old.where or name in painted & kept]
        taught = [category.name for category in photos.taught] if photos else []
        new = replace(new, taught=tuple(sorted({*lost, *taught})))
    for part, error in Anchors(new, collection, describe).errors.items():
        if getattr(new, part) != getattr(old, part):
            raise error
    return new
