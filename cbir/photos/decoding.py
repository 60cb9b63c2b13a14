"""Decoding a photo as a viewer shows it: upright, in sRGB, with transparency laid on white."""

import errno
import re
from contextlib import suppress
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import Any, BinaryIO

import PIL
from PIL import Image

from cbir.errors import CbirError
from cbir.photos.colour import to_srgb
from cbir.photos.deferred import DeferredImage
from cbir.photos.formats import (
    HEAD_BYTES,
    UnreadablePhoto,
    UnsupportedPhoto,
    format_of,
    has_raw_suffix,
    is_photo,
    unsupported_format,
)
from cbir.photos.jpeg import in_one_block
from cbir.photos.memory import DECODING_MEMORY, blaming_memory
from cbir.photos.orientation import orientation_of, upright
from cbir.photos.pixel_limit import our_pixel_limit, require_pixels
from cbir.photos.raw import UnknownCamera, libraw_version, open_raw
from cbir.photos.readers import open_image
from cbir.photos.repairs import closed_after_last_scan, without_metadata
from cbir.photos.shrinking import fitted, shrink
from cbir.photos.tiff_directories import first_and_full, holds_sensor_data, is_raw_tiff, is_whole

__all__ = [
    "LONG_SIDE",
    "UnreadablePhoto",
    "as_decoded",
    "decode",
    "decoder_version",
    "is_photo",
    "read_photo",
]

LONG_SIDE = 384

_REVISION = 3  # raise it when this package learns to read files that it used to refuse
# Pillow holds four bytes a pixel. These decoders hold copies of their own as well.
_BYTES_PER_PIXEL = {"WEBP": 16, "AVIF": 12, "HEIF": 12, "TIFF": 8, "JPEG2000": 24}
_DECODING_ERRORS = SyntaxError, ValueError, OSError
_LACKS_A_FEATURE = re.compile(
    r"(?i)unsupported|not (yet )?(supported|implemented)|no (decoding plugin|codec)|security limit"
)


def decode(file: BinaryIO, name: str = "", long_side: int = LONG_SIDE) -> Image.Image:
    """Return the photo in mode RGB with no metadata, scaled down to `long_side` if it is larger.

    `file` must be seekable, and stays open. The format is told from the content; `name` serves
    only to recognise camera RAW and to name an unsupported format. Whatever the bytes, the one
    exception is `UnreadablePhoto`; an `OSError`, such as ENOMEM, is the machine's fault and may
    pass. Many threads may call this at once.
    """
    kind = None
    try:
        file.seek(0)
        head = file.read(HEAD_BYTES)
        if not head:
            raise UnreadablePhoto("the file is empty")
        kind = format_of(head)
        if kind is None and has_raw_suffix(name):
            kind = "RAW"
        if kind is None and (unsupported := unsupported_format(name)):
            raise UnsupportedPhoto(f"the {unsupported} format")
        if kind is None:
            raise UnreadablePhoto("the content is not in a known photo format")
        with our_pixel_limit(), blaming_memory(file.seek(0, SEEK_END)):
            if kind == "TIFF" and (has_raw_suffix(name) or is_raw_tiff(file)):
                return _render_raw_or_tiff(file, long_side)
            if kind == "RAW":
                return _render(open_raw(file), long_side)
            return _render_or_repair(file, kind, long_side)
    except UnreadablePhoto:
        raise
    except MemoryError as error:
        raise OSError(errno.ENOMEM, "there is not enough memory to decode it") from error
    except Exception as error:  # the decoders raise a dozen types on damaged input
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        if isinstance(error, ImportError):
            raise UnreadablePhoto(f"a library that reads {kind} is missing: {error}") from error
        if isinstance(error, NotImplementedError) or _LACKS_A_FEATURE.search(str(error)):
            raise UnsupportedPhoto(f"this kind of {kind} file") from error
        raise UnreadablePhoto(f"the {kind or 'photo'} file is damaged or incomplete") from error


def read_photo(path: Path, long_side: int = LONG_SIDE) -> Image.Image:
    """`decode` for a file that the user named, with its name in any error."""
    try:
        with path.open("rb") as file:
            return decode(file, path.name, long_side)
    except OSError as error:
        raise CbirError(f"cannot read {path}: {error.strerror}") from None
    except UnreadablePhoto as error:
        raise CbirError(f"cannot read {path}: {error}") from None


def as_decoded(image: Image.Image, long_side: int = LONG_SIDE) -> Image.Image:
    """What `decode` would give for an image that is already open."""
    return _as_viewed(shrink(image, fitted(image.size, long_side)), image.info)


def decoder_version() -> str:
    """The decoders' versions, which change whenever a refused file might now be read."""
    from importlib.metadata import PackageNotFoundError, version

    versions = [str(_REVISION), f"pillow={PIL.__version__}", f"rawpy={libraw_version()}"]
    for library in ("pillow-heif", "tifffile", "imagecodecs"):
        with suppress(PackageNotFoundError):
            versions.append(f"{library}={version(library)}")
    return " ".join(versions)


def _render_raw_or_tiff(file: BinaryIO, long_side: int) -> Image.Image:
    try:
        return _render(open_raw(file), long_side)
    except UnknownCamera:
        _, full = first_and_full(file)
        if not holds_sensor_data(file):
            return _render(open_image(file, "TIFF"), long_side)
        if is_whole(file, full):
            raise UnsupportedPhoto("this camera's RAW format") from None
        raise


def _render_or_repair(file: BinaryIO, kind: str, long_side: int) -> Image.Image:
    try:
        return _render(open_image(file, kind), long_side)
    except _DECODING_ERRORS:
        if kind not in ("JPEG", "PNG"):
            raise
    file.seek(0)
    if kind == "PNG":
        return _render(open_image(BytesIO(without_metadata(file.read(), kind)), kind), long_side)
    content = closed_after_last_scan(file.read())
    with suppress(*_DECODING_ERRORS):
        return _render(in_one_block(content), long_side)
    return _render(in_one_block(without_metadata(content, kind)), long_side)


def _render(image: Image.Image, long_side: int) -> Image.Image:
    width, height = image.size
    require_pixels(width, height)
    size = fitted(image.size, long_side)
    _, box = image.draft(None, size) or (None, None)
    memory = image.width * image.height * _BYTES_PER_PIXEL.get(image.format or "", 4)
    if image.info.get("progressive"):  # libjpeg keeps every coefficient, even for a draft
        memory += 2 * width * height * len(image.getbands())
    if isinstance(image, DeferredImage):
        memory = image.memory
    with DECODING_MEMORY.reserve(memory), blaming_memory(memory):
        try:
            image.load()
            small = shrink(image, size, box)
        finally:
            # A kept traceback must not keep the pixels. The reader's `close` would close the file.
            Image.Image.close(image)
    return _as_viewed(small, image.info)


def _as_viewed(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    photo = upright(to_srgb(image, info), orientation_of(info))
    photo.info = {}
    return photo
