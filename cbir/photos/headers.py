"""Finding a photo's size and its blocks of metadata, without decoding pixels."""

import errno
import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO

from PIL.AvifImagePlugin import AvifImageFile
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from cbir.photos import ciff
from cbir.photos.dates import local_date
from cbir.photos.exif_directories import Directory
from cbir.photos.formats import HEAD_BYTES, format_of, has_raw_suffix
from cbir.photos.orientation import orientation_of
from cbir.photos.pixel_limit import our_pixel_limit
from cbir.photos.readers import open_image
from cbir.photos.tiff_directories import first_and_full, size_of
from cbir.photos.xmp import MAX_XMP_BYTES

_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MOST_SEGMENTS = 10_000
_MOST_CHUNKS = 200_000
_RAW_HEAD_BYTES = 1 << 18
_PANASONIC_BORDERS = 4, 5, 6, 7  # top, left, bottom, right


@dataclass
class Header:
    """A photo's size and metadata, whose directories need the file to stay open."""

    size: tuple[int, int] = (0, 0)  # as stored
    orientation: int = 0  # 0 leaves it to the metadata
    exif: list[Directory] = field(default_factory=list)
    gps: list[Directory] = field(default_factory=list)
    xmp: bytes = b""
    iptc: bytes = b""
    texts: dict[str, str] = field(default_factory=dict)  # under PNG's keywords

    def add_exif(self, block: bytes) -> None:
        while block.startswith(b"Exif\0"):
            block = block[6:]
        self.add_directory(Directory(BytesIO(block)))

    def add_directory(self, first: Directory) -> None:
        self.exif += [first, *first.children(IFD.Exif)]
        self.gps += first.children(IFD.GPSInfo)

    def iptc_values(self, dataset: int) -> list[str]:
        """The values of one dataset of IPTC's application record."""
        values, end = [], 0
        while (start := self.iptc.find(b"\x1c\x02", end)) >= 0:
            end = start + 5 + int.from_bytes(self.iptc[start + 3 : start + 5])
            if self.iptc[start + 2 : start + 3] == bytes([dataset]):
                values.append(_decoded(self.iptc[start + 5 : end]))
        return values


def read_header(file: BinaryIO, name: str) -> Header:
    """Reads a header up to its first fault, raising only the machine's own `OSError`."""
    header = Header()
    try:
        file.seek(0)
        head = file.read(HEAD_BYTES)
        kind = format_of(head) or ("RAW" if has_raw_suffix(name) else None)
        if kind in _READERS:
            file.seek(0)
            _READERS[kind](file, header)
        elif kind:
            _read_with_pillow(file, header, kind)
    except Exception as error:  # the readers raise a dozen types on damaged input
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
    return header


def _read_jpeg(file: BinaryIO, header: Header) -> None:
    file.seek(2, 1)
    for _ in range(_MOST_SEGMENTS):
        lead, marker, length = struct.unpack(">BBH", file.read(4))
        if lead != 0xFF or marker in (0, 0xFF):  # padding between segments
            file.seek(-3, 1)
        elif marker == 0xDA:  # the pixels start
            return
        elif marker in _JPEG_FRAMES or marker in (0xE0, 0xE1, 0xEC, 0xED):
            body = file.read(max(length - 2, 0))
            if marker in _JPEG_FRAMES:
                header.size = struct.unpack_from(">HH", body, 1)[::-1]
            elif body.startswith(b"Exif\0"):
                header.add_exif(body)
            elif body.startswith(_JPEG_XMP):
                header.xmp = header.xmp or body[len(_JPEG_XMP) :]
            elif marker == 0xED:
                header.iptc += _iptc_resource(body)
            elif body[6:14] == b"HEAPJPGM":
                with suppress(struct.error, ValueError):
                    _read_ciff(BytesIO(body), header)
            elif clock := re.search(rb"\nTimeDate=(\d{1,10})", body):  # Olympus, before EXIF
                _add_clock(header, int(clock[1]))
        else:
            file.seek(max(length - 2, 0), 1)


def _iptc_resource(resources: bytes) -> bytes:
    """The IPTC block among Photoshop's image resources."""
    if not (found := re.search(rb"(?s)8BIM\x04\x04(.)", resources)):
        return b""
    start = found.end() + (ord(found[1]) | 1) + 4  # past its padded name and its length
    return resources[start : start + int.from_bytes(resources[start - 4 : start])]


def _read_png(file: BinaryIO, header: Header) -> None:
    """Reads a PNG's chunks, since Pillow finds those behind the pixels only by decoding."""
    file.seek(8)
    room = MAX_XMP_BYTES
    for _ in range(_MOST_CHUNKS):
        length, kind = struct.unpack(">I4s", file.read(8))
        following = file.tell() + length + 4
        if kind == b"IEND" or room <= 0:
            return
        if kind == b"IHDR":
            header.size = struct.unpack(">II", file.read(8))
        elif kind == b"eXIf" and length < room and not header.exif:
            header.add_exif(file.read(length))
        elif kind in (b"tEXt", b"zTXt", b"iTXt") and length < room:
            keyword, _, text = file.read(length).partition(b"\0")
            is_packed = kind == b"zTXt" or (kind == b"iTXt" and text.startswith(b"\1"))
            if kind != b"tEXt":
                text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
            text = zlib.decompressobj().decompress(text, room) if is_packed else text
            room -= len(text)
            _add_png_text(header, keyword.decode("latin-1"), text)
        file.seek(following)


def _add_png_text(header: Header, keyword: str, text: bytes) -> None:
    profile = keyword.lower().removeprefix("raw profile type ")
    if profile != keyword.lower():  # ImageMagick's: a name, a length, then hexadecimal digits
        text = bytes.fromhex(b"".join(text.split()[2:]).decode())
    if profile in ("exif", "app1") and not header.exif:
        header.add_exif(text)
    elif profile in ("xmp", "xml:com.adobe.xmp"):
        header.xmp = text
    elif profile in ("iptc", "8bim"):
        header.iptc = _iptc_resource(text) or text
    else:
        header.texts[keyword] = _decoded(text[:200])


def _read_tiff(file: BinaryIO, header: Header) -> None:
    first = Directory(file)
    header.add_directory(first)
    header.xmp, header.iptc = first.content(Tag.XMLPacket), first.content(Tag.IPTCNAA)
    header.size = max(map(_size_of, [first, *first.children(Tag.SubIFDs)]))
    if first.is_followed() and Tag.SubIFDs not in first:  # it may be a thumbnail
        with suppress(StopIteration, SyntaxError):  # Pillow refuses some cameras' signatures
            header.size = size_of(first_and_full(file)[1])


def _size_of(image: Directory) -> tuple[int, int]:
    if len(crop := image.integers(Tag.DefaultCropSize)) == 2:
        return crop[0], crop[1]
    if Tag.ImageWidth in image:
        return image.integer(Tag.ImageWidth), image.integer(Tag.ImageLength)
    top, left, bottom, right = map(image.integer, _PANASONIC_BORDERS)
    return max(right - left, 0), max(bottom - top, 0)


def _read_raw(file: BinaryIO, header: Header) -> None:
    head = file.read(HEAD_BYTES)
    if head.startswith(b"FUJIFILM"):
        _read_fujifilm(file, header)
    elif head[6:14] == b"HEAPCCDR":
        _read_ciff(file, header)
    elif head.startswith((b"II", b"MM")):
        _read_tiff(file, header)
        for exif in header.exif[1:]:  # an early CR2's first image is a preview
            stated = exif.integer(Tag.ExifImageWidth), exif.integer(Tag.ExifImageHeight)
            header.size = max(header.size, stated)
    else:
        _read_boxes(head + file.read(_RAW_HEAD_BYTES), header)


def _read_ciff(file: BinaryIO, header: Header) -> None:
    records = ciff.ciff_records(file)
    names = _decoded(records.get(ciff.CAMERA, b"")).split("\0")
    header.texts |= zip(("Make", "Model"), names, strict=False)
    _add_clock(header, int.from_bytes(records.get(ciff.TIME, b"")[:4], "little"))
    width, height, degrees = struct.unpack_from("<II4xi", records.get(ciff.SIZE, b""))
    header.size, header.orientation = (width, height), 6 if degrees % 180 else 1


def _add_clock(header: Header, seconds: int) -> None:
    """Records a time that the camera counted in seconds from 1970 in its own zone, not UTC."""
    header.texts["Creation Time"] = local_date(seconds, "", None) or ""


def _read_fujifilm(file: BinaryIO, header: Header) -> None:
    file.seek(84)
    preview, _, records = struct.unpack(">III", file.read(12))
    file.seek(preview)
    _read_jpeg(file, header)
    file.seek(records)
    if cropped := re.search(rb"(?s)\x01\x11\0\x04(....)", file.read(256)):
        header.size = struct.unpack(">HH", cropped[1])[::-1]


def _read_boxes(head: bytes, header: Header) -> None:
    """Reads the small TIFFs within Canon's CR3, one a directory, or Minolta's MRW."""
    for name in (b"CMT1", b"CMT2", b"CMT4", b"\0TTW"):
        if box := re.search(rb"(?s)%b(?:....)??(?=II\*\0|MM\0\*)" % name, head):
            directory = Directory(BytesIO(head[box.end() :]))
            if name == b"CMT4":
                header.gps.append(directory)
            else:
                header.add_directory(directory)
    start, end = head.find(b"<x:xmpmeta"), head.find(b"</x:xmpmeta>")
    header.xmp = head[start:end] + b"</x:xmpmeta>" if 0 <= start < end else b""
    header.size = _size_of(header.exif[0]) if header.exif else (0, 0)


def _read_with_pillow(file: BinaryIO, header: Header, kind: str) -> None:
    with our_pixel_limit():
        image = open_image(file, kind)
        header.size, header.orientation, info = image.size, orientation_of(image.info), image.info
        if kind == "AVIF":  # whose reader hides the EXIF block
            file.seek(0)
            info = AvifImageFile(file).info
    header.xmp = info.get("xmp") or b""
    header.add_exif(info.get("exif") or b"")


def _decoded(text: bytes) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace")


_READERS: dict[str, Callable[[BinaryIO, Header], None]] = {
    "JPEG": _read_jpeg,
    "PNG": _read_png,
    "TIFF": _read_tiff,
    "RAW": _read_raw,
}
