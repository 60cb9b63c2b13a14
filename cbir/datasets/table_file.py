"""Reads CSV files as people and spreadsheets save them."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from cbir.errors import CbirError

DELIMITERS = ",;\t|"
LINES_SEARCHED_FOR_THE_HEADER = 20
MAX_BYTES = 1 << 29
NOT_UTF8 = 'this is not UTF-8 text; save the file as "CSV UTF-8"'


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().strip("\ufeff\u200b\0")


def has_stray_bytes(text: str) -> bool:
    return any("\udc80" <= char <= "\udcff" for char in text)


def read_text(file: Path, max_bytes: int = MAX_BYTES) -> str:
    try:
        if file.stat().st_size > max_bytes:
            raise CbirError(f"{file} is larger than the limit of {max_bytes >> 20} MiB")
        # File names need not be UTF-8, and then neither are the paths that spell them.
        return file.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise CbirError(f"cannot read {file}: {error.strerror}") from None


def _header(file: Path, text: str, columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its column names."""
    for number, line in enumerate(islice(io.StringIO(text), LINES_SEARCHED_FOR_THE_HEADER), 1):
        for delimiter in DELIMITERS:
            reader = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            names = [tidy(cell).lower() for cell in next(reader, [])]
            if all(column in names for column in columns):
                if twice := [column for column in columns if names.count(column) > 1]:
                    raise CbirError(f"{file}, line {number}: two columns are named {twice[0]}")
                return number, delimiter, names
    if "\0" in text:
        raise CbirError(f"{file}, line 1: {NOT_UTF8}")
    raise CbirError(f"{file}, line 1: there is no header with the columns {', '.join(columns)}")


def column_names(file: Path, among: Sequence[str]) -> list[str]:
    """The column names of the header, which is the first line that has all of `among`."""
    return _header(file, read_text(file), among)[2]


def read_rows(
    file: Path, columns: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and its cells in `columns`, of which the last is never a path."""
    text = read_text(file)
    header_line, delimiter, names = _header(file, text, columns)
    lines = islice(io.StringIO(text), header_line, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = header_line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise CbirError(
                    f"{file}, line {line}: there are more cells than columns; put quotes round "
                    f"text that holds {delimiter!r}, and give each {columns[-1]} its own row"
                )
            row = dict(zip(names, cells, strict=False))
            wanted = [row.get(column, "") for column in columns]
            if "\n" in wanted[-1].strip():
                raise CbirError(f"{file}, line {line}: a cell runs on; is a quote left open?")
            plain = [tidy(cell).lower() for cell in wanted]
            if any(plain) and plain != list(columns):
                yield line, wanted + [row.get(column, "") for column in optional]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise CbirError(f"{file}, line {line}: {error}; is a quote left open?") from None
