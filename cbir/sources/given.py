"""Sources that a program gives: a list of files, or the pictures of a dataset."""

import io
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import xxhash
from PIL import Image

from cbir.errors import CbirError
from cbir.sources.folder import Folder
from cbir.sources.paths import PathName, user_path
from cbir.sources.patterns import Patterns
from cbir.sources.source import Kind, Scan
from cbir.sources.stamp import Stamp


@dataclass(frozen=True)
class FileList(Folder):
    """Some files, named from the nearest folder that holds them all."""

    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, files: Iterable[Any]) -> "FileList":
        """Lists files, with each link under its own name so that a tree of links stays one."""
        paths = []
        for one in files:
            if not user_path(one).is_file():
                raise CbirError(f"{one} is not a file")
            paths.append(user_path(Path(one).parent) / Path(one).name)
        if not paths:
            raise CbirError("the list of files is empty")
        try:
            root = Path(os.path.commonpath([path.parent for path in paths]))
        except ValueError:
            raise CbirError("the files must all be on one drive") from None
        return cls(root, tuple(dict.fromkeys(path.relative_to(root).as_posix() for path in paths)))

    def scan(self, excluded: Sequence[str] = ()) -> Scan:
        hidden = Patterns(excluded)
        stamps = {name: self.stamp(name) for name in self.names if not hidden.match(name)}
        found = Scan({name: stamp for name, stamp in stamps.items() if stamp})
        found.passed_over = +Counter({"excluded file": len(self.names) - len(stamps)})
        return found

    def surrounds(self, path: Path) -> bool:
        """Whether `path` lies beside a listed file; their root may be the whole disk."""
        return path.parent in {self.file(name).parent for name in self.names}


class Unfiled:
    """What sources have in common whose items are not a folder's files."""

    kind: Kind
    root: Path  # the index's own folder

    @property
    def location(self) -> str:
        return str(self.root)

    def require(self) -> None:
        pass

    def changed_since(self, folders: dict[str, int]) -> bool:
        return False

    def pattern(self, typed: PathName, nearest: bool = False) -> str:
        if not isinstance(typed, str) or not typed.strip():
            raise CbirError(f"a pattern of names is a text, not {typed!r:.60}")
        return "/" * ("/" in typed.strip("/")) + typed.strip().strip("/")

    def surrounds(self, path: Path) -> bool:
        return False

    def is_in_the_cloud(self, item: str) -> bool:
        return False

    def resolve(self, name: PathName, quietly: bool = False) -> str | Path:
        return os.fspath(name) if self.stamp(os.fspath(name)) else user_path(name)

    def stamp(self, item: str) -> Stamp | None:
        raise NotImplementedError

    def file(self, item: str) -> Path:
        return Path(item)


class Pictures(Unfiled):
    """A dataset's pictures while they are indexed. Each is named by its position."""

    kind: Kind = "pictures"

    def __init__(self, count: int, picture_at: Any, root: Path = Path()) -> None:
        self.root, self._picture_at = root, picture_at
        self._stamps = {str(at): _stamp_of(picture_at(at)) for at in range(count)}

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(repr(self._stamps).encode())

    def scan(self, excluded: Sequence[str] = ()) -> Scan:
        hidden = Patterns(excluded)
        return Scan({name: stamp for name, stamp in self._stamps.items() if not hidden.match(name)})

    def stamp(self, item: str) -> Stamp | None:
        return self._stamps.get(item)

    def open(self, item: str) -> BinaryIO:
        picture: Image.Image = self._picture_at(int(item))
        picture.save(file := io.BytesIO(), "TIFF")  # which holds any mode, and is quick
        file.seek(0)
        return file


def _stamp_of(picture: Image.Image) -> Stamp:
    pixels = picture.tobytes()
    return Stamp(len(pixels), xxhash.xxh3_64_intdigest(pixels, picture.width) >> 1, 0, 0)
