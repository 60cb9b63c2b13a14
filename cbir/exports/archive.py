"""Zips that are written as they are sent, and that unpack on every system."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence

from cbir.exports.portable_names import PortableNames
from cbir.sources.source import Source

BLOCK_BYTES = 1 << 20


class _Pipe(io.RawIOBase):
    """A file that cannot seek, and holds what was written only until that is taken."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, block: bytes) -> int:  # type: ignore[override]
        self._blocks.append(bytes(block))
        return len(block)

    def take(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def zip_photos(source: Source, paths: Sequence[str]) -> Iterator[bytes]:
    """A zip of photos, a block at a time. They are compressed already, so they are only stored."""
    pipe, names = _Pipe(), PortableNames()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path in paths:
            name = names.add(path)
            member = zipfile.ZipInfo.from_file(source.file(path), name, strict_timestamps=False)
            with source.open(path) as file, archive.open(member, "w") as target:
                while block := file.read(BLOCK_BYTES):
                    target.write(block)
                    yield pipe.take()
    yield pipe.take()


def zip_entries(entries: Iterable[tuple[str, bytes]]) -> Iterator[bytes]:
    """A compressed zip of (path, content) entries, an entry at a time."""
    pipe, names = _Pipe(), PortableNames()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in entries:
            archive.writestr(names.add(path), content)
            yield pipe.take()
    yield pipe.take()
