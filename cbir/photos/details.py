"""When, where and with what a photo was taken, from its header, its sidecars and its name."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from PIL.ExifTags import GPS
from PIL.ExifTags import Base as Tag

from cbir.photos.dates import date_in_name, local_date, parse_date
from cbir.photos.exif_directories import Directory
from cbir.photos.headers import Header, read_header
from cbir.photos.xmp import xmp_properties

Position = tuple[float, float] | tuple[None, None]

_NOWHERE = None, None
_IPTC_CREATED, _IPTC_DIGITISED = (55, 60), (62, 63)  # the datasets of a day and of its time
_XMP_TAKEN = "exif:DateTimeOriginal", "photoshop:DateCreated"
_XMP_DIGITISED = "exif:DateTimeDigitized", "xmp:CreateDate"
_XMP_DEGREES = re.compile(r"(-?[\d.]+)(?:,([\d.]+))?(?:,([\d.]+))? ?([NSEW]?)", re.ASCII)
_COMPANY = re.compile(
    r"^eastman |[ ,]+(corp|corporation|co|company|inc|ltd|ag|imaging|optical|electr\w+"
    r"|computer|camera|techwin|photo|digital solutions)\b.*",
    re.IGNORECASE,
)
_TAKEOUT_STEM_LENGTH = 46  # where Google Takeout cuts a name, before "(1).json"
_TAKEOUT_COPY = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(?:-edited)?", re.DOTALL)
_LONGEST_CAMERA = 80


class Details(NamedTuple):
    taken: str | None = None  # local time, "2019-07-14T18:30:05", or as much of it as is known
    camera: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    width: int = 0  # of the upright, full picture
    height: int = 0


def read_details(file: BinaryIO, name: str) -> Details:
    """Reads the details in a file's header, raising only the machine's own `OSError`."""
    header = read_header(file, name)
    xmp = _Xmp(header.xmp)
    camera = _camera(_text(header, Tag.Make), _text(header, Tag.Model))
    position = next(map(_exif_position, header.gps), _NOWHERE)
    orientation = header.orientation or next((d.integer(Tag.Orientation) for d in header.exif), 0)
    if not orientation and b"Orientation" in header.xmp:
        orientation = 6 if xmp["tiff:Orientation"] in ("5", "6", "7", "8") else 1
    if position == _NOWHERE and b"GPS" in header.xmp:
        position = _xmp_position(xmp)
    width, height = header.size if max(header.size) < 2**31 else (0, 0)
    return Details(
        _first_date(_written_dates(header, xmp)),
        camera or _camera(xmp["tiff:Make"], xmp["tiff:Model"]),
        position[0],
        position[1],
        *((height, width) if 5 <= orientation <= 8 else (width, height)),
    )


def xmp_sidecar_names(path: str) -> list[str]:
    """The names of a photo's own XMP sidecar, then of the one shared with its other formats."""
    stem, _ = _split_suffix(path)
    return list(dict.fromkeys((f"{path}.xmp", f"{stem}.xmp", f"{path}.XMP", f"{stem}.XMP")))


def sidecar_names(path: str) -> list[str]:
    """Where a photo's sidecars may lie, the best first: XMP, then Google Takeout's JSON."""
    start = path.rfind("/") + 1
    folder, (stem, suffix) = path[:start], _split_suffix(path[start:])
    spellings = [(stem, "")]
    if stem.endswith((")", "-edited")) and (copy := _TAKEOUT_COPY.fullmatch(stem)):
        spellings.append((copy[1], copy[2] or ""))
    takeout = [
        f"{folder}{(original + ending)[:_TAKEOUT_STEM_LENGTH]}{number}.json"
        for original, number in spellings
        for ending in (f"{suffix}.supplemental-metadata", suffix, "")
    ]
    return xmp_sidecar_names(path) + list(dict.fromkeys(takeout))


def completed(details: Details, name: str, sidecars: Iterable[tuple[str, bytes]]) -> Details:
    """Fills in a missing date or position from (name, content) sidecars, or else the name."""
    name = name.rpartition("/")[2]
    waiting = iter(sidecars)
    while (details.taken is None or details.latitude is None) and (sidecar := next(waiting, None)):
        if sidecar[0].lower().endswith(".json"):
            found = _takeout_details(sidecar[1], name, details.longitude)
        else:
            xmp = _Xmp(sidecar[1])
            dates = (xmp[field] for field in _XMP_TAKEN + _XMP_DIGITISED)
            found = Details(_first_date(dates), None, *_xmp_position(xmp))
        if details.latitude is None:
            details = details._replace(latitude=found.latitude, longitude=found.longitude)
        details = details._replace(taken=details.taken or found.taken)
    return details if details.taken else details._replace(taken=date_in_name(name))


class _Xmp:
    """A packet's simple values. It is parsed only if EXIF leaves a question open."""

    def __init__(self, packet: bytes) -> None:
        self._packet = packet
        self._properties: dict[str, list[str]] | None = None if packet else {}

    def __getitem__(self, name: str) -> str:
        if self._properties is None:
            self._properties = xmp_properties(self._packet)
        return next(iter(self._properties.get(name, ())), "").strip()


def _split_suffix(path: str) -> tuple[str, str]:
    dot = path.rfind(".")
    return (path[:dot], path[dot:]) if dot > path.rfind("/") + 1 else (path, "")


def _text(header: Header, tag: Tag) -> str:
    texts = (directory.text(tag) for directory in header.exif if tag in directory)
    return next(texts, "") or header.texts.get(tag.name, "")


def _first_date(texts: Iterable[str]) -> str | None:
    return next(filter(None, map(parse_date, filter(None, texts))), None)


def _written_dates(header: Header, xmp: _Xmp) -> Iterator[str]:
    """Yields the header's dates: of the shot first, then of digitising, as a scan is later."""
    for tag, fields, datasets in (
        (Tag.DateTimeOriginal, _XMP_TAKEN, _IPTC_CREATED),
        (Tag.DateTimeDigitized, _XMP_DIGITISED, _IPTC_DIGITISED),
    ):
        yield _text(header, tag)
        yield from (xmp[field] for field in fields)
        days, times = map(header.iptc_values, datasets)
        yield " ".join(days[:1] + times[:1]) if days else ""
    yield from (header.texts.get(key, "") for key in ("exif:DateTimeOriginal", "Creation Time"))
    # The date of the last change is the camera's own where no program has signed the file.
    if _text(header, Tag.Model) and not (_text(header, Tag.Software) or header.xmp):
        yield _text(header, Tag.DateTime)


@lru_cache(maxsize=256)
def _camera(make: str, model: str) -> str | None:
    """A camera's short name, such as "NIKON D70" from "NIKON CORPORATION" and "NIKON D70"."""
    make, model = (
        " ".join("".join(c if c.isprintable() else " " for c in text[:_LONGEST_CAMERA]).split())
        for text in (make, model)
    )
    make = _COMPANY.sub("", make)
    brand = make.casefold().partition(" ")[0]
    says_make = model.casefold().startswith((brand, "pentax")) or brand in model.casefold().split()
    return (model if says_make and model else f"{make} {model}").strip() or None


def _position(latitude: float, longitude: float) -> Position:
    """The position, unless it is out of range or the zeros of a receiver without a fix."""
    is_place = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    return (latitude, longitude) if is_place else _NOWHERE


def _degrees(parts: Iterable[float], side: str) -> float:
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return -abs(degrees) if side.upper().startswith(("S", "W")) else degrees


def _exif_position(gps: Directory) -> Position:
    latitude, longitude = gps.numbers(GPS.GPSLatitude), gps.numbers(GPS.GPSLongitude)
    if not (latitude and longitude) or gps.text(GPS.GPSStatus) == "V":
        return _NOWHERE
    return _position(
        _degrees(latitude, gps.text(GPS.GPSLatitudeRef)),
        _degrees(longitude, gps.text(GPS.GPSLongitudeRef)),
    )


def _xmp_position(xmp: _Xmp) -> Position:
    matches = [_XMP_DEGREES.fullmatch(xmp[f"exif:GPS{axis}"]) for axis in ("Latitude", "Longitude")]
    with suppress(ValueError):
        angles = [_degrees([float(p or 0) for p in m.groups()[:3]], m[4]) for m in matches if m]
        if len(angles) == 2 and xmp["exif:GPSStatus"] != "V":
            return _position(*angles)
    return _NOWHERE


def _takeout_details(content: bytes, name: str, longitude: float | None) -> Details:
    """The details in a Google Takeout sidecar, ignoring "creationTime", the upload's."""
    faults = ValueError, TypeError, LookupError, OverflowError, RecursionError
    record, taken = {}, None
    position: Position = _NOWHERE
    with suppress(*faults):
        record = json.loads(content)
    for key in ("geoData", "geoDataExif"):
        with suppress(*faults):
            if position == _NOWHERE:
                position = _position(
                    float(record[key]["latitude"]), float(record[key]["longitude"])
                )
    with suppress(*faults):
        seconds = int(record["photoTakenTime"]["timestamp"])
        taken = local_date(seconds, name, longitude or position[1])
    return Details(taken, None, *position)
