"""What a file holds beside the one picture that is indexed."""

import os
from typing import BinaryIO

from PIL.ExifTags import Base as Tag

from cbir.photos.formats import HEAD_BYTES, format_of
from cbir.photos.headers import read_header
from cbir.photos.readers import open_image

_MOTION = b"MotionPhoto", b"MicroVideo"
_PLAIN_FORMATS = "JPEG", "PNG", "WebP", "BMP", "GIF", "TIFF"  # others may have depth or gain maps
_PNG_DEPTH = 24  # where a PNG says how many bits a sample has
_NOTES = Tag.ImageDescription, Tag.UserComment, Tag.XPKeywords, Tag.XPComment, Tag.Rating


def holds_more_than_a_picture(file: BinaryIO, name: str) -> bool:
    """Whether a file may hold frames, layers, a video, transparency or over 8 bits."""
    if any(word in read_header(file, name).xmp for word in _MOTION):
        return True
    file.seek(0)
    kind = format_of(head := file.read(HEAD_BYTES))
    if kind is None or kind not in _PLAIN_FORMATS or (kind == "JPEG" and _has_trailer(file)):
        return True
    try:
        image = open_image(file, kind)
        depths = getattr(image, "tag_v2", {}).get(Tag.BitsPerSample, [8])
        is_deep = (head[_PNG_DEPTH] if kind == "PNG" else max(depths)) > 8
        return is_deep or image.has_transparency_data or getattr(image, "is_animated", False)
    except Exception:  # the readers raise a dozen types
        return True


def notes_in(file: BinaryIO, name: str) -> set[object]:
    """The captions, keywords and ratings, in whole blocks."""
    header = read_header(file, name)
    tags = (directory.content(tag).strip(b"\0 ") for directory in header.exif for tag in _NOTES)
    return set(filter(None, (header.xmp, header.iptc, *header.texts.values(), *tags)))


def _has_trailer(jpeg: BinaryIO) -> bool:
    jpeg.seek(max(0, jpeg.seek(0, os.SEEK_END) - 4096))
    return not jpeg.read().rstrip(b"\0").endswith(b"\xff\xd9")
