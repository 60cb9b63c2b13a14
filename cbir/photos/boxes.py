"""Boxes in shares of an upright photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from cbir.errors import CbirError, require_number
from cbir.photos.spots import Frame, matrix_of

Corners = tuple[float, float, float, float]  # x0, y0, x1, y1

CROPPING_SIDE = 1536  # a photo is decoded this large before a box is cut out of it


def checked_corners(*values: object) -> Corners:
    if len(values) != 4:
        raise CbirError(f"a box is four numbers, x0, y0, x1 and y1, and not {len(values)}")
    x0, y0, x1, y1 = (
        require_number("a box's side, as a share of the photo,", v, 0, 1) for v in values
    )
    if x1 <= x0 or y1 <= y0:
        raise CbirError(f"a box needs x0 < x1 and y0 < y1, which {x0:g},{y0:g},{x1:g},{y1:g} lacks")
    return x0, y0, x1, y1


def typed_corners(sides: Sequence[str]) -> Corners:
    try:
        # A share is never in the thousands, so a comma is a decimal one.
        return checked_corners(*(float(side.replace(",", ".")) for side in sides))
    except ValueError:
        typed = ",".join(sides)
        raise CbirError(f"a box is four numbers, x0, y0, x1 and y1, and not {typed!r}") from None


def area(box: Corners) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def cut_out(photo: Image.Image, box: Corners) -> Image.Image:
    left, top = int(box[0] * photo.width), int(box[1] * photo.height)
    right, bottom = round(box[2] * photo.width), round(box[3] * photo.height)
    return photo.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def box_as_first_indexed(box: Corners, frame: Frame) -> Corners:
    return _mapped(box, np.linalg.inv(matrix_of(frame)))


def box_now(box: Corners, frame: Frame) -> Corners | None:
    """A box's corners in the photo as it now is, or None if it has been cropped away."""
    x0, y0, x1, y1 = np.clip(_mapped(box, matrix_of(frame)), 0, 1).tolist()
    return (x0, y0, x1, y1) if x1 > x0 and y1 > y0 else None


def _mapped(box: Corners, matrix: np.ndarray) -> Corners:
    xs, ys, _ = (matrix @ [box[::2], box[1::2], (1, 1)]).round(5).tolist()
    return min(xs), min(ys), max(xs), max(ys)
