"""The most pixels that a photo may have. Pillow's own limit is below what phones write."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from PIL import Image

from cbir.photos.formats import UnreadablePhoto

MAX_PIXELS = 500_000_000  # pixel-shift cameras reach 400 million
_OVER = f"over the limit of {MAX_PIXELS // 10**6} megapixels"

_LOCK = Lock()
_earlier_limits: list[int | None] = []  # one for each decode under way; the first is the program's

# `require_pixels` says it better.
warnings.filterwarnings("ignore", f".* limit of {MAX_PIXELS} ", Image.DecompressionBombWarning)


def require_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadablePhoto(f"{width}x{height} pixels is {_OVER}")


@contextmanager
def our_pixel_limit() -> Iterator[None]:
    """Sets Pillow's process-wide limit to MAX_PIXELS until the last thread leaves."""
    with _LOCK:
        _earlier_limits.append(Image.MAX_IMAGE_PIXELS)
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    try:
        yield
    except Image.DecompressionBombError as error:
        raise UnreadablePhoto(f"the photo is {_OVER}") from error
    finally:
        with _LOCK:
            Image.MAX_IMAGE_PIXELS = _earlier_limits.pop()
