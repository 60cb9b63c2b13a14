"""Colour spaces that files name by their ITU-T H.273 code instead of by a profile."""

import numpy as np
from PIL import Image

_D65 = 0.3127, 0.3290
_SRGB = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06)
_WIDE_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    11: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # DCI-P3, its white shown as white
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_LINEAR, _PQ, _HLG = 8, 16, 18
_PAPER_WHITE_NITS = 203  # ITU-R BT.2408
_HIGHLIGHT_KNEE = 0.75

Primaries = int | tuple[tuple[float, float], ...]  # a code, or the x and y of red, green and blue
Transfer = int | float  # a code, or as a float the exponent that gives light


def nclx_to_srgb(
    image: Image.Image, primaries: Primaries, transfer: Transfer, is_full_range: bool = True
) -> Image.Image:
    """Convert an RGB image. Other primaries and other transfer curves are taken for sRGB's."""
    if not is_full_range:
        image = image.point(lambda level: min(255, max(0, round((level - 16) * 255 / 219))))
    corners = primaries if isinstance(primaries, tuple) else _WIDE_PRIMARIES.get(primaries, _SRGB)
    if corners == _SRGB and isinstance(transfer, int) and transfer not in (_LINEAR, _PQ, _HLG):
        return image
    light = _light(np.arange(256) / 255, transfer).astype(np.float32)[np.asarray(image)]
    matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(corners))
    light = light @ matrix.T.astype(np.float32)
    if transfer in (_PQ, _HLG):
        light = _roll_off_highlights(light)
    return Image.fromarray((255 * srgb_signal(light)).round().astype(np.uint8))


def is_wider_or_narrower(corners: tuple[tuple[float, float], ...]) -> bool:
    """Whether these are a plausible red, green and blue, and not those of sRGB."""
    if len(corners) != 3 or min(y for _, y in corners) <= 0:
        return False
    return 0.01 < np.abs(np.subtract(corners, _SRGB)).max() < 0.25


def srgb_signal(light: np.ndarray) -> np.ndarray:
    """Encode linear light by the sRGB curve. Both run from 0 to 1."""
    light = light.clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _light(signal: np.ndarray, transfer: Transfer) -> np.ndarray:
    """Linear light, where 1 is paper white."""
    if isinstance(transfer, float):
        return signal**transfer
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:
        root = signal ** (1 / 78.84375)
        ratio = (root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)
        return 10_000 * ratio ** (1 / 0.1593017578125) / _PAPER_WHITE_NITS
    if transfer == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2 / _PAPER_WHITE_NITS
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _roll_off_highlights(light: np.ndarray) -> np.ndarray:
    excess, room = (light - _HIGHLIGHT_KNEE).clip(0), 1 - _HIGHLIGHT_KNEE
    return light - excess + room * excess / (room + excess)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3])
