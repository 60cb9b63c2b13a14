"""Groups of copies, each with its most complete member first."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cbir.errors import CbirError
from cbir.indexing.photo_files import PhotoFiles
from cbir.photos.formats import has_raw_suffix
from cbir.retrieval.duplicates.candidates import candidates, near_vectors
from cbir.retrieval.duplicates.certain import Comparer, certain_copies, update_certain_copies
from cbir.retrieval.duplicates.files import File, Unavailable
from cbir.retrieval.duplicates.links import Link, components, links_among, verified

SECONDS_IN_A_MOMENT = 60
# Copies that differ by less than this are equally complete, or equally large.
LIKE_SHARES, LIKE_SIZES = 0.96, 0.9

Kind = Literal["best", "certain", "edited", "burst"]


@dataclass(frozen=True)
class Member:
    row: int
    kind: Kind  # its relation to the best


@dataclass(frozen=True)
class Group:
    members: tuple[Member, ...]


def groups(files: PhotoFiles, bursts: bool = False) -> list[Group]:
    """The copies of each picture that has any, by the path of the best.

    With `bursts`, the shots of one moment are one group.
    """
    sets = _Sets(files)
    if files.source.kind == "vectors":
        links = [Link(*pair, True) for pair in near_vectors(files.collection, sets.best_rows())]
    else:
        links = [*links_among(files.collection, sets.best_rows()), *_raw_pairs(files)]
    links = [
        dated._replace(first=int(sets.best[link.first]), second=int(sets.best[link.second]))
        for link in links
        if (dated := _dated(link, files, files, bursts))
    ]
    ranking = _Ranking(links)
    found = [
        Group(tuple(ranking.members({row: sets.files(row) for row in rows})))
        for rows in components(links, sets.with_copies).subsets()
    ]
    found = [group for group in found if len(group.members) > 1]
    return sorted(found, key=lambda group: files.collection.path(group.members[0].row))


def shared(
    first: PhotoFiles, second: PhotoFiles, bursts: bool = False
) -> list[tuple[Group, Group]]:
    """The pictures that two indexes both have, each as its copies in the first and in the second.

    The best is the most complete copy in the first, and the kinds in both are relations to that.
    """
    if "vectors" in (first.source.kind, second.source.kind):
        raise CbirError("two sets of vectors are compared by putting both in one index")
    ours, theirs = first.collection, second.collection
    common = [name for name in ours.descriptors if ours.stages[name] == theirs.stages.get(name)]
    if not common:
        raise CbirError(
            "the two indexes have no descriptor in common; index both with the same descriptors"
        )
    here, there, offset = _Sets(first), _Sets(second), len(ours)
    # Both ways, since a picture may have more copies on one side than it can have candidates.
    pairs = {
        *_likely_pairs(here, there, common),
        *((row, one) for one, row in _likely_pairs(there, here, common)),
    }
    work = defaultdict(list)
    for row, one in sorted(pairs):
        work[row].append(one)
    links = [link for _, found in verified(ours, theirs, list(work.items())) for link in found]
    _, rows, others = np.intersect1d(ours.contents, theirs.contents, return_indices=True)
    links += [
        Link(int(here.best[a]), int(there.best[b]), True) for a, b in zip(rows, others, strict=True)
    ]
    links = [
        dated._replace(second=link.second + offset)
        for link in links
        if (dated := _dated(link, first, second, bursts))
    ]
    ranking, comparer, found = _Ranking(links), Comparer(), []
    for nodes in components(links).subsets():
        members = list(ranking.members({row: here.files(row) for row in nodes if row < offset}))
        best, across = File(first, members[0].row), []
        for node in sorted(node for node in nodes if node >= offset):
            copies, kind = there.files(node - offset), ranking.kind(node, best.row)
            with suppress(Unavailable):
                kind = "certain" if kind == "edited" and comparer.same(best, copies[0]) else kind
            across += [Member(copy.row, kind) for copy in copies]
        found.append((Group(tuple(members)), Group(tuple(sorted(across, key=_closeness)))))
    return sorted(found, key=lambda pair: ours.path(pair[0].members[0].row))


class _Sets:
    """The sets of certain copies. The best of each stands for it."""

    def __init__(self, files: PhotoFiles) -> None:
        update_certain_copies(files)
        self.source, lowest = files, certain_copies(files.collection)
        by_lowest = defaultdict(list)
        for row in np.flatnonzero(np.bincount(lowest)[lowest] > 1).tolist():
            by_lowest[lowest[row]].append(File(files, row))
        self.best = np.arange(len(lowest))
        self.with_copies: dict[int, list[File]] = {}
        for copies in by_lowest.values():
            copies.sort(key=lambda file: file.quality, reverse=True)
            self.with_copies[copies[0].row] = copies
            self.best[[copy.row for copy in copies]] = copies[0].row

    def best_rows(self) -> np.ndarray:
        return np.unique(self.best)

    def files(self, best: int) -> list[File]:
        return self.with_copies.get(best) or [File(self.source, best)]


class _Ranking:
    """Orders linked sets by how much of the picture they show, and then by size."""

    def __init__(self, links: list[Link]) -> None:
        copies = [link for link in links if link.is_copy]
        self._pictures = components(copies)
        self._shown: dict[int, float] = defaultdict(lambda: 1)
        self._picture: dict[int, float] = defaultdict(lambda: 1)
        for link in copies:
            for row, shown, picture in zip(link[:2], link.shown, link.picture, strict=True):
                self._shown[row] = min(self._shown[row], shown)
                self._picture[row] = min(self._picture[row], picture)

    def kind(self, row: int, best: int) -> Kind:
        if row == best:
            return "certain"
        known = row in self._pictures and best in self._pictures
        return "edited" if known and self._pictures.connected(row, best) else "burst"

    def members(self, sets: dict[int, list[File]]) -> Iterator[Member]:
        best = self._best([copies[0] for copies in sets.values()])
        yield Member(best, "best")
        order = sorted(sets, key=lambda row: (self._shown[row], sets[row][0].quality), reverse=True)
        others = (Member(copy.row, self.kind(row, best)) for row in order for copy in sets[row])
        yield from sorted((one for one in others if one.row != best), key=_closeness)

    def _best(self, files: list[File]) -> int:
        for measure, alike in (
            (lambda file: self._shown[file.row], LIKE_SHARES),
            (lambda file: self._picture[file.row] * file.pixels, LIKE_SIZES),
            (lambda file: self._picture[file.row], LIKE_SHARES),
        ):
            most = max(map(measure, files))
            files = [file for file in files if measure(file) >= alike * most]
        return max(files, key=_originality).row


def _originality(file: File) -> tuple[bool, bool, int, int]:
    """A sort key for the likeliest original: an edit is later, and often names no camera."""
    stamp = file.photo.stamp
    return file.is_raw, bool(file.details.camera), -stamp.modified, stamp.size


def _closeness(member: Member) -> int:
    return ("certain", "edited", "burst").index(member.kind)


def _likely_pairs(here: _Sets, there: _Sets, descriptors: list[str]) -> Iterator[tuple[int, int]]:
    rows, among = here.best_rows(), there.best_rows()
    likely = candidates(here.source.collection, rows, there.source.collection, among, descriptors)
    for row, others in zip(rows.tolist(), likely, strict=True):
        yield from ((row, one) for one in others)


def _dated(link: Link, first: PhotoFiles, second: PhotoFiles, bursts: bool) -> Link | None:
    """The link as the dates taken leave it, if it is wanted."""
    one, other = File(first, link.first), File(second, link.second)
    seconds = one.seconds_from(other) or 0
    # Only a camera's date tells shots apart. One in a file's name may be that of the edit.
    if link.is_copy and not (seconds and one.details.camera and other.details.camera):
        return link
    return link._replace(is_copy=False) if bursts and seconds <= SECONDS_IN_A_MOMENT else None


def _raw_pairs(files: PhotoFiles) -> Iterator[Link]:
    """Links each RAW file with the others of its name and date, however they were developed."""
    paths = files.collection.paths()
    raws = defaultdict(list)
    for row, path in enumerate(paths):
        if has_raw_suffix(path):
            raws[_stem(path)].append(File(files, row))
    for row, path in enumerate(paths if raws else ()):
        for raw in raws.get(_stem(path), ()):
            if raw.row != row and raw.details.camera and raw.seconds_from(File(files, row)) == 0:
                yield Link(raw.row, row, True)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].casefold()
