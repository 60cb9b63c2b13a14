"""Whether two thumbnails show one picture, and how the second lies in the first.

A picture stays the same when it is retoned, recompressed, resized, turned, mirrored or lightly
cropped. Another shot of the scene is another picture, and so is anything in doubt.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from PIL import Image

from cbir.photos.thumbnails import decode_thumbnail

# A (3, 3) affine map of points (x, y, 1), in shares of the width and height.
Affine = np.ndarray

OUTLINE_SIDE, ALIGNING_SIDES, COMPARING_SIDE, BLOCKS = 12, (32, 64), 96, 8
CROP_SCALES, CROP_STEP = (1, 0.93, 0.86, 0.79, 0.72), 0.05
LEAST_AREA, OVERHANG = 0.45, 0.015
LEAST_OUTLINE_CORRELATION, LEAST_DETAIL_CORRELATION = 0.6, 0.85
# What retoning leaves unexplained, as a share of the detail: in the picture and in its worst block.
MOST_RESIDUAL, MOST_BLOCK_RESIDUAL = 0.25, 0.5
NOISE = 1.5  # grey levels of detail that compression alone may change
MOST_COLOUR_SHIFT = 100

_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
_QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]])
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
# Entries 1, 3, 5 and 7 exchange the width and the height.
_ORIENTATIONS = [
    np.linalg.matrix_power(_QUARTER_TURN, turns) @ np.linalg.matrix_power(_MIRROR, mirrors)
    for mirrors, turns in product(range(2), range(4))
]


def same_picture(before: bytes, after: bytes) -> Affine | None:
    """The map from points of `before` to points of `after`, or None if they are not one picture."""
    old, new = (decode_thumbnail(jpeg).convert("RGB") for jpeg in (before, after))
    if old.size == new.size and np.abs(_pixels(old) - _pixels(new)).max() <= 2 * NOISE:
        return np.eye(3)
    if np.linalg.norm(_mean_chroma(old) - _mean_chroma(new)) > MOST_COLOUR_SHIFT:
        return None
    if (within := _lies_within(new, old)) is not None:
        return np.linalg.inv(within)
    return _lies_within(old, new)


def likeliest(thumbnails: Sequence[bytes], among: Sequence[bytes]) -> Iterator[tuple[int, int]]:
    """Pairs of positions worth comparing, best first: each thumbnail with its most alike."""
    if not thumbnails or not among:
        return
    others = np.stack([_outline(_grey(decode_thumbnail(jpeg))) for jpeg in among])
    scores = (
        (_oriented_outlines(_grey(decode_thumbnail(jpeg))) @ others.T).max(axis=0)
        for jpeg in thumbnails
    )
    pairs = [
        (-row[other], at, int(other))
        for at, row in enumerate(scores)
        for other in (-row).argsort(kind="stable")[:2]
    ]
    yield from ((at, other) for _, at, other in sorted(pairs))


def _lies_within(part: Image.Image, whole: Image.Image) -> Affine | None:
    grey_part, grey_whole = _grey(part), _grey(whole)
    for placement in _first_guesses(grey_part, grey_whole):
        for side in ALIGNING_SIDES:
            placement = _lucas_kanade(grey_part, grey_whole, placement, side)
        corners = (placement @ _CORNERS)[:2]
        # A camera that has moved sees something that the other shot lacks.
        inside = np.abs(corners - 0.5).max() < 0.5 + OVERHANG
        large = abs(np.linalg.det(placement)) > LEAST_AREA
        if inside and large and _differ_only_in_tone(part, whole, placement):
            return placement
    return None


def _first_guesses(part: Image.Image, whole: Image.Image) -> Iterator[Affine]:
    """Yields placements to refine: the whole frame in its best turn, then the best crop."""
    outlines, small = _oriented_outlines(part), whole.resize((48, 48), Image.Resampling.BOX)
    scores = outlines @ _outline(small)
    if scores.max() > LEAST_OUTLINE_CORRELATION:
        yield _ORIENTATIONS[scores.argmax()]
    if scores.max() < LEAST_OUTLINE_CORRELATION / 4:
        return
    best, guess = LEAST_OUTLINE_CORRELATION, None
    for sideways, aspect in enumerate((part.width / part.height, part.height / part.width)):
        for left, top, width, height in _crops(aspect * whole.height / whole.width):
            box = np.array([left, top, left + width, top + height]).clip(0, 1) * small.width
            scores = outlines[sideways::2] @ _outline(small, tuple(box))
            if scores.max() > best:
                crop = np.array([[width, 0, left], [0, height, top], [0, 0, 1]])
                turn = _ORIENTATIONS[sideways::2][scores.argmax()]
                best, guess = scores.max(), crop @ turn
    if guess is not None:
        yield guess


def _crops(aspect: float) -> Iterator[tuple[float, float, float, float]]:
    for scale in CROP_SCALES:
        width, height = scale * min(1, aspect), scale * min(1, 1 / aspect)
        if width * height > LEAST_AREA:
            lefts, tops = (
                np.linspace(0, 1 - size, 1 + round((1 - size) / CROP_STEP))
                for size in (width, height)
            )
            yield from ((left, top, width, height) for left, top in product(lefts, tops))


def _lucas_kanade(part: Image.Image, whole: Image.Image, placement: Affine, side: int) -> Affine:
    """Refines a placement by inverse compositional Lucas-Kanade, on normalised contrast."""
    template = _normalised(_sampled(part, np.eye(3), side))
    down, across = (slope.ravel() * side for slope in np.gradient(template))
    y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) / side
    solver = np.linalg.pinv(np.stack([across * x, across * y, across, down * x, down * y, down]).T)
    for _ in range(8):
        error = _normalised(_sampled(whole, placement, side)) - template
        step = (solver @ error.ravel()).clip(-0.1, 0.1).reshape(2, 3)
        placement = placement @ np.linalg.inv(np.eye(3) + np.vstack([step, np.zeros(3)]))
        if np.abs(step).max() < 0.05 / side:
            break
    return placement


def _differ_only_in_tone(part: Image.Image, whole: Image.Image, placement: Affine) -> bool:
    side = min(COMPARING_SIDE, max(2, min(*part.size, *whole.size) // (2 * BLOCKS)) * BLOCKS)
    first, second = (
        np.stack([_sampled(band.convert("F"), where, side) for band in image.split()], axis=-1)
        for image, where in ((part, np.eye(3)), (whole, placement))
    )
    details = [_unit(_band_pass(colours.mean(axis=-1))) for colours in (first, second)]
    if details[0] @ details[1] < LEAST_DETAIL_CORRELATION:
        return False
    # Retoning may clip highlights or drop colour, so only one of the two explains the other.
    return _explains(first, second) or _explains(second, first)


def _explains(colours: np.ndarray, other: np.ndarray) -> bool:
    """Whether some tone curve for each of the colours gives the other's grey, in every block."""
    grey = other @ np.array([0.299, 0.587, 0.114])
    hinges = np.maximum(colours[..., None] - np.arange(0, 255, 32), 0).reshape(grey.size, -1)
    basis = np.column_stack([np.ones(grey.size), hinges])
    curves = np.linalg.solve(basis.T @ basis + np.eye(basis.shape[1]), basis.T @ grey.ravel())
    residual, detail = (
        np.square(_band_pass(values)).reshape(BLOCKS, -1, BLOCKS, len(grey) // BLOCKS).mean((1, 3))
        for values in (grey - (basis @ curves).reshape(grey.shape), grey)
    )
    return bool(
        residual.mean() < MOST_RESIDUAL**2 * detail.mean()
        and (residual < MOST_BLOCK_RESIDUAL**2 * (detail + 0.1 * detail.mean()) + NOISE**2).all()
    )


def _sampled(image: Image.Image, placement: Affine, side: int) -> np.ndarray:
    """(side, side): the part of a one-band image that `placement` maps the unit square to."""
    size = round(1.5 * side)
    smooth = np.pad(np.asarray(image.resize((size, size), Image.Resampling.BILINEAR)), 4, "edge")
    coefficients = placement[:2] * size / [size, size, 1] + [0, 0, 4]
    moved = Image.fromarray(smooth).transform(
        (size, size), Image.Transform.AFFINE, coefficients.ravel(), Image.Resampling.BICUBIC
    )
    return np.asarray(moved.resize((side, side), Image.Resampling.BILINEAR))


def _blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    from scipy import ndimage

    return ndimage.gaussian_filter(values, sigma, mode="nearest")


def _band_pass(values: np.ndarray) -> np.ndarray:
    return _blurred(values, 0.6) - _blurred(values, 3)


def _normalised(values: np.ndarray) -> np.ndarray:
    detail = _band_pass(values)
    energy = _blurred(detail**2, 4)
    return detail / np.sqrt(energy + 0.1 * energy.mean() + 1e-3)


def _oriented_outlines(grey: Image.Image) -> np.ndarray:
    """(8, D): the outline as each of `_ORIENTATIONS` would leave it."""
    outline = _outline(grey).reshape(OUTLINE_SIDE, OUTLINE_SIDE)
    turned = (np.rot90(one, turns) for one in (outline, outline[:, ::-1]) for turns in range(4))
    return np.stack([one.ravel() for one in turned])


def _outline(grey: Image.Image, box: tuple[float, ...] | None = None) -> np.ndarray:
    small = grey.resize((OUTLINE_SIDE, OUTLINE_SIDE), Image.Resampling.BILINEAR, box)  # type: ignore[arg-type]
    return _unit(np.asarray(small))


def _unit(values: np.ndarray) -> np.ndarray:
    centred = values.ravel() - values.mean()
    return centred / (np.linalg.norm(centred) + 1e-3)


def _grey(image: Image.Image) -> Image.Image:
    return image.convert("F")


def _pixels(image: Image.Image) -> np.ndarray:
    return np.asarray(image, np.float32)


def _mean_chroma(image: Image.Image) -> np.ndarray:
    return _pixels(image.convert("YCbCr"))[..., 1:].mean(axis=(0, 1))
