"""Places in a photo that are found again after it has been turned or cropped."""

import io
import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

REGION_MAP = "region_map"  # the name of the stage that stores region maps

Point = tuple[float, float]  # in shares of the width and height
# The affine map from a photo as it was first indexed to the photo as it is, as six numbers in
# JSON. It is None until the photo is edited.
Frame = str | None


class Spot(NamedTuple):
    """A marked region. Its number holds until the pixels change, and then its point does."""

    photo: int
    content: int
    region: int
    point: Point | None = None  # in the photo as it was first indexed

    @classmethod
    def of(
        cls, photo: int, content: int, region: int, region_map: np.ndarray, frame: Frame = None
    ) -> "Spot":
        middle = np.divide(deepest_point(region_map == region), region_map.shape[::-1])
        return cls(photo, content, region, as_first_indexed(middle, frame))

    @classmethod
    def from_json(cls, values: list[Any]) -> "Spot":
        photo, content, region, point = values
        return cls(photo, content, region, point and (point[0], point[1]))

    def region_in(self, region_map: np.ndarray, frame: Frame) -> int | None:
        """The region under the point, unless that has been cropped away."""
        if self.point is None:
            return None
        x, y, _ = matrix_of(frame) @ [*self.point, 1]
        if not (0 <= x < 1 and 0 <= y < 1):
            return None
        return int(region_map[int(y * region_map.shape[0]), int(x * region_map.shape[1])])


def read_region_map(encoded: bytes) -> np.ndarray:
    """uint8 (H, W), from WebP or from the PNG of index format 1."""
    with Image.open(io.BytesIO(encoded), formats=["WEBP", "PNG"]) as image:
        return np.array(image.getchannel(0))


def deepest_point(inside: np.ndarray) -> Point:
    """The middle of the pixel of an (H, W) mask that lies farthest from its edge, in pixels."""
    from scipy import ndimage

    depths = ndimage.distance_transform_edt(np.pad(inside, 1))
    y, x = divmod(int(depths.argmax()), depths.shape[1])
    return x - 0.5, y - 0.5


def as_first_indexed(point: Iterable[float], frame: Frame) -> Point:
    x, y, _ = np.linalg.solve(matrix_of(frame), [*point, 1]).round(5).tolist()
    return x, y


def after_edit(frame: Frame, edit: np.ndarray) -> Frame:
    return json.dumps((edit @ matrix_of(frame))[:2].round(5).ravel().tolist())


def matrix_of(frame: Frame) -> np.ndarray:
    return np.eye(3) if frame is None else np.reshape([*json.loads(frame), 0, 0, 1], (3, 3))
