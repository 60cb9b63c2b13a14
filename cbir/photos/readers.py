"""The reader for each format, with the corrections that real files need.

Pillow's readers are made directly, because `Image.open` would need them, and the HEIC plugin,
registered for the whole process.
"""

import ctypes
import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from PIL import Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.WebPImagePlugin import WebPImageFile

from cbir.photos.deferred import DeferredImage
from cbir.photos.heif import open_avif, open_heic
from cbir.photos.jpeg import Jpeg
from cbir.photos.memory import blaming_memory
from cbir.photos.png import open_png
from cbir.photos.raw import open_sensor
from cbir.photos.tiff import open_tiff

Reader = Callable[[BinaryIO], Image.Image]


def open_image(file: BinaryIO, kind: str) -> Image.Image:
    """Read the header alone. Loading then gives the pixels without the EXIF orientation applied.

    Beside Pillow's own keys, `info` may hold "orientation", which overrides the EXIF block,
    "nclx", the coded (primaries, transfer) and perhaps whether the range is full, "levels", the
    samples that mean (black, white), and "unsigned", which Pillow's 32-bit mode cannot express.
    """
    file.seek(0)
    image = _READERS[kind](file)
    if image.mode.startswith("I;16"):
        image.info.setdefault("levels", (0, 65535))
    return image


def _open_bmp(file: BinaryIO) -> Image.Image:
    image = BmpImageFile(file)
    tile = image.tile[0]
    assert isinstance(tile.args, tuple)
    if tile.args[0] == "BGRX" and image.info["compression"] == image.COMPRESSIONS["RAW"]:
        image._mode, image.tile = "RGBA", [tile._replace(args=("BGRA", *tile.args[1:]))]
    if image.mode != "RGBA":
        return image

    def decode() -> Image.Image:
        # The fourth byte is opacity, or else padding, which is all zeros.
        return image if image.getchannel("A").getbbox() else image.convert("RGB")

    return DeferredImage(image.size, decode, 9 * image.width * image.height, {})


def _open_webp(file: BinaryIO) -> Image.Image:
    # libwebp takes two canvases as it opens the file, and does not say why it failed.
    head = file.read(30)
    if head[12:16] == b"VP8L":
        sides, bits = int.from_bytes(head[21:25], "little"), 14
    elif head[12:16] == b"VP8X":
        sides, bits = int.from_bytes(head[24:30], "little"), 24
    else:
        sides, bits = int.from_bytes(head[26:30], "little") & 0x3FFF3FFF, 16
    pixels = (sides % (1 << bits) + 1) * ((sides >> bits) % (1 << bits) + 1)
    file.seek(0)
    with blaming_memory(8 * min(pixels, 1 << 28)):
        return WebPImageFile(file)


def _lazy_reader(module: str) -> Reader:
    """The function `open_<module>` of a module that most folders never need."""
    return lambda file: getattr(import_module(f"cbir.photos.{module}"), f"open_{module}")(file)


def _silence_libraries() -> None:
    """Silences the decoders process-wide, since damaged files are reported by name elsewhere."""
    warnings.filterwarnings("ignore", module=r"PIL\.(Tiff|Png)ImagePlugin", category=UserWarning)
    for library in ("PIL", "tifffile", "imagecodecs"):
        logging.getLogger(library).addHandler(logging.NullHandler())
    with suppress(OSError, AttributeError):  # some builds do not export libtiff's functions
        ctypes.CDLL(Image.core.__file__).TIFFSetErrorHandler(None)


_READERS: dict[str, Reader] = {
    "JPEG": Jpeg,
    "PNG": open_png,
    "WebP": _open_webp,
    "GIF": GifImageFile,
    "BMP": _open_bmp,
    "TIFF": open_tiff,
    "HEIC": open_heic,
    "AVIF": open_avif,
    "RAW": open_sensor,
    "JPEG 2000": _lazy_reader("jpeg_2000"),
    "JPEG XL": _lazy_reader("jpeg_xl"),
    "PNM": _lazy_reader("pnm"),
    "PSD": _lazy_reader("psd"),
}
_silence_libraries()
