"""Classes from a `path,class` file, which may also grade photos, name queries and give boxes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cbir.datasets.classes import Members
from cbir.datasets.path_matcher import PathMatcher
from cbir.datasets.table_file import NOT_UTF8, column_names, has_stray_bytes, read_rows, tidy
from cbir.errors import CbirError
from cbir.photos.boxes import Corners, area, typed_corners
from cbir.progress import counted, say

JUNK = -1
GAINS = {
    **dict.fromkeys(("", "relevant", "ok", "easy", "hard", "positive", "query"), 1),
    "good": 2,
    **dict.fromkeys(("junk", "unclear"), JUNK),
    **dict.fromkeys(("irrelevant", "bad", "absent", "negative"), 0),
}
YES, NO = ("1", "yes", "y", "true", "x", "query"), ("", "0", "no", "n", "false")
GRADE_COLUMNS, QUERY_COLUMNS = ("grade", "relevance", "role"), ("query", "is_query")
BOX_COLUMNS = ("x0", "y0", "x1", "y1")
OPTIONAL_COLUMNS = (*GRADE_COLUMNS, *QUERY_COLUMNS, *BOX_COLUMNS)


@dataclass
class _Class:
    name: str
    line: int  # the first that names it
    gains: dict[int, int] = field(default_factory=dict)
    junk: set[int] = field(default_factory=set)
    queries: set[int] = field(default_factory=set)
    boxes: dict[int, Corners] = field(default_factory=dict)

    def add(self, position: int, gain: int, is_query: bool, box: Corners | None = None) -> None:
        if gain == JUNK:
            self.junk.add(position)
        if gain > 0:
            self.gains[position] = max(gain, self.gains.get(position, 0))
        if is_query:
            self.queries.add(position)
        if box and (gain > 0 or is_query):
            self.boxes[position] = max(box, self.boxes.get(position, box), key=area)


def read_label_file(
    file: Path, root: Path, paths: Sequence[str], skipped: Collection[str] = ()
) -> dict[str, Members]:
    """Reads the classes of a label file, as positions among `paths`.

    Paths are relative to `root` or to the file, or absolute. Rows for `skipped` are dropped.

    Without a `class` column, `query` holds a photo's path, and each such photo has its own class.
    Of several rows for one photo and class, the best grade counts, and the largest box.
    """
    matcher = PathMatcher([*paths, *skipped], root, file.resolve().parent)
    header = column_names(file, ["path"])
    by_query = "query" in header and "class" not in header
    columns = ["path", "query" if by_query else "class"]
    optional = [one for one in OPTIONAL_COLUMNS if one not in columns]
    if ignored := [one for one in header if one not in ("", "how", *columns, *optional)]:
        say(f"Ignoring these columns of {file.name}: {', '.join(ignored)}")
    classes: dict[str, _Class] = {}
    dropped = 0
    for line, (path, cell, *more) in read_rows(file, columns, optional):
        at = f"{file}, line {line}"
        position = matcher.position(path, at)
        query = matcher.position(cell, at) if by_query else None
        if max(position, query or 0) >= len(paths):
            dropped += 1
            continue
        name = " ".join(tidy(cell).split()) if query is None else paths[query]
        if has_stray_bytes(name) and not by_query:
            raise CbirError(f"{at}: {NOT_UTF8}")
        one = classes.setdefault(name if by_query else name.casefold(), _Class(name, line))
        if one.name != name:
            raise CbirError(f"{at}: the class {name!r} is spelt {one.name!r} on line {one.line}")
        try:
            one.add(position, *_judgement(dict(zip(optional, more, strict=True))))
        except CbirError as error:
            raise CbirError(f"{at}: {error}") from None
        if query is not None:
            one.add(query, 0, is_query=True)
    if dropped:
        say(f"Leaving out {counted(dropped, 'label')} of photos that were skipped")
    if idle := [one.name for one in classes.values() if one.queries and not one.gains]:
        say(f"Leaving out {', '.join(idle)}, for which no photo is relevant")
    has_queries = any(one.queries for one in classes.values())
    found = {
        one.name: Members(
            dict.fromkeys(one.queries, 1) | one.gains,
            one.junk,
            one.boxes,
            one.queries if has_queries else None,
        )
        for one in classes.values()
        if one.name and one.gains
    }
    if not found:
        raise CbirError(f"{file} gives no photo a class")
    return found


def _judgement(row: Mapping[str, str]) -> tuple[int, bool, Corners | None]:
    """The gain, whether the photo is a query, and its box."""
    grades, flags, sides = (
        [tidy(row.get(column, "")).lower() for column in columns]
        for columns in (GRADE_COLUMNS, QUERY_COLUMNS, BOX_COLUMNS)
    )
    if unclear := [one for one in flags if one not in (*YES, *NO)]:
        raise CbirError(f"beside a class, `query` is yes or no, and not {unclear[0]!r}")
    is_query = "query" in grades or any(one in YES for one in flags)
    gains = [_gain(one) for one in grades if one] or [_gain("")]
    return (
        JUNK if JUNK in gains else gains[0],
        is_query,
        typed_corners(sides) if any(sides) else None,
    )


def _gain(grade: str) -> int:
    if number := re.fullmatch(r"([+-]?[0-9]{1,6})([.,]0+)?", grade):
        return max(JUNK, int(number[1]))
    if grade not in GAINS:
        words = ", ".join(filter(None, GAINS))
        raise CbirError(f"a grade is a whole number or one of {words}, and not {grade!r}")
    return GAINS[grade]
