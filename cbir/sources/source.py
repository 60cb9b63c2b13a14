"""What the index needs from wherever its photos lie. An item is named by a path with slashes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO, Literal, Protocol

from cbir.errors import CbirError
from cbir.sources.paths import PathName
from cbir.sources.stamp import Stamp as Stamp

Kind = Literal["files", "pictures", "vectors"]  # only files can change, or go, after an update


@dataclass
class Scan:
    files: dict[str, Stamp] = field(default_factory=dict)  # those that may be photos
    others: dict[str, Stamp] = field(default_factory=dict)  # those whose names say otherwise
    folders: dict[str, int] = field(default_factory=dict)  # with their modification times
    unreachable: dict[str, str] = field(default_factory=dict)  # files and folders, with the cause
    # Wholly empty folders and links to nothing, which is what an unplugged drive leaves behind.
    vacant: set[str] = field(default_factory=set)
    passed_over: Counter[str] = field(default_factory=Counter)  # by kind, `others` among them
    idle_exclusions: list[str] = field(default_factory=list)  # the patterns that left nothing out

    @property
    def paths(self) -> list[str]:
        return [*self.files, *self.others]


class Source(Protocol):
    @property
    def kind(self) -> Kind: ...

    @property
    def root(self) -> Path:
        """The folder by which it is opened."""

    @property
    def location(self) -> str:
        """What messages and the index call it."""

    def require(self) -> None:
        """Raises `CbirError` if it cannot be read at all."""

    def scan(self, excluded: Sequence[str] = ()) -> Scan:
        """Lists the items, without looking into anything that an `excluded` pattern matches."""

    def changed_since(self, folders: dict[str, int]) -> bool:
        """Whether items were added, renamed or deleted since the scan that gave `folders`."""

    def resolve(self, name: PathName, quietly: bool = False) -> str | Path:
        """The item that a typed name means, or else the file from elsewhere.

        Unless `quietly`, it says so if the name could mean both.
        """

    def pattern(self, typed: PathName, nearest: bool = False) -> str:
        """A typed folder or pattern as `Patterns` reads it.

        A plain name matches at any depth, unless `nearest` is set and the top has that name.
        """

    def surrounds(self, path: Path) -> bool:
        """Whether a file there would lie among the photos, where nothing is written."""

    def stamp(self, item: str) -> Stamp | None:
        """The item's stamp, or None if the item is not there."""

    def is_in_the_cloud(self, item: str) -> bool:
        """Whether to open the item would be to download it."""

    def open(self, item: str) -> BinaryIO: ...

    def file(self, item: str) -> Path:
        """Where other programs find the item. It is a relative path if they cannot."""


def require_files(source: Source) -> None:
    if source.kind != "files":
        raise CbirError(f"that needs files, and this index was made from {source.kind}")
