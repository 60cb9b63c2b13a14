"""Whether two pictures differ by nothing but resampling and compression.

People delete by this answer, so anything in doubt is another picture.
"""

import numpy as np
from PIL import Image

LEAST_SIDE = 64  # of a copy that was made smaller: below this, too little is left to compare
LEAST_DETAIL = 1.0  # grey levels; blank frames are all alike
BLOCK = 8
# Levels of Y, Cb and Cr by which areas of 16 x 16 pixels may differ: on the whole, and at worst.
MOST_RECOLOURING, MOST_LOCAL_SHIFTS = (1.0, 1.0, 1.0), (6, 12, 12)
# A page that has been scaled down further no longer shows which words it has.
LEAST_PAGE_SCALE, LEAST_PAPER, PAPER_LEVELS = 0.6, 0.6, 16
MOST_SHARPNESS_CHANGE = 0.12
# Compression's error grows with the contrast nearby. No pixel may stand out from that rule.
MOST_NOISE, OUTLIER, ROUNDING, CALM_CONTRAST = 0.26, 5.0, 3.0, 6.0
MOST_NOISE_BETWEEN_LIKE_FILES = 0.02


def same_shape(first: tuple[int, int], second: tuple[int, int]) -> bool:
    """Whether the smaller size is the larger one scaled down, to within a pixel."""
    small, large = sorted((first, second), key=max)
    scale = max(small) / max(large)
    fits = all(abs(side - scale * full) <= 1.01 for side, full in zip(small, large, strict=True))
    return fits and (small == large or max(small) >= LEAST_SIDE)


def indistinguishable(first: Image.Image, second: Image.Image, like_files: bool = False) -> bool:
    """Compares two RGB pictures at the size of the smaller.

    `like_files` have one size, format and quality, so compression explains next to nothing.
    """
    from scipy import ndimage

    smaller, larger = sorted((first, second), key=lambda image: image.size)
    if max(size := smaller.size) < LEAST_PAGE_SCALE * max(larger.size) and _is_page(larger):
        return False
    one, other = (
        image.resize(size, Image.Resampling.BICUBIC).convert("YCbCr") for image in (first, second)
    )
    if min(size) < 2 * BLOCK or not _same_tones(one, other):
        return False
    greys = [np.asarray(image.getchannel(0), np.float32) for image in (one, other)]
    smooth = [ndimage.gaussian_filter(grey, 1.0) for grey in greys]
    details = [grey - ndimage.uniform_filter(grey, 7) for grey in smooth]
    strengths = [float(detail.std()) for detail in details]
    if min(strengths) < max(LEAST_DETAIL, (1 - MOST_SHARPNESS_CHANGE) * max(strengths)):
        return False
    # The calmer of the two, or else something that was added would excuse itself.
    contrast = np.minimum(*(_local_contrast(grey) for grey in greys)) + CALM_CONTRAST
    error = _block_peaks(np.abs(smooth[0] - smooth[1]))
    relative = error / contrast
    noise = float(np.median(relative[contrast >= contrast.mean() - 1e-3]))
    most = MOST_NOISE_BETWEEN_LIKE_FILES if like_files else MOST_NOISE
    return noise <= most and bool((error <= ROUNDING + OUTLIER * noise * contrast).all())


def _same_tones(one: Image.Image, other: Image.Image) -> bool:
    """Whether areas' colours differ only at random, and not as a function of their colour."""
    whole = slice(one.height // (2 * BLOCK)), slice(one.width // (2 * BLOCK))
    first, second = (
        np.asarray(image.reduce(2 * BLOCK), np.float64)[whole].reshape(-1, 3)
        for image in (one, other)
    )
    shifts, colours = first - second, (first + second) / 2 - 128
    basis = np.column_stack([np.ones(len(colours)), colours, colours[:, 0] ** 2])
    explained = basis @ np.linalg.lstsq(basis, shifts, rcond=None)[0]
    return bool(
        (np.sqrt(np.square(explained).mean(axis=0)) <= MOST_RECOLOURING).all()
        and (np.abs(shifts).max(axis=0) <= MOST_LOCAL_SHIFTS).all()
    )


def _is_page(image: Image.Image) -> bool:
    """Whether most of it is background of one tone, as in a screenshot or a scan."""
    shares = np.array(image.convert("L").histogram()) / (image.width * image.height)
    return bool(np.convolve(shares, np.ones(PAPER_LEVELS)).max() > LEAST_PAPER)


def _blocks(values: np.ndarray) -> np.ndarray:
    """Cuts (H, W) into (rows, columns, BLOCK * BLOCK), reflecting it to fill the last ones."""
    padded = np.pad(values, [(0, -side % BLOCK) for side in values.shape], "reflect")
    rows, columns = (side // BLOCK for side in padded.shape)
    return padded.reshape(rows, BLOCK, columns, BLOCK).swapaxes(1, 2).reshape(rows, columns, -1)


def _block_peaks(values: np.ndarray) -> np.ndarray:
    return _blocks(values).max(axis=2)


def _local_contrast(grey: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.maximum_filter(np.sqrt(_blocks(grey).std(axis=2) * CALM_CONTRAST), 3)
