"""A picture and its mask, always painted together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir.datasets.demo.labels import Label
from cbir.datasets.demo.textures import TILE, mix, noise_tile, ramp, rgb


@dataclass
class Canvas:
    """A scene's pixels and mask, with its random numbers.

    `haze` is the colour of far things and `tint` that of the light. Distances run 0 to 1.
    """

    rng: np.random.Generator
    width: int
    height: int
    horizon: int

    def __post_init__(self) -> None:
        self.pixels = np.zeros((3, self.height, self.width), np.float32)
        self.mask = np.full((self.height, self.width), Label.SKY, np.uint8)
        self.x = np.arange(self.width, dtype=np.float32)
        self.y = np.arange(self.height, dtype=np.float32)[:, None]
        self.haze = self.tint = rgb("ffffff")
        self.sun_x = self.width * self.between(0.15, 0.85)
        self.glitter: np.ndarray | None = None

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def count(self, least: int, most: int) -> int:
        return int(self.between(least, most + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[str]) -> str:
        return options[self.count(0, len(options) - 1)]

    def colour(self, codes: str) -> np.ndarray:
        """One of the hex codes, a little altered."""
        return rgb(self.pick(codes.split())) * (0.95 + 0.1 * self.rng.random((3, 1, 1), np.float32))

    def lit(self, colour: np.ndarray, distance: float = 0) -> np.ndarray:
        return mix(colour * self.tint, self.haze, distance)

    def row(self, nearness: float) -> float:
        """The row that lies this share of the way from the horizon to the bottom."""
        return self.horizon + nearness * (self.height - self.horizon)

    def noise(
        self, rows: int, smoothness: float, largest: float, stretch: float = 1, columns: int = 0
    ) -> np.ndarray:
        columns = columns or self.width
        top, left = self.count(0, TILE - rows), self.count(0, TILE - columns)
        return noise_tile(smoothness, largest, stretch)[top : top + rows, left : left + columns]

    def window(self, left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
        """The rows and columns of a box, cut to the picture."""
        return (
            slice(*(min(max(int(edge), 0), self.height) for edge in (top, bottom))),
            slice(*(min(max(int(edge), 0), self.width) for edge in (left, right))),
        )

    def paint(
        self,
        colour: np.ndarray,
        cover: np.ndarray,
        label: Label | np.ndarray | None,
        top: int = 0,
        left: int = 0,
    ) -> None:
        """Blend by `cover`, cut to 0..1. A pixel more than half covered takes the label."""
        rows, columns = slice(top, top + cover.shape[0]), slice(left, left + cover.shape[1])
        pixels = self.pixels[:, rows, columns]
        change = colour - pixels
        change *= ramp(cover)
        pixels += change
        if label is not None:
            np.copyto(self.mask[rows, columns], np.uint8(label), where=cover > 0.5)

    def shadow(self, x: float, y: float, radius: float) -> None:
        rows, columns = self.window(x - radius, y - radius / 6, x + radius + 1, y + radius / 6 + 1)
        reach = ((self.x[columns] - x) ** 2 + 36 * (self.y[rows] - y) ** 2) / radius**2
        self.pixels[:, rows, columns] *= 1 - 0.4 * ramp(2 - 2 * reach)
