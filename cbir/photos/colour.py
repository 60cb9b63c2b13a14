"""Bringing a small image to 8-bit sRGB on white."""

from functools import lru_cache
from io import BytesIO
from itertools import product
from typing import Any

from PIL import Image, ImageChops, ImageCms, ImageStat

_SPACES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_USUAL_WHITES = (255, 2**16 - 1, 2**31 - 1, 2**32 - 1)
# The many profiles that describe sRGB differ by rounding.
_SRGB_TOLERANCE = 2


def to_srgb(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    """Convert mode L, LA, RGB, RGBA, CMYK or F to RGB, as the file's `info` describes it."""
    if image.mode == "F":
        peak = image.getextrema()[1]
        assert isinstance(peak, float)
        black, white = info.get("levels") or (0, likely_white(peak))
        scale = 255 / (white - black)
        image = image.point(lambda sample: (sample - black) * scale + 0.5).convert("L")
    if image.mode not in ("LA", "RGBA"):
        return _convert(image, info)
    page = Image.new("RGB", image.size, "white")
    page.paste(_convert(image.convert(image.mode[:-1]), info), mask=image.getchannel("A"))
    return page


def likely_white(peak: float) -> float:
    """The white of samples with no stated range: a usual one that fits, else their peak."""
    overshoot = 1.25  # resampling rings at edges
    if peak <= overshoot:
        return 1
    return next((white for white in _USUAL_WHITES if 1 / 8 < peak / white <= overshoot), peak)


def _convert(image: Image.Image, info: dict[Any, Any]) -> Image.Image:
    profile = info.get("icc_profile")
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        return transform.apply(image.convert(transform.input_mode))
    if image.mode != "RGB":
        image = image.convert("RGB")
    if not profile and "nclx" in info:
        from cbir.photos.nclx import nclx_to_srgb

        return nclx_to_srgb(image, *info["nclx"])
    return image


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The transform to sRGB, or None if the profile is sRGB, broken or for another mode."""
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        space = _SPACES.get(source.profile.xcolor_space, "")
        if space != mode and (space, mode) != ("RGB", "L"):
            return None
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), space, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    return transform if space == "CMYK" or _changes_colours(transform) else None


def _changes_colours(transform: ImageCms.ImageCmsTransform) -> bool:
    colours = list(product(range(0, 256, 51), repeat=3))
    probe = Image.new("RGB", (len(colours), 1))
    probe.putdata(colours)
    probe = probe.convert(transform.input_mode)
    change = ImageChops.difference(transform.apply(probe), probe.convert("RGB"))
    return max(most for _, most in ImageStat.Stat(change).extrema) > _SRGB_TOLERANCE
