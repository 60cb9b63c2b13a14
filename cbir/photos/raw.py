"""Camera RAW files, read through the preview that the camera put in them, if it is large enough."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import SEEK_END, BytesIO
from typing import Any, BinaryIO

from PIL import Image

from cbir.photos.deferred import DeferredImage
from cbir.photos.formats import UnreadablePhoto
from cbir.photos.jpeg import Jpeg
from cbir.photos.memory import DECODING_MEMORY, blaming_memory
from cbir.photos.pixel_limit import require_pixels
from cbir.photos.tiff_directories import is_raw_tiff

__all__ = [
    "UnknownCamera",
    "has_only_a_thumbnail",
    "is_raw_tiff",
    "libraw_version",
    "open_raw",
    "open_sensor",
]

_ORIENTATION_OF_FLIP = dict(enumerate((1, 2, 4, 3, 5, 8, 6, 7)))
# Finding a preview takes the file twice over. Developing takes more, and ends in a small image.
_BYTES_PER_FILE_BYTE = 8
_BYTES_PER_PHOTOSITE = 16
_SMALLEST_PREVIEW = 384  # the side at which photos are described


class UnknownCamera(UnreadablePhoto):
    """LibRaw does not recognise the file."""


def libraw_version() -> str | None:
    try:
        import rawpy
    except ImportError:
        return None
    return rawpy.__version__


def open_raw(file: BinaryIO) -> Image.Image:
    """Opens the embedded preview, or develops the sensor data if there is no good one."""
    memory = _BYTES_PER_FILE_BYTE * file.seek(0, SEEK_END)
    with DECODING_MEMORY.reserve(memory), blaming_memory(memory), _opened(file) as raw:
        import rawpy

        preview = _preview(raw)
        if preview is None:
            return _developed(raw, half_size=True)
        if _is_thumbnail(preview, raw):
            with suppress(rawpy.LibRawError):  # a compression that LibRaw lacks, for one
                side = max(raw.sizes.width, raw.sizes.height)
                return _developed(raw, half_size=side >= 2 * _SMALLEST_PREVIEW)
        return preview


def open_sensor(file: BinaryIO) -> Image.Image:
    """The sensor's whole picture, which is developed only if it is loaded."""

    def develop() -> Image.Image:
        with _opened(file) as raw:
            return _as_image(raw.postprocess(use_camera_wb=True, user_flip=0))

    with _opened(file, by_name=True) as raw:
        size, flip = (raw.sizes.width, raw.sizes.height), raw.sizes.flip
    info = {"orientation": _ORIENTATION_OF_FLIP.get(flip, 1)}
    return DeferredImage(size, develop, _BYTES_PER_PHOTOSITE * size[0] * size[1], info)


def has_only_a_thumbnail(file: BinaryIO) -> bool:
    with _opened(file, by_name=True) as raw:
        preview = _preview(raw)
        return preview is not None and _is_thumbnail(preview, raw)


@contextmanager
def _opened(file: BinaryIO, by_name: bool = False) -> Iterator[Any]:
    """Opens a file in rawpy, which reads all of it, or `by_name` only what it needs."""
    try:
        import rawpy
    except ModuleNotFoundError:
        raise UnreadablePhoto('camera RAW needs the `raw` extra: pip install ".[raw]"') from None

    raw, name = None, getattr(file, "name", None)
    if by_name and isinstance(name, str):
        with suppress(rawpy.LibRawError, UnicodeError, OSError):
            raw = rawpy.imread(name)
    file.seek(0)
    try:
        with raw or rawpy.imread(file) as opened:
            yield opened
    except rawpy.LibRawFileUnsupportedError as error:
        raise UnknownCamera("the RAW file is damaged, or its camera is unsupported") from error


def _developed(raw: Any, half_size: bool) -> Image.Image:
    width, height = raw.sizes.raw_width, raw.sizes.raw_height
    require_pixels(width, height)
    with blaming_memory(_BYTES_PER_PHOTOSITE * width * height):
        return _as_image(raw.postprocess(half_size=half_size, use_camera_wb=True))


def _is_thumbnail(preview: Image.Image, raw: Any) -> bool:
    return max(preview.size) < min(_SMALLEST_PREVIEW, max(raw.sizes.width, raw.sizes.height) // 2)


def _preview(raw: Any) -> Image.Image | None:
    import rawpy

    try:
        sensor, content = raw.sizes, raw.extract_thumb().data
        image = Jpeg(BytesIO(content)) if isinstance(content, bytes) else _as_image(content)
    except (rawpy.LibRawNonFatalError, SyntaxError):
        return None
    image.info.pop("xmp", None)  # whose orientation is the sensor's
    orientation = _ORIENTATION_OF_FLIP.get(sensor.flip, 1)
    is_already_turned = (image.width - image.height) * (sensor.width - sensor.height) < 0
    if orientation != 1:  # otherwise the preview's own EXIF block may know better
        image.info["orientation"] = 1 if orientation >= 5 and is_already_turned else orientation
    return image


def _as_image(pixels: Any) -> Image.Image:
    return Image.fromarray(pixels.squeeze(2) if pixels.shape[2] == 1 else pixels)
