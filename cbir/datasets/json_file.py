"""Reads JSON files that people wrote, with errors that say where the fault is."""

import json
from pathlib import Path
from typing import Any

from cbir.datasets.table_file import MAX_BYTES, has_stray_bytes, read_text
from cbir.errors import CbirError


def _number(text: str) -> int | float:
    """Parses a float, as an int if it is whole, since many programs write a count as 5.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


def read_json(file: Path, max_bytes: int = MAX_BYTES) -> Any:
    text = read_text(file, max_bytes)
    if "\0" in text or has_stray_bytes(text):
        raise CbirError(f"{file} is not UTF-8 text")

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if found.setdefault(key, value) is not value and found[key] != value:
                raise CbirError(f"{file} gives {key!r} twice, with different values")
        return found

    try:
        return json.loads(text, object_pairs_hook=without_repeats, parse_float=_number)
    except json.JSONDecodeError as error:
        raise CbirError(f"{file}, line {error.lineno}, column {error.colno}: {error.msg}") from None
    except (RecursionError, ValueError):
        raise CbirError(f"{file} is nested too deeply, or holds a huge number") from None
