"""How well two aligned thumbnails agree where they overlap."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from cbir.retrieval.duplicates.sampling import grid, sampled, transformed, within

SCALE, LEAST_SIDE, BLOCK = 0.625, 64, 10  # a thumbnail's finest detail is mostly compression's
LEAST_BLOCKS, MOST_STRETCH, MOST_ZOOM = 12, 2.5, 8
NOISE = 1.0  # grey levels of detail that compression alone may change
LIKE_SHARPNESS, BLURS = 1.08, (0.6, 0.9, 1.3, 1.8, 2.4)
OVERLAY_GAIN, MOST_OVERLAID = 6, 0.35
MATCHING, TRACKABLE = 0.8, 0.4  # correlations of a block's detail


class Agreement(NamedTuple):
    matching: float  # the share of the blocks with detail in which that detail is the same
    parallax: float  # pixels by which blocks have moved, beyond a smooth warp
    coarse: float  # the correlation of larger shapes, which parallax and movement spare
    covered: float  # the greater share of either thumbnail that the overlap has


def agreement(first: Image.Image, second: Image.Image, homography: np.ndarray) -> Agreement | None:
    """How well two thumbnails agree under a homography.

    Returns None if no editor or camera makes such a homography, or too little detail overlaps.
    """
    if not (_plausible(homography, first) and _plausible(np.linalg.inv(homography), second)):
        return None
    ways = (first, second, homography), (second, first, np.linalg.inv(homography))
    shares = [within(transformed(way, grid(a, 32, 32)), b).mean() for a, b, way in ways]
    one, other, inside = _overlaid(*ways[np.argmax(shares)])
    details = _equally_sharp([_band_pass(grey) for grey in (one, other)], inside)
    a, b = (_blocks(detail) for detail in details)
    energies = np.square(a).mean(axis=1), np.square(b).mean(axis=1)
    correlations = (a * b).mean(axis=1) / np.sqrt(energies[0] * energies[1] + 1e-6)
    # Clipped highlights and flat stickers hide detail, which is no sign of another shot.
    detailed = (_blocks(inside).mean(axis=1) > 0.95) & (np.minimum(*energies) > NOISE**2)
    if detailed.sum() < LEAST_BLOCKS:
        return None
    # Nor is the edge of a sticker or a letter, far stronger than what it covers.
    gains = np.log((energies[0] + NOISE**2) / (energies[1] + NOISE**2))
    overlaid = detailed & (np.abs(gains - np.median(gains[detailed])) > np.log(OVERLAY_GAIN))
    if overlaid.sum() < MOST_OVERLAID * detailed.sum():
        detailed &= ~overlaid
    shapes = [_shapes(grey, inside) for grey in (one, other)]
    return Agreement(
        float((correlations[detailed] > MATCHING).mean()),
        _parallax(details[0], details[1], np.flatnonzero(detailed & (correlations > TRACKABLE))),
        float(shapes[0] @ shapes[1]),
        float(max(shares)),
    )


def _overlaid(
    first: Image.Image, second: Image.Image, homography: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both images in the first's frame, no finer than either, and where the second lies."""
    zoom = np.sqrt(abs(np.linalg.det(_jacobian(homography, first))))
    scale = max(min(SCALE, zoom), min(1, LEAST_SIDE / min(first.size)))
    width, height = (max(1, round(side * scale / BLOCK)) * BLOCK for side in first.size)
    one = np.asarray(first.resize((width, height), Image.Resampling.BICUBIC), np.float32)
    points = transformed(homography, grid(first, width, height))
    return one, sampled(second, points, scale / zoom), within(points, second)


def _parallax(one: np.ndarray, other: np.ndarray, chosen: np.ndarray) -> float:
    """A typical one of the chosen blocks' Lucas-Kanade shifts, less their quadratic trend."""
    if len(chosen) < LEAST_BLOCKS:
        return np.inf
    slopes = np.stack([_blocks(slope)[chosen] for slope in np.gradient(one)], axis=1)
    a, b = (_blocks(detail)[chosen] for detail in (one, other))
    gains = np.linalg.norm(a, axis=1, keepdims=True) / np.linalg.norm(b, axis=1, keepdims=True)
    tensors, pulls = slopes @ slopes.transpose(0, 2, 1), slopes @ (b * gains - a)[..., None]
    strengths = np.trace(tensors, axis1=1, axis2=2)[:, None, None] + 1e-6
    tensors, pulls = tensors / strengths, pulls / strengths
    y, x = np.divmod(chosen, one.shape[1] // BLOCK)
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    # Shifts are weighed by their structure tensors, since none shows along an edge.
    design = (tensors[..., None] * terms[:, None, None]).reshape(len(chosen), 2, -1)
    weights = np.ones((len(chosen), 1, 1))
    for _ in range(3):  # reweighted least squares
        rows, targets = (design * weights).reshape(2 * len(chosen), -1), (pulls * weights).ravel()
        trend = np.linalg.lstsq(rows, targets, rcond=None)[0]
        left = np.linalg.norm(design @ trend - pulls[..., 0], axis=1)
        weights = 1 / np.sqrt(left + 0.02)[:, None, None]
    return float(np.quantile(left, 0.6))


def _plausible(homography: np.ndarray, image: Image.Image) -> bool:
    if not np.isfinite(homography).all() or abs(np.linalg.det(homography)) < 1e-6:
        return False
    longest, shortest = np.linalg.svd(_jacobian(homography, image), compute_uv=False)
    return bool(1 / MOST_ZOOM < shortest <= longest < min(MOST_ZOOM, MOST_STRETCH * shortest))


def _jacobian(homography: np.ndarray, image: Image.Image) -> np.ndarray:
    moved = transformed(homography, np.array(image.size) / 2 + [[0, 0], [1, 0], [0, 1]])
    return moved[1:] - moved[0]


def _band_pass(grey: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(grey, 0.7) - ndimage.gaussian_filter(grey, 2, truncate=2.5)


def _equally_sharp(details: list[np.ndarray], inside: np.ndarray) -> list[np.ndarray]:
    """Blurs the sharper of the two to suit the other."""

    def sharpness(detail: np.ndarray) -> float:
        slopes = sum(np.abs(slope[inside]).sum() for slope in np.gradient(detail))
        return slopes / (np.abs(detail[inside]).sum() + 1e-6)

    soft, sharp = sorted(details, key=sharpness)
    most, blurred = LIKE_SHARPNESS * sharpness(soft), sharp
    for sigma in BLURS:
        if sharpness(blurred) <= most:
            break
        blurred = ndimage.gaussian_filter(sharp, sigma)
    return [soft, blurred]


def _shapes(grey: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """A unit vector of each half block's contrast with those around it, within the overlap."""
    means, weights = (
        one.reshape(len(grey) * 2 // BLOCK, BLOCK // 2, -1, BLOCK // 2).mean(axis=(1, 3))
        for one in (grey, inside)
    )
    around = ndimage.uniform_filter(means * weights, 5) / (
        ndimage.uniform_filter(weights, 5) + 1e-6
    )
    contrasts = (means - around)[weights == 1]
    # Squashed, so that one strong edge, such as a horizon, does not decide.
    squashed = np.tanh(contrasts / (np.median(np.abs(contrasts)) + NOISE))
    return squashed / (np.linalg.norm(squashed) + 1e-6)


def _blocks(values: np.ndarray) -> np.ndarray:
    rows, columns = (side // BLOCK for side in values.shape)
    return values.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2).reshape(rows * columns, -1)
