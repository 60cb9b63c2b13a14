"""All that a person has done in one search, as plain data that can be stored as JSON."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from cbir.errors import CbirError
from cbir.retrieval.photo_keys import PhotoKey
from cbir.retrieval.query import Verdict


@dataclass(frozen=True)
class Round:
    shown: tuple[PhotoKey, ...] = ()
    marks: Mapping[PhotoKey, Verdict] = field(default_factory=dict)  # on any photo, shown or not
    rest: Verdict | None = None  # of those shown and not marked; None while the round is open
    weights: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class SavedTarget:
    """A sketch's target. If `regions` of its photo are picked, the others are "don't care"."""

    photo: PhotoKey | None = None
    regions: tuple[int, ...] = ()
    canvas: tuple[str, ...] = ()
    weight: float = 1


@dataclass(frozen=True)
class SavedSearch:
    """The last round is the open one."""

    method: str
    examples: tuple[PhotoKey, ...] = ()
    pictures: tuple[str, ...] = ()  # the names of examples from outside the collection
    where: str = ""
    text: str = ""
    targets: tuple[SavedTarget, ...] = ()
    metric: str = "cosine"
    rounds: tuple[Round, ...] = (Round(),)

    def grades(self) -> dict[PhotoKey, Verdict]:
        """Each photo's last grade, in the order in which those were given."""
        grades: dict[PhotoKey, Verdict] = {}
        for one in self.rounds:
            unmarked = {} if one.rest is None else dict.fromkeys(one.shown, one.rest)
            for photo, verdict in {**unmarked, **one.marks}.items():
                grades.pop(photo, None)
                grades[photo] = verdict
        return grades

    def found(self) -> list[PhotoKey]:
        grades = dict.fromkeys(self.examples, Verdict.RELEVANT) | self.grades()
        return [photo for photo, verdict in grades.items() if verdict == Verdict.RELEVANT]

    def with_open_round(self, **changes: Any) -> "SavedSearch":
        return replace(self, rounds=(*self.rounds[:-1], replace(self.rounds[-1], **changes)))

    def marked(self, marks: Mapping[PhotoKey, Verdict | None]) -> "SavedSearch":
        """None takes a mark back. A photo that was found before this round is then skipped."""
        earlier = self.with_open_round(marks={}).found()
        kept = {
            photo: Verdict.SKIPPED if verdict is None else verdict
            for photo, verdict in {**self.rounds[-1].marks, **marks}.items()
            if verdict is not None or photo in earlier
        }
        return self.with_open_round(marks=kept)

    def advanced(self, rest: Verdict) -> "SavedSearch":
        closed = self.with_open_round(rest=rest)
        return replace(closed, rounds=(*closed.rounds, Round()))

    def undone(self) -> "SavedSearch":
        """Opens the round before again, with its marks."""
        if len(self.rounds) == 1:
            raise CbirError("this is the first round, so there is nothing to undo")
        return replace(self, rounds=self.rounds[:-1]).with_open_round(rest=None)

    def photos(self) -> Iterator[PhotoKey]:
        yield from self.examples
        yield from (target.photo for target in self.targets if target.photo)
        for one in self.rounds:
            yield from (*one.shown, *one.marks)

    def renamed(self, name: Callable[[Any], Any]) -> "SavedSearch":
        """With every photo called by another name."""
        targets = (
            replace(target, photo=None if target.photo is None else name(target.photo))
            for target in self.targets
        )
        rounds = (
            replace(
                one,
                shown=tuple(dict.fromkeys(map(name, one.shown))),
                marks={name(photo): verdict for photo, verdict in one.marks.items()},
            )
            for one in self.rounds
        )
        examples = tuple(dict.fromkeys(map(name, self.examples)))
        return replace(self, examples=examples, targets=tuple(targets), rounds=tuple(rounds))

    def document(self) -> dict[str, Any]:
        """Photos are listed once, and named elsewhere by their positions in that list."""
        positions = {photo: at for at, photo in enumerate(dict.fromkeys(self.photos()))}
        numbered = self.renamed(positions.get)
        return vars(numbered) | {
            "photos": list(positions),
            "targets": [asdict(target) for target in numbered.targets],
            "rounds": [vars(one) | {"marks": list(one.marks.items())} for one in numbered.rounds],
        }

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "SavedSearch":
        given = dict(document)
        photos = [PhotoKey(*photo) for photo in given.pop("photos")]
        given["pictures"] = tuple(given["pictures"])
        given["targets"] = [
            SavedTarget(one["photo"], tuple(one["regions"]), tuple(one["canvas"]), one["weight"])
            for one in given["targets"]
        ]
        given["rounds"] = [
            Round(
                one["shown"],
                {photo: Verdict(verdict) for photo, verdict in one["marks"]},
                None if one["rest"] is None else Verdict(one["rest"]),
                one["weights"],
            )
            for one in given["rounds"]
        ]
        return cls(**given).renamed(photos.__getitem__)
