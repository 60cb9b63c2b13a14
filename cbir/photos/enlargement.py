"""Telling a picture that was enlarged from one that has detail at its full size."""

import numpy as np
from PIL import Image, ImageOps
from PIL.Image import Resampling

FILTERS = Resampling.NEAREST, Resampling.BILINEAR, Resampling.BICUBIC, Resampling.LANCZOS
# Of the smaller one's finest octave. An enlargement seldom has over 0.2, and originals 0.4 to 1.
LEAST_FINER_SHARE = 0.3


def has_finer_detail(larger: Image.Image, smaller: Image.Image) -> bool:
    """Whether a picture holds more than any usual enlargement of its smaller copy does."""
    larger, smaller = larger.convert("L"), smaller.convert("L")
    unexplained = min(_power_lacking(smaller, larger, one) for one in FILTERS)
    finest_octave = _power_lacking(ImageOps.scale(smaller, 0.5), smaller, Resampling.LANCZOS)
    return unexplained > LEAST_FINER_SHARE * finest_octave


def _power_lacking(smaller: Image.Image, larger: Image.Image, how: Resampling) -> float:
    enlarged = np.asarray(smaller.resize(larger.size, how), np.float32)
    return float((enlarged - np.asarray(larger)).var())
