"""Certain copies: the same whole picture at another size, quality or format.

Each content is stored with the label of its set. It joins a set by matching the best few members
themselves, so frames that drift apart little by little never form a chain.
"""

from contextlib import suppress
from functools import lru_cache

import numpy as np
import xxhash

from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import PhotoFiles
from cbir.progress import progress
from cbir.retrieval.duplicates.files import File, Unavailable
from cbir.retrieval.duplicates.ledger import Ledger
from cbir.retrieval.duplicates.outlines import outlines
from cbir.retrieval.duplicates.sameness import indistinguishable, same_shape
from cbir.store.copies import SETS_STAGE

REVISION = 1
MOST_OUTLINE_DISTANCE = 3.0  # grey levels, root mean square
SETS_TRIED, WITNESSES = 4, 3
LIKE_FILE_SIZES = 0.9
_KEPT = "certain copies"


def certain_copies(collection: Collection) -> np.ndarray:
    """int64 (N,): for each row, the lowest row among its certain copies and itself."""

    def read() -> np.ndarray:
        return _lowest_rows(_labels(collection, Ledger(collection, SETS_STAGE, REVISION)))

    return collection.derived.kept(_KEPT, read)


def update_certain_copies(files: PhotoFiles) -> None:
    """Examines the contents that are new, and stores their sets if no one else is writing."""
    if files.source.kind != "files":  # then only equal contents are certain
        return
    collection = files.collection
    ledger = Ledger(collection, SETS_STAGE, REVISION)
    contents = collection.contents
    first, stored = np.ones(len(contents), bool), ledger.stored.has(contents)
    first[1:] = contents[1:] != contents[:-1]
    if not len(new := np.flatnonzero(first & ~stored)):
        return
    labels = _labels(collection, ledger)
    sets = _Sets(files, labels, np.flatnonzero(first & stored))
    crowded = sets.have_neighbours(new)
    # The best first, so that a small copy meets every picture that it might have come from.
    waiting = _best_first([File(files, row) for row in new[crowded].tolist()])
    with ledger.recording(), progress("Looking for copies", len(waiting)) as bar:
        for row in new[~crowded].tolist():
            ledger.add(int(contents[row]), labels[row, None])
        for file in waiting:
            with suppress(Unavailable):  # the next update tries again
                labels[file.row] = sets.place(file)
                ledger.add(int(contents[file.row]), labels[file.row, None])
            bar.advance()
    collection.derived.replace(_KEPT, _lowest_rows(labels[contents.searchsorted(contents)]))


class Comparer:
    """Says whether two files are certain copies, and remembers the last few that it decoded."""

    def __init__(self) -> None:
        self._picture = lru_cache(2 * WITNESSES)(File.picture)

    def same(self, first: File, second: File) -> bool:
        if first.photo.file_hash == second.photo.file_hash:
            return True
        if first.seconds_from(second) or not same_shape(first.size, second.size):
            return False
        small, large = sorted(one.photo.stamp.size for one in (first, second))
        like_files = (
            first.size == second.size
            and first.path.suffix.lower() == second.path.suffix.lower()
            and small > LIKE_FILE_SIZES * large
        )
        return indistinguishable(self._picture(first), self._picture(second), like_files)


class _Sets:
    """The stored sets, of `rows`, and those that are founded as new files are placed."""

    def __init__(self, files: PhotoFiles, labels: np.ndarray, rows: np.ndarray) -> None:
        from scipy.spatial import KDTree

        self._files, self._labels, self._comparer = files, labels, Comparer()
        self._coarse = _coarse(outlines(files.collection))
        self._members = rows[labels[rows].argsort()]
        self._stored, starts = np.unique(labels[self._members], return_index=True)
        self._bounds = np.append(starts, len(rows))
        self._tree = KDTree(self._coarse[self._members[starts]], balanced_tree=False)
        self._founded: list[int] = []
        self._founders = np.empty_like(self._coarse)
        self._witnesses: dict[int, list[File]] = {}

    def have_neighbours(self, new: np.ndarray) -> np.ndarray:
        """Whether a stored set, or another new row, has nearly the outline of each."""
        from scipy.spatial import KDTree

        points = self._coarse[new]
        stored, _ = self._tree.query(points, distance_upper_bound=MOST_OUTLINE_DISTANCE)
        others, _ = KDTree(points).query(points, [2], distance_upper_bound=MOST_OUTLINE_DISTANCE)
        return np.isfinite(np.minimum(stored, others[:, 0]))

    def place(self, file: File) -> int:
        """Puts the file in the one set that it matches, or a new one, and returns the label."""
        matching = [
            label
            for label in self._nearest(self._coarse[file.row])
            if all(self._comparer.same(file, one) for one in self._witnesses_of(label))
        ]
        if len(matching) == 1:  # with more, it is too small to show which picture it is
            label, witnesses = matching[0], self._witnesses[matching[0]]
        else:
            label, witnesses = int(self._labels[file.row]), []
            self._founders[len(self._founded)] = self._coarse[file.row]
            self._founded.append(label)
        self._witnesses[label] = _best_first([*witnesses, file])[:WITNESSES]
        return label

    def _nearest(self, point: np.ndarray) -> list[int]:
        distances, sets = self._tree.query(
            point, SETS_TRIED, distance_upper_bound=MOST_OUTLINE_DISTANCE
        )
        reached = np.isfinite(distances)
        near = list(zip(distances[reached], self._stored[sets[reached]].tolist(), strict=True))
        distances = np.linalg.norm(self._founders[: len(self._founded)] - point, axis=1)
        sets = np.flatnonzero(distances < MOST_OUTLINE_DISTANCE)
        near += [
            (distances[at], self._founded[at])
            for at in sets[distances[sets].argsort()[:SETS_TRIED]]
        ]
        return [label for _, label in sorted(near)[:SETS_TRIED]]

    def _witnesses_of(self, label: int) -> list[File]:
        if label not in self._witnesses:
            at = self._stored.searchsorted(label)
            rows = self._members[self._bounds[at] : self._bounds[at + 1]]
            members = [File(self._files, row) for row in rows.tolist()]
            self._witnesses[label] = _best_first(members)[:WITNESSES]
        return self._witnesses[label]


def _best_first(files: list[File]) -> list[File]:
    return sorted(files, key=lambda file: file.quality, reverse=True)


def _labels(collection: Collection, ledger: Ledger) -> np.ndarray:
    """Each row's set label; an unexamined content's is new, even if it once founded a set."""
    salt = xxhash.xxh3_64_intdigest(collection.fingerprint.encode(), len(ledger.contents)) >> 1
    labels = collection.contents ^ salt
    if (stored := ledger.stored.has(collection.contents)).any():
        labels[stored] = ledger.stored.joined(collection.contents[stored])[0]
    return labels


def _lowest_rows(labels: np.ndarray) -> np.ndarray:
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse].astype(np.int64)


def _coarse(outlines: np.ndarray) -> np.ndarray:
    """(N, 16) pooled outlines, few enough axes for a k-d tree; distances are RMS grey levels."""
    rows = np.add(outlines[:, ::2], outlines[:, 1::2], dtype=np.uint16).reshape(-1, 32)
    return np.add(rows[:, ::2], rows[:, 1::2], dtype=np.float32) / 16
