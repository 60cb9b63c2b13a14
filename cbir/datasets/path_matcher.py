"""Matches the paths in label files with a collection's photos."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from cbir.datasets.table_file import NOT_UTF8, has_stray_bytes, tidy
from cbir.errors import CbirError


def _loosely(path: str) -> str:
    # Reading a text file turns every kind of line break into a line feed.
    return re.sub(r"\r\n?", "\n", tidy(path).casefold())


class PathMatcher:
    """Finds the photo that a cell means: as written, or else as the only one that it resembles."""

    def __init__(self, paths: Sequence[str], root: Path, label_folder: Path) -> None:
        self.exact = {path: position for position, path in enumerate(paths)}
        self.loose = defaultdict(list)
        for position, path in enumerate(paths):
            self.loose[_loosely(path)].append(position)
        self.root, self.label_folder = root, label_folder

    def _spellings(self, cell: str) -> Iterator[str]:
        yield cell
        yield cell.removeprefix("./")
        plain = posixpath.normpath(cell.strip().replace("\\", "/"))
        yield plain
        beside = self.label_folder / plain
        for path in (beside, beside.parent.resolve() / beside.name):
            if path.is_relative_to(self.root):
                yield path.relative_to(self.root).as_posix()

    def matches(self, cell: str) -> list[int]:
        if "\0" in cell:
            return []
        for spelling in self._spellings(cell):
            if spelling in self.exact:
                return [self.exact[spelling]]
        for spelling in self._spellings(cell):
            if found := self.loose.get(_loosely(spelling)):
                return found
        return []

    def position(self, cell: str, at: str) -> int:
        """The position of the one photo that a cell names; an error starts with `at`."""
        found = self.matches(cell)
        if not found and has_stray_bytes(cell):
            raise CbirError(f"{at}: {NOT_UTF8}")
        if len(found) != 1:
            cause = "could be any of several photos" if found else "names no photo"
            raise CbirError(f"{at}: {cell[:200]!r} {cause} in {self.root}")
        return found[0]
