"""One person's search, round by round."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import TypeAlias

from torch import Tensor

from cbir.data.content import content_of
from cbir.errors import CbirError, require_count
from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.method import Method
from cbir.retrieval.query import Example, Mark, Query, Verdict
from cbir.retrieval.selection import NO_ROW


@dataclass(frozen=True)
class Hit:
    id: int
    path: str  # relative to the photo folder, with forward slashes
    score: float


PhotoName: TypeAlias = Hit | int | str | os.PathLike[str]
PhotoNames: TypeAlias = PhotoName | Iterable[PhotoName]


class Session:
    """A photo is named by a hit, an id, a path within the folder, or the path of any image file."""

    def __init__(
        self,
        root: Path,
        method: Method,
        describe: Callable[[Path], dict[str, Tensor]],
        like: PhotoNames = (),
        unlike: PhotoNames = (),
    ) -> None:
        self.root, self.method, self.collection = root, method, method.collection
        self._describe = describe
        self._undone_to: list[Query] = []
        self.query = Query(self._graded({Verdict.RELEVANT: like, Verdict.IRRELEVANT: unlike}))
        self.weights: dict[str, float] = {}  # how much each descriptor counted in the last round

    def mark(
        self, relevant: PhotoNames = (), irrelevant: PhotoNames = (), skipped: PhotoNames = ()
    ) -> None:
        """Grades photos, shown or not. A later grade replaces an earlier; an error changes none."""
        graded = self._graded(
            {Verdict.RELEVANT: relevant, Verdict.IRRELEVANT: irrelevant, Verdict.SKIPPED: skipped}
        )
        marks = tuple(Mark(photo, verdict) for photo, verdict in graded if isinstance(photo, int))
        outside = tuple(example for example in graded if not isinstance(example.photo, int))
        regraded = [example.photo for example in outside]
        kept = tuple(example for example in self.query.examples if example.photo not in regraded)
        self._undone_to.append(self.query)
        self.query = replace(self.query, examples=kept + outside, log=self.query.log + marks)

    def undo(self) -> None:
        """Takes back the last `mark`, and forgets what was shown after it."""
        if not self._undone_to:
            raise CbirError("there is no mark to undo")
        self.query = self._undone_to.pop()

    def next(self, count: int = 20) -> list[Hit]:
        """The best photos not yet shown. They count as skipped until they are marked."""
        count = min(require_count("the number of photos", count), len(self.collection))
        hits: list[Hit] = []
        gone = 0
        while len(hits) < count and (ranked := self._rank(count - len(hits) + gone)):
            passed = []
            for hit in ranked:
                if len(hits) == count:
                    break
                passed.append(Mark(hit.id, Verdict.SKIPPED))
                if os.path.isfile(self.root / hit.path):  # noqa: PTH113 (this one never raises)
                    hits.append(hit)
                else:
                    gone += 1
            self.query = replace(self.query, log=self.query.log + tuple(passed))
        return hits

    def _rank(self, count: int) -> list[Hit]:
        collection = self.collection
        ranking = self.method.rank(QueryBatch.of([self.query], collection), count)
        self.weights = dict(zip(collection.descriptors, ranking.weights[0].tolist(), strict=True))
        return [
            Hit(int(collection.ids[row]), collection.path(row), score)
            for row, score in zip(ranking.rows[0].tolist(), ranking.scores[0].tolist(), strict=True)
            if row != NO_ROW
        ]

    def _graded(self, names: dict[Verdict, PhotoNames]) -> tuple[Example, ...]:
        graded: dict[object, Example] = {}
        for verdict, group in names.items():
            for name in (
                [group] if isinstance(group, str) or not isinstance(group, Iterable) else group
            ):
                for example in self._examples(name, verdict):
                    key = example.photo if isinstance(example.photo, int) else name
                    if graded.setdefault(key, example).verdict != example.verdict:
                        shown = name.path if isinstance(name, Hit) else name
                        raise CbirError(f"{shown} is given two different grades at once")
        return tuple(graded.values())

    def _examples(self, name: PhotoName, verdict: Verdict) -> list[Example]:
        if isinstance(name, Hit | Integral | int):
            photo = name.id if isinstance(name, Hit) else int(name)
            if not 0 < photo < 1 << 63 or self.collection.rows_of_ids([photo])[0] == NO_ROW:
                raise CbirError(f"no photo in the index has the id {photo}")
            return [Example(photo, verdict)]
        row = self._row_of(Path(name))
        if row is None:
            inside = self.root / name
            return [
                self._from_file(inside if inside.exists() else Path(name).expanduser(), verdict)
            ]
        photo, file = int(self.collection.ids[row]), self.root / self.collection.path(row)
        if self._edited(file, row):
            return [Example(photo, Verdict.SKIPPED), self._from_file(file, verdict)]
        return [Example(photo, verdict)]

    def _row_of(self, path: Path) -> int | None:
        if (row := self.collection.row_of_path(path.as_posix())) is not None:
            return row
        path = path.expanduser().absolute()
        for spelling in (path, path.parent.resolve() / path.name, path.resolve()):
            if spelling.is_relative_to(self.root):
                row = self.collection.row_of_path(spelling.relative_to(self.root).as_posix())
                if row is not None:
                    return row
        return None

    def _edited(self, file: Path, row: int) -> bool:
        try:
            with file.open("rb") as opened:
                return content_of(opened) != self.collection.contents[row]
        except OSError:
            return False

    def _from_file(self, file: Path, verdict: Verdict) -> Example:
        return Example({name: row.tolist() for name, row in self._describe(file).items()}, verdict)
