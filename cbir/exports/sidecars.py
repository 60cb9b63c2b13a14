"""A keyword for some photos, as a tree of XMP sidecars to lay over the photo folder."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from PIL.ExifTags import Base as Tag

from cbir.errors import CbirError
from cbir.exports.files import replace_file
from cbir.exports.keywords import FLAT, SIGNATURE, Keywords, joined, keywords_of, with_keywords
from cbir.photos.details import xmp_sidecar_names
from cbir.photos.formats import has_raw_suffix
from cbir.photos.headers import read_header
from cbir.photos.xmp import MAX_XMP_BYTES, MalformedXmp
from cbir.sources.paths import user_path
from cbir.sources.source import Source

LONGEST_KEYWORD = 500

_IPTC_KEYWORDS = 25
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def keyword_sidecars(
    source: Source, paths: Sequence[str], keyword: str
) -> Iterator[tuple[str, bytes]]:
    """Each sidecar's path from the photo folder, and its XMP. Any error comes before the first."""
    return iter(_sidecars(source, paths, keyword, lambda _: b"").items())


def write_sidecars(source: Source, paths: Sequence[str], keyword: str, folder: Path) -> list[Path]:
    """Writes the sidecars under `folder`, adding to an earlier export. A bad one stops them all."""
    folder = user_path(folder)
    photo_folders = {parent.as_posix() for path in paths for parent in PurePosixPath(path).parents}
    # A link in the photo folder makes the folder that it leads to a part of it.
    taken = {_identity(source.file(name)) for name in photo_folders | {"."}} - {None}

    def require_outside(place: Path) -> None:
        real = user_path(place)
        if any(_identity(one) in taken for one in (real, *real.parents)):
            raise CbirError(f"{place} is inside the photo folder, where nothing is written")

    def exported(name: str) -> bytes:
        require_outside(file := folder / name)
        with _explaining(file):
            return _packet(file.open("rb")) if file.exists() else b""

    require_outside(folder)
    sidecars = _sidecars(source, paths, keyword, exported)
    for name, content in sidecars.items():
        replace_file(folder / name, content)
    return [folder / name for name in sidecars]


def _sidecars(
    source: Source, paths: Sequence[str], keyword: str, exported: Callable[[str], bytes]
) -> dict[str, bytes]:
    keyword = keyword.strip()
    if not 0 < len(keyword) <= LONGEST_KEYWORD or _NOT_IN_XML.search(keyword):
        raise CbirError(f"a keyword is one line of 1 to {LONGEST_KEYWORD} characters")
    photos = defaultdict(list)
    for path in paths:
        for name in _names(source, path):
            photos[name].append(path)
    return {
        name: _sidecar(source, name, its_photos, exported(name), keyword)
        for name, its_photos in photos.items()
    }


def _names(source: Source, path: str) -> list[str]:
    """The sidecars that programs read for this photo, or else the names that they look for."""
    candidates = xmp_sidecar_names(path)
    found = [name for name in candidates if source.stamp(name)]
    own = [name for name in found if name[:-4] == path][:1]
    shared = [name for name in found if name[:-4] != path][:1]
    if has_raw_suffix(path) and not path.lower().endswith(".dng"):
        return own + shared or candidates[:2]  # digiKam's name, and Lightroom's
    return own or shared or candidates[:1]


def _sidecar(source: Source, name: str, paths: list[str], earlier: bytes, keyword: str) -> bytes:
    """A sidecar's XMP with the keyword added.

    A sidecar overrides what is in the photo, so one that is new starts as a copy of that.
    """
    with _explaining(source.file(name)):
        own = _packet(source.open(name)) if source.stamp(name) else b""
    if own and earlier not in (b"", own) and SIGNATURE.encode() not in earlier:
        raise CbirError(f"another program's {name} is in the way; export to an empty folder")
    embedded = [] if keywords_of(own) else [_embedded(source, path) for path in paths]
    added = joined([*(found for _, found in embedded), keywords_of(earlier), {FLAT: [keyword]}])
    if not (own or earlier):
        with suppress(MalformedXmp):
            return with_keywords(embedded[0][0], added)
    with _explaining(source.file(name) if own else f"the exported {name}"):
        return with_keywords(own or earlier, added)


def _embedded(source: Source, path: str) -> tuple[bytes, Keywords]:
    """The photo's own XMP, and its keywords from there, from IPTC and from Windows' tag."""
    with _explaining(source.file(path)), source.open(path) as file:
        header = read_header(file, path)
        windows = b"".join(directory.content(Tag.XPKeywords) for directory in header.exif[:1])
    others = header.iptc_values(_IPTC_KEYWORDS) + windows.decode("utf-16le", "ignore").split(";")
    keywords = keywords_of(header.xmp)
    known = joined([keywords])[FLAT]
    flat = [word for item in others if (word := _NOT_IN_XML.sub("", item).strip())]
    return header.xmp, joined([keywords, {FLAT: [word for word in flat if word not in known]}])


def _packet(file: BinaryIO) -> bytes:
    """Reads and closes a sidecar."""
    with file:
        packet = file.read(MAX_XMP_BYTES + 1)
    with_keywords(packet, {})
    return packet


@contextmanager
def _explaining(file: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CbirError(f"cannot read {file}: {error.strerror or error}") from None
    except MalformedXmp as error:
        raise CbirError(
            f"cannot add to the sidecar {file} ({error}); repair it or move it away"
        ) from None


def _identity(place: Path) -> tuple[int, int | Path] | None:
    """A folder's device and inode, which are the same for every spelling of its path."""
    try:
        status = place.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino or user_path(place)
