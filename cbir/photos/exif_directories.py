"""The directories of tags in an EXIF block or a TIFF file.

Pillow's reader loads every value, a maker's note of 60 kB too, and refuses RAW files' signatures.
"""

import struct
from typing import BinaryIO

_FORMATS = {3: "H", 4: "I", 5: "II", 8: "h", 9: "i", 10: "ii", 11: "f", 12: "d", 13: "I", 16: "Q"}
_FORMATS |= {1: "B", 2: "B", 6: "B", 7: "B", 18: "Q"}
_LONGEST_VALUE = 1 << 22
_MOST_ENTRIES = 1000
_MOST_NUMBERS = 16


class Directory:
    """One directory of tags, read on demand. A missing or malformed value is empty."""

    def __init__(self, file: BinaryIO, start: int | None = None) -> None:
        """Opens the directory at the offset `start`, by default the file's first."""
        self._file = file
        self._end = file.seek(0, 2)
        head = self._read(0, 16).ljust(16, b"\0")
        self._order = order = "<" if head.startswith(b"II") else ">"
        is_big = b"+" in head[2:4]
        count, offset = ("Q", "Q") if is_big else ("H", "I")
        self._offset = struct.Struct(order + offset)
        if start is None:
            (start,) = self._offset.unpack_from(head, self._offset.size)
        entry = struct.Struct(f"{order}HH{offset}{self._offset.size}s")
        prefix = struct.calcsize(count)
        stated = int.from_bytes(self._read(start, prefix), "little" if order == "<" else "big")
        length = entry.size * min(stated, _MOST_ENTRIES) if start else 0
        table = self._read(start + prefix, length)
        whole = table[: len(table) - len(table) % entry.size]
        self._entries = {fields[0]: fields for fields in entry.iter_unpack(whole)}
        self._link = start + prefix + length

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    def content(self, tag: int) -> bytes:
        _, kind, count, value = self._entries.get(tag, (tag, 0, 0, b""))
        size = count * struct.calcsize("=" + _FORMATS.get(kind, ""))
        if size <= len(value):
            return value[:size]
        return self._read(self._offset.unpack(value)[0], size) if size <= _LONGEST_VALUE else b""

    def text(self, tag: int) -> str:
        return self.content(tag).partition(b"\0")[0].decode(errors="replace").strip()

    def numbers(self, tag: int) -> list[float]:
        """A tag's first few numbers. 0/0 is 0, as some phones write a position's seconds."""
        if not (content := self.content(tag)):
            return []
        item = struct.Struct(self._order + _FORMATS[self._entries[tag][1]])
        count = min(len(content) // item.size, _MOST_NUMBERS)
        values = item.iter_unpack(content[: count * item.size])
        return [value[0] if len(value) == 1 else _fraction(*value) for value in values]

    def integers(self, tag: int) -> list[int]:
        return [int(number) for number in self.numbers(tag) if 0 <= number < 2**62]

    def integer(self, tag: int) -> int:
        return next(iter(self.integers(tag)), 0)

    def children(self, tag: int) -> list["Directory"]:
        return [Directory(self._file, start) for start in self.integers(tag)]

    def is_followed(self) -> bool:
        return any(self._read(self._link, self._offset.size))

    def _read(self, start: int, size: int) -> bytes:
        if start >= self._end:
            return b""
        self._file.seek(start)
        return self._file.read(size)


def _fraction(numerator: int, denominator: int) -> float:
    return numerator / denominator if denominator else float("nan") if numerator else 0.0
