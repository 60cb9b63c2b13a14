"""Reads `path,class` files as people and spreadsheets save them."""

import csv
import io
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from cbir.data.classes import Classes
from cbir.errors import CbirError
from cbir.progress import counted, say

DELIMITERS = ",;\t|"
COLUMNS = ["path", "class"]
LINES_SEARCHED_FOR_THE_HEADER = 20
MAX_BYTES = 1 << 29
SAVE_AS_UTF8 = 'save the file as "CSV UTF-8"'


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b")


def _not_utf8(text: str) -> bool:
    return any("\udc80" <= char <= "\udcff" for char in text)


def _text_of(file: Path) -> str:
    try:
        if file.stat().st_size > MAX_BYTES:
            raise CbirError(f"{file} is larger than the limit of {MAX_BYTES >> 20} MiB")
        # File names need not be UTF-8, and then neither are the paths that spell them.
        return file.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise CbirError(f"cannot read the label file {file}: {error.strerror}") from None


def _header(file: Path, text: str) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its column names."""
    for number, line in enumerate(islice(io.StringIO(text), LINES_SEARCHED_FOR_THE_HEADER), 1):
        for delimiter in DELIMITERS:
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            names = [_tidy(cell).lower() for cell in cells]
            if all(column in names for column in COLUMNS):
                if any(names.count(column) > 1 for column in COLUMNS):
                    raise CbirError(
                        f"{file}, line {number}: path and class must each be one column"
                    )
                return number, delimiter, names
    if "\0" in text:
        raise CbirError(f"{file}, line 1: this is not UTF-8 text; {SAVE_AS_UTF8}")
    raise CbirError(f"{file}, line 1: there is no header with the columns path and class")


def _rows(file: Path) -> Iterator[tuple[int, str, str]]:
    text = _text_of(file)
    header_line, delimiter, names = _header(file, text)
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise CbirError(
                    f"{file}, line {line}: there are more cells than columns; put quotes round "
                    f"text that holds {delimiter!r}, and give each class its own row"
                )
            row = dict(zip(names, cells, strict=False))
            path, name = row.get("path", ""), _tidy(row.get("class", ""))
            if "\n" in name:
                raise CbirError(f"{file}, line {line}: the class runs on; is a quote left open?")
            if (path.strip() or name) and [_tidy(path).lower(), name.lower()] != COLUMNS:
                yield line, path, name
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise CbirError(f"{file}, line {line}: {error}; is a quote left open?") from None


class _PathMatcher:
    """Finds the photo that a cell means: as written, or else as the only one that it resembles."""

    def __init__(self, paths: Sequence[str], root: Path, label_folder: Path) -> None:
        self.exact = {path: position for position, path in enumerate(paths)}
        self.loose = defaultdict(list)
        for position, path in enumerate(paths):
            self.loose[_tidy(path).casefold()].append(position)
        self.root, self.label_folder = root, label_folder

    def _spellings(self, cell: str) -> Iterator[str]:
        yield cell
        tidy = posixpath.normpath(cell.strip().replace("\\", "/"))
        yield tidy
        beside = self.label_folder / tidy
        for path in (beside, beside.parent.resolve() / beside.name):
            if path.is_relative_to(self.root):
                yield path.relative_to(self.root).as_posix()

    def matches(self, cell: str) -> list[int]:
        for spelling in self._spellings(cell):
            if spelling in self.exact:
                return [self.exact[spelling]]
        for spelling in self._spellings(cell):
            if found := self.loose.get(_tidy(spelling).casefold()):
                return found
        return []


def read_label_file(
    file: Path, root: Path, paths: Sequence[str], skipped: Collection[str] = ()
) -> Classes:
    """Paths are relative to `root` or to the file, or absolute. Rows for `skipped` are dropped."""
    matcher = _PathMatcher([*paths, *skipped], root, file.resolve().parent)
    classes: dict[str, set[int]] = defaultdict(set)
    spellings: dict[str, tuple[str, int]] = {}
    dropped = 0
    for line, cell, name in _rows(file):
        at = f"{file}, line {line}"
        found = [] if "\0" in cell else matcher.matches(cell)
        if _not_utf8(name) or (not found and _not_utf8(cell)):
            raise CbirError(f"{at}: this is not UTF-8 text; {SAVE_AS_UTF8}")
        if len(found) != 1:
            cause = "could be any of several photos" if found else "names no photo"
            raise CbirError(f"{at}: {cell[:200]!r} {cause} in {root}")
        first, first_line = spellings.setdefault(" ".join(name.casefold().split()), (name, line))
        if first != name:
            raise CbirError(f"{at}: the class {name!r} is spelt {first!r} on line {first_line}")
        if found[0] >= len(paths):
            dropped += 1
        elif name:
            classes[name].add(found[0])
    if dropped:
        say(f"Leaving out {counted(dropped, 'label')} of photos that were skipped")
    if not classes:
        raise CbirError(f"{file} gives no photo a class")
    return {name: sorted(members) for name, members in classes.items()}
