"""The photos that a search found, as a list of paths or a label file."""

import csv
import io
import os
from collections.abc import Iterable, Sequence

from cbir.progress import printable
from cbir.sources.source import Source


def as_text(cell: str) -> str:
    """Escapes a cell so that a spreadsheet does not run it as a formula."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def has_line_break(path: str) -> bool:
    return "\n" in path or "\r" in path


def as_list(source: Source, paths: Sequence[str]) -> bytes:
    """The photos' whole paths, one a line.

    A name with a line break is left out: as two lines, it would mean other files to a program that
    may delete them.
    """
    whole = (str(source.file(path)) for path in paths)
    return b"".join(os.fsencode(path) + b"\n" for path in whole if not has_line_break(path))


def as_table(header: str, rows: Iterable[Sequence[str]]) -> bytes:
    """CSV whose rows start with a path.

    After "./", a path names the same photo and is no formula to a spreadsheet.
    """
    text = io.StringIO()
    text.write(f"{header}\r\n")
    cells = (
        [path if path[0].isalnum() else f"./{path}", *map(as_text, rest)] for path, *rest in rows
    )
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(cells)
    return text.getvalue().encode("utf-8", "surrogateescape")
