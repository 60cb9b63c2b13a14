"""Decoding a photo as a viewer shows it."""

from pathlib import PurePath
from typing import BinaryIO

import PIL
from PIL import Image, ImageOps

from cbir.errors import CbirError

LONG_SIDE = 384
MAX_PIXELS = 500_000_000


class UnreadablePhoto(CbirError):
    """The message is a short reason, without the file's name."""


def decode(file: BinaryIO, name: str = "", long_side: int = LONG_SIDE) -> Image.Image:
    if not file.seek(0, 2):
        raise UnreadablePhoto("the file is empty")
    try:
        image: Image.Image = Image.open(file, formats=["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"])
        image.thumbnail((long_side, long_side))
        image = ImageOps.exif_transpose(image).convert("RGB")
    except Exception as error:
        raise UnreadablePhoto("the file is damaged") from error
    image.info = {}
    return image


def is_photo(name: str, head: bytes) -> bool:
    suffixes = {".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff"}
    return PurePath(name).suffix.lower() in suffixes or head.startswith(b"\xff\xd8\xff")


def decoder_version() -> str:
    return f"0 pillow {PIL.__version__}"
