"""The TIFFs that Pillow has no mode or no decoder for."""

import math
from typing import BinaryIO

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from cbir.photos.formats import UnsupportedPhoto
from cbir.photos.pixel_limit import require_pixels
from cbir.photos.samples import PAPER, image_of, white_of

_MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.PALETTE: "L",  # until its colours have been looked up
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.YCBCR: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "LAB",
    PHOTOMETRIC.ICCLAB: "LAB",
}
_MOST_CHANNELS = 64


def read_first_image(file: BinaryIO) -> Image.Image:
    file.seek(0)
    with tifffile.TiffFile(file, name="photo.tif") as tiff:
        page = tiff.pages.first
        _require_support(page)
        require_pixels(page.imagewidth, page.imagelength)
        require_pixels(page.tilewidth, page.tilelength)
        _require_samples(page)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # plane, height, width, channel
    samples = planes[0] if len(planes) == 1 else planes[..., 0].transpose(1, 2, 0)
    return _interpreted(samples.view(np.uint8) if samples.dtype == bool else samples, page)


def _require_support(page: tifffile.TiffPage) -> None:
    if page.compression not in tifffile.TIFF.DECOMPRESSORS:
        raise UnsupportedPhoto("this TIFF's compression")
    if (
        page.photometric not in _MODES
        or (page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG)
        or page.dtype is None
        or page.dtype.kind not in "buif"
        or not isinstance(page.bitspersample, int)
        or not len(PAPER[_MODES[page.photometric]]) <= page.samplesperpixel <= _MOST_CHANNELS
    ):
        raise UnsupportedPhoto("this TIFF's pixel type")


def _require_samples(page: tifffile.TiffPage) -> None:
    """Raises if samples are missing, which tifffile would fill in, perhaps by gigabytes."""
    is_short = (
        page.compression == COMPRESSION.NONE
        and all(page.databytecounts)  # a sparse file leaves empty tiles out
        and 8 * sum(page.databytecounts) < page.size * page.bitspersample
    )
    if is_short or len(page.dataoffsets) < math.prod(page.chunked):
        raise EOFError("the image is truncated")


def _interpreted(samples: np.ndarray, page: tifffile.TiffPage) -> Image.Image:
    mode, is_float = _MODES[page.photometric], samples.dtype.kind == "f"
    colours, extras = np.split(samples, [len(PAPER[mode])], axis=2)
    opaque = 1 if is_float else 2 ** (page.bitspersample - (samples.dtype.kind == "i")) - 1
    white: float = opaque
    if page.photometric == PHOTOMETRIC.PALETTE:
        assert page.colormap is not None
        colours, mode, white = page.colormap.T[colours[..., 0]], "RGB", 65535
    elif mode == "LAB":
        colours, white = _lab(colours, page.photometric == PHOTOMETRIC.CIELAB), 255
    elif page.bitspersample > 16 or is_float:
        white = 1 if is_float and page.iccprofile else white_of(colours)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        colours = white - colours
    for number, meaning in enumerate(page.extrasamples[: extras.shape[2]]):
        if meaning != EXTRASAMPLE.UNSPECIFIED:
            premultiplied = meaning == EXTRASAMPLE.ASSOCALPHA and mode != "LAB"
            opacity = extras[..., number]
            opaque = white_of(opacity) if page.bitspersample > 16 else opaque
            return image_of(colours, mode, white, opacity, opaque, premultiplied)
    return image_of(colours, mode, white)


def _lab(samples: np.ndarray, is_signed: bool) -> np.ndarray:
    """CIELAB samples with lightness from 0 to 255, and a and b around 128."""
    if samples.dtype.kind == "f":
        return samples * np.array([2.55, 1, 1], np.float32) + np.array([0, 128, 128], np.float32)
    high_bytes = (samples >> (8 * samples.itemsize - 8)).astype(np.uint8)
    return high_bytes ^ np.array([0, 128, 128], np.uint8) if is_signed else high_bytes
