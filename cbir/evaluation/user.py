"""A simulated person who works through a real session."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from cbir.datasets.classes import Members
from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import Box, Hit, PhotoFiles
from cbir.retrieval import Adaptive, Method, PicSOM, Session
from cbir.retrieval.context import SearchContext
from cbir.sources.source import Source


def context_of(collection: Collection, source: Source) -> SearchContext:
    """A search context for any collection, with the default method and `picsom`."""

    @cache
    def method(name: str) -> Method:
        return PicSOM(collection) if name == "picsom" else Adaptive(collection)

    def no_pictures(_: Image.Image) -> dict:
        raise CbirError("a simulated user can give a box only to an index with parts")

    return SearchContext(PhotoFiles(collection, source), method, no_pictures)


@dataclass(frozen=True)
class Sought:
    """A class, by the photos' ids, which hold in any part of the collection."""

    name: str
    wanted: frozenset[int]
    junk: frozenset[int]
    boxes: dict[int, tuple[float, float, float, float]]

    @classmethod
    def of(cls, name: str, members: Sequence[int], collection: Collection) -> "Sought":
        members, ids = Members.of(members), collection.ids
        boxes = {int(ids[row]): box for row, box in members.boxes.items()}
        return cls(
            name, frozenset(ids[members].tolist()), frozenset(ids[members.junk].tolist()), boxes
        )

    def within(self, photos: Iterable[int]) -> "Sought":
        wanted = self.wanted.intersection(photos)
        boxes = {photo: box for photo, box in self.boxes.items() if photo in wanted}
        return Sought(self.name, wanted, self.junk, boxes)


class User:
    """A simulated user, who skips junk and misjudges others with the chance `mistake_rate`."""

    def __init__(self, session: Session, sought: Sought, mistake_rate: float, seed: int) -> None:
        self.session, self.sought, self.mistake_rate = session, sought, mistake_rate
        self.seed, self.round_ends = seed, [0]  # the photos seen after each round
        self.random = np.random.default_rng(seed)
        self.given: set[int] = set()  # the example
        self.seen: dict[int, bool] = {}  # in order and without junk: whether each was liked

    def start(self, how: str) -> None:
        """Starts the search from "words", a "photo" or, if the labels have any, a "box"."""
        if how == "words":
            return self.session.seek(text=self.sought.name.replace("_", " "))
        boxes = self.sought.boxes if how == "box" else {}
        photo = int(self.random.choice(sorted(boxes or self.sought.wanted)))
        self.given = {photo}
        return self.session.add_examples(Box(photo, *boxes[photo]) if boxes else photo)

    @property
    def met(self) -> set[int]:
        """The wanted photos that have been shown, whatever they were marked."""
        return set(self.sought.wanted & (self.given | self.seen.keys()))

    @property
    def left(self) -> int:
        return len(self.sought.wanted) - len(self.met)

    def judge(self, hits: Sequence[Hit]) -> tuple[list[int], list[int], list[int]]:
        """The ids of the hits that the user likes, of those not liked, and of the junk."""
        junk = [hit.id for hit in hits if hit.id in self.sought.junk]
        liked = {
            hit.id: (hit.id in self.sought.wanted) != (self.random.random() < self.mistake_rate)
            for hit in hits
            if hit.id not in junk
        }
        self.seen |= liked
        self.round_ends = [*self.round_ends, len(self.seen)]
        return [p for p in liked if liked[p]], [p for p in liked if not liked[p]], junk

    def round(self, count: int) -> bool:
        """Marks one round of `count` photos, and returns whether there was any to show."""
        hits = self.session.next(count)
        self.session.mark(*self.judge(hits))
        return bool(hits)

    def take(self, sheet: Sequence[Hit]) -> int:
        """Accepts a sheet, and returns how many photos had to be clicked."""
        liked, wrong, junk = self.judge(sheet)
        self.session.accept(liked + wrong, wrong)
        self.session.mark(skipped=junk)
        return len(wrong) + len(junk)
