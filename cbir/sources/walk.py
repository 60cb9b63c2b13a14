"""One walk through a folder, which finds every file once and counts all that it passes over."""

import os
import stat
from collections import deque
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

from cbir.photos.formats import other_kind
from cbir.sources.bundles import DEEPEST_ORIGINALS, SYSTEM_FOLDERS, holds_originals, is_bundle
from cbir.sources.patterns import Patterns
from cbir.sources.placeholders import IN_THE_CLOUD, file_of_stub, is_placeholder
from cbir.sources.source import Scan
from cbir.sources.stamp import Stamp


class _Place(NamedTuple):
    name: str  # within the root
    path: str  # with no link among its folders
    depth: int | None  # of a folder within a bundle, until its originals are reached


class Walk:
    """Scans a folder breadth first and follows links last, so a file goes by its real name.

    Files are told apart by their real paths, since subvolumes repeat one another's inodes.
    """

    def __init__(self, root: Path, excluded: Patterns) -> None:
        self._root, self._excluded, self._found = root.resolve(), excluded, Scan()
        self._waiting = deque([_Place("", str(self._root), 0 if is_bundle(root.name) else None)])
        self._links: deque[_Place] = deque()
        self._visited: set[Hashable] = set()

    def scan(self) -> Scan:
        while self._waiting or self._links:
            is_link = not self._waiting
            place = (self._waiting or self._links).popleft()
            try:
                status = os.stat(place.path)  # noqa: PTH116 (a Path costs more than the call)
                if is_link:
                    self._follow(place._replace(path=os.path.realpath(place.path)), status)
                else:
                    self._visit(place, status)
            except OSError as error:
                self._found.unreachable[place.name] = error.strerror or str(error)
                if isinstance(error, FileNotFoundError):
                    self._found.vacant.add(place.name)
        return self._found

    def _follow(self, place: _Place, status: os.stat_result) -> None:
        target = Path(place.path)
        if any(os.path.samestat(status, above.stat()) for above in self._root.parents):
            # It would take in all that lies beside the root.
            self._found.passed_over["upward link"] += 1
        elif self._root in target.parents and self._excluded.match(
            target.relative_to(self._root).as_posix()
        ):
            self._found.passed_over["excluded link"] += 1
        else:
            self._visit(place, status)

    def _visit(self, place: _Place, status: os.stat_result) -> None:
        found, is_file = self._found, stat.S_ISREG(status.st_mode)
        identity: Hashable = place.path
        if is_file and status.st_nlink > 1 and status.st_ino:
            identity = status.st_dev, Stamp.of(status)
        if identity in self._visited:
            found.passed_over["repeated link"] += 1
            return
        self._visited.add(identity)
        if stat.S_ISDIR(status.st_mode):
            found.folders[place.name] = status.st_mtime_ns
            self._list(place)
        elif not is_file:
            found.passed_over["special file"] += 1
        elif kind := other_kind(place.name):
            found.passed_over[kind] += 1
            if not is_placeholder(status):
                found.others[place.name] = Stamp.of(status)
        elif is_placeholder(status):
            found.unreachable[place.name] = IN_THE_CLOUD
        else:
            found.files[place.name] = Stamp.of(status)

    def _list(self, folder: _Place) -> None:
        with os.scandir(folder.path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        if not entries:
            self._found.vacant.add(folder.name)
        prefix = f"{folder.name}/" if folder.name else ""
        for entry in entries:
            name, is_link = entry.name, entry.is_symlink()
            is_folder = os.path.isdir(entry) if is_link else entry.is_dir()  # noqa: PTH112
            depth = None
            if name[0] == "." and not is_folder and (evicted := file_of_stub(name)):
                name = evicted
            if self._excluded and self._excluded.match(prefix + name):
                kind = f"excluded {'folder' if is_folder else 'file'}"
            elif name[0] == ".":
                kind = f"hidden {'folder' if is_folder else 'file'}"
            elif name != entry.name:
                if not (kind := other_kind(name) or ""):
                    self._found.unreachable[prefix + name] = IN_THE_CLOUD
                    continue
            elif is_folder:
                kind, depth = _entered(name, folder.depth)
            else:
                kind = "" if folder.depth is None else "photo manager's own file"
            if kind:
                self._found.passed_over[kind] += 1
            else:
                queue = self._links if is_link else self._waiting
                queue.append(_Place(prefix + name, entry.path, depth))


def _entered(name: str, depth: int | None) -> tuple[str, int | None]:
    """The kind of a folder that is passed over, or else its depth within a bundle."""
    if name.lower() in SYSTEM_FOLDERS:
        return "system folder", None
    if depth is None:
        return "", 0 if is_bundle(name) else None
    if holds_originals(name):
        return "", None
    return ("", depth + 1) if depth + 1 < DEEPEST_ORIGINALS else ("photo manager's own folder", 0)
