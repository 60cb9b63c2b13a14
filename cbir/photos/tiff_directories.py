"""The images that a TIFF holds, and which of them is the picture."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from io import SEEK_END
from typing import BinaryIO

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2 as Directory

_SENSOR_PHOTOMETRICS = 32803, 34892  # colour filter array, linear raw
_LONG8, _IFD8 = 16, 18
_MOST_DIRECTORIES = 32
_LARGEST_UNMARKED_THUMBNAIL = 512


def directories(file: BinaryIO) -> Iterator[Directory]:
    """The tags of the first few images, those in SubIFDs included."""
    file.seek(0)
    header = file.read(16)
    header = header if is_big_tiff(header) else header[:8]
    waiting, seen = [Directory(header).next], {0}
    while waiting and len(seen) <= _MOST_DIRECTORIES:
        offset = waiting.pop(0)
        if isinstance(offset, int) and offset not in seen and 0 < offset < file.seek(0, SEEK_END):
            seen.add(offset)
            tags = Directory(header)
            if is_big_tiff(header):  # whose SubIFDs are of a type that Pillow passes over
                tags._load_dispatch = tags._load_dispatch | {_IFD8: tags._load_dispatch[_LONG8]}
            file.seek(offset)
            tags.load(file)
            yield tags
            waiting += [*values_of(tags, Tag.SubIFDs)[:_MOST_DIRECTORIES], tags.next]


def first_and_full(file: BinaryIO) -> tuple[Directory, Directory]:
    """The first image, and the picture of which it is a thumbnail; failing that, itself."""
    found = directories(file)
    first = next(found)
    if _is_reduced(first):
        others = [tags for tags in found if max(size_of(tags)) > max(size_of(first))]
        whole = (tags for tags in others if not _is_reduced(tags))
        return first, next(whole, max([first, *others], key=size_of))
    if max(size_of(first)) <= _LARGEST_UNMARKED_THUMBNAIL:
        return first, next((tags for tags in found if _is_enlargement(tags, first)), first)
    return first, first


def is_raw_tiff(file: BinaryIO) -> bool:
    """Whether a TIFF's first image is sensor data, or only a thumbnail of what may be that."""
    file.seek(0)
    if is_big_tiff(file.read(4)):  # which cameras do not write
        return False
    first, full = first_and_full(file)
    if Tag.SubIFDs in first and first.get(Tag.NewSubfileType) == 1:
        is_colour = full is not first and full.get(Tag.SamplesPerPixel, 1) != 1
        is_shallow = full is not first and values_of(full, Tag.BitsPerSample) in ((1,), (8,))
        return holds_sensor_data(file) or not (is_colour or is_shallow)
    return _is_sensor_data(first) or _is_sensor_data(full)


def holds_sensor_data(file: BinaryIO) -> bool:
    return any(map(_is_sensor_data, directories(file)))


def is_whole(file: BinaryIO, tags: Directory) -> bool:
    """Whether the image has strips or tiles, and the file reaches the end of each."""
    starts = values_of(tags, Tag.StripOffsets) or values_of(tags, Tag.TileOffsets)
    lengths = values_of(tags, Tag.StripByteCounts) or values_of(tags, Tag.TileByteCounts)
    ends = [start + length for start, length in zip(starts, lengths, strict=False)]
    return bool(ends) and max(ends) <= file.seek(0, SEEK_END)


def starting_at(file: BinaryIO, tags: Directory) -> bytes:
    """The file's content, with its header pointing to this image."""
    file.seek(0)
    header = file.read(16)
    order = "<" if header.startswith(b"II") else ">"
    start, code = (8, "Q") if is_big_tiff(header) else (4, "I")
    file.seek(2 * start)
    return header[:start] + struct.pack(order + code, tags.offset) + file.read()


def is_big_tiff(header: bytes) -> bool:
    return b"+" in header[2:4]


def size_of(tags: Directory) -> tuple[int, int]:
    with suppress(KeyError, TypeError, ValueError):
        return int(tags[Tag.ImageWidth]), int(tags[Tag.ImageLength])
    return 0, 0


def values_of(tags: Directory, tag: int) -> tuple[int, ...]:
    values = tags.get(tag, ())
    return values if isinstance(values, tuple) else (values,)


def _is_sensor_data(tags: Directory) -> bool:
    return Tag.DNGVersion in tags or tags.get(Tag.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS


def _is_reduced(tags: Directory) -> bool:
    kind = tags.get(Tag.NewSubfileType)
    return (isinstance(kind, int) and kind % 2 == 1) or tags.get(Tag.SubfileType) == 2


def _is_enlargement(tags: Directory, of: Directory) -> bool:
    """Whether an image is at least twice the size of another, and of the same shape."""
    (width, height), (small_width, small_height) = size_of(tags), size_of(of)
    misfit = abs(width * small_height - height * small_width)
    return width >= 2 * small_width and misfit <= max(width, height)
