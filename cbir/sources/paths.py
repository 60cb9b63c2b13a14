"""Paths as users type them, and as disks spell them."""

import os
import sys
import unicodedata
from contextlib import suppress
from functools import partial
from pathlib import Path

from cbir.errors import CbirError
from cbir.sources.patterns import folded

PathName = str | os.PathLike[str]


def user_path(path: PathName) -> Path:
    """A path as a user typed it, made absolute, with `~` expanded and links resolved."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise CbirError(f"a path is a text or a Path, not {path!r:.60}")
    if not os.fspath(path):
        # An unset shell variable must not come to mean the current folder.
        raise CbirError("a path is empty")
    return Path(os.path.realpath(as_stored(Path(os.path.expanduser(path)))))  # noqa: PTH111


def as_stored(path: Path) -> Path:
    """The path as the disk spells it.

    A keyboard cannot choose how accents are encoded. macOS also opens a name in any case, so
    there only a listing tells whether two paths are one.
    """
    on_a_mac = sys.platform == "darwin"
    if path == path.parent or (not on_a_mac and (str(path).isascii() or os.path.lexists(path))):
        return path
    folder = as_stored(path.parent)
    key = folded if on_a_mac and os.path.lexists(path) else partial(unicodedata.normalize, "NFC")
    with suppress(OSError, ValueError):
        if path.name not in (names := os.listdir(folder)):  # noqa: PTH208
            return folder / next((one for one in names if key(one) == key(path.name)), path.name)
    return folder / path.name
