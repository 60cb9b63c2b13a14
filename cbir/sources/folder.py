"""A folder of photos as a source."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, ClassVar

from cbir.errors import CbirError
from cbir.progress import say
from cbir.sources.paths import PathName, as_stored, user_path
from cbir.sources.patterns import Patterns, folded
from cbir.sources.placeholders import is_placeholder, stub_of
from cbir.sources.source import Kind, Scan
from cbir.sources.stamp import Stamp
from cbir.sources.walk import Walk


@dataclass(frozen=True)
class Folder:
    root: Path
    kind: ClassVar[Kind] = "files"

    @classmethod
    def named(cls, root: PathName) -> "Folder":
        return cls(user_path(root))

    @property
    def location(self) -> str:
        return str(self.root)

    def require(self) -> None:
        try:
            os.scandir(self.root).close()
        except FileNotFoundError:
            raise CbirError(f"the folder {self.root} does not exist") from None
        except NotADirectoryError:
            raise CbirError(f"{self.root} is a file, not a folder of photos") from None
        except OSError as error:
            raise CbirError(f"cannot read the folder {self.root}: {error.strerror}") from None

    def has_gone(self) -> bool:
        """Whether it is missing or wholly empty. One that cannot be read may well be there."""
        try:
            return not any(self.root.iterdir())
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def scan(self, excluded: Sequence[str] = ()) -> Scan:
        self.require()
        found = Walk(self.root, patterns := Patterns(excluded)).scan()
        found.idle_exclusions = [*patterns.unused.values()]
        return found

    def changed_since(self, folders: dict[str, int]) -> bool:
        try:
            return any(self.file(name).stat().st_mtime_ns != time for name, time in folders.items())
        except OSError:
            return True

    def resolve(self, name: PathName, quietly: bool = False) -> str | Path:
        """The item or file that a name means, tried from the root, then the working folder.

        One that begins with ./ or ../ tries the working folder first.
        """
        typed = os.fspath(name) if isinstance(name, os.PathLike) else name
        if not isinstance(typed, str) or not typed or "\0" in typed:
            raise CbirError(f"{typed!r:.60} is not a photo's name")
        places = [self.root / typed, Path(os.path.expanduser(typed)).absolute()]  # noqa: PTH111
        places = [as_stored(place) for place in places]
        if explicit := typed.replace(os.sep, "/").startswith(("./", "../")):
            places.reverse()
        file, *others = [place for place in places if os.path.lexists(place)] or places[:1]
        if others and not (explicit or quietly) and user_path(file) != user_path(others[0]):
            say(f"{typed} is the one in {self.root}; the working folder's is ./{typed}")
        for spelling in (file, user_path(file.parent) / file.name, user_path(file)):
            if spelling.is_relative_to(self.root) and ".." not in spelling.parts:
                return spelling.relative_to(self.root).as_posix()
        return file

    def pattern(self, typed: PathName, nearest: bool = False) -> str:
        if not isinstance(typed, str | os.PathLike):
            raise CbirError(f"a folder or pattern is a text, not {typed!r:.60}")
        text = os.fspath(typed).strip().replace(os.sep, "/")
        if not text or "\0" in text:
            raise CbirError(f"{text!r:.60} names no folder")
        name = text.rstrip("/")
        if "/" not in name and name not in ("", ".", "..", "~"):
            at_the_top = nearest and folded(name) in map(folded, _names_in(self.root))
            return f"/{name}" if at_the_top else name
        if isinstance(item := self.resolve(os.path.expanduser(text)), str):  # noqa: PTH111
            return "/" if item == "." else f"/{item}"
        top = name.removeprefix("/").partition("/")[0]
        if text.startswith("/") and (top in _names_in(self.root) or not Path("/", top).exists()):
            return name  # as `Patterns` spells it
        raise CbirError(f"{text} is not in {self.root}")

    def surrounds(self, path: Path) -> bool:
        return path.is_relative_to(self.root)

    def stamp(self, item: str) -> Stamp | None:
        try:
            status = os.stat(f"{self.root}/{item}")  # noqa: PTH116
        except OSError:
            return None
        return Stamp.of(status) if stat.S_ISREG(status.st_mode) else None

    def is_in_the_cloud(self, item: str) -> bool:
        file = self.file(item)
        try:
            return is_placeholder(file.stat())
        except OSError:
            return os.path.lexists(file.with_name(stub_of(file.name)))

    def open(self, item: str) -> BinaryIO:
        return self.file(item).open("rb")

    def file(self, item: str) -> Path:
        return self.root / item


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError):
        return os.listdir(folder)  # noqa: PTH208
    return []
