"""Flat polygon drawings, placed on a canvas with smooth edges."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw

from cbir.datasets.demo.canvas import Canvas
from cbir.datasets.demo.labels import Label

_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16)


@cache
def _outline(text: str, rounded: bool) -> np.ndarray:
    points = np.array([complex(*map(float, pair.split(","))) for pair in text.split()])
    for _ in range(2 * rounded):  # Chaikin's corner cutting
        following = np.roll(points, -1)
        points = np.column_stack([3 * points + following, points + 3 * following]).ravel() / 4
    return points


class Sprite:
    """A drawing whose points are x + iy, y upwards, from where the thing meets the ground.

    Each shape takes the `label` that is set when it is drawn.
    """

    def __init__(self, label: Label) -> None:
        self.label = label
        self._shapes: list[tuple[np.ndarray, np.ndarray, Label]] = []

    def add(self, colour: np.ndarray, points: np.ndarray) -> None:
        self._shapes.append((points, colour, self.label))

    def polygon(self, colour: np.ndarray, *outlines: str, rounded: bool = False) -> None:
        for outline in outlines:
            self.add(colour, _outline(outline, rounded))

    def box(self, colour: np.ndarray, x: float, y: float, width: float, height: float) -> None:
        self.add(colour, complex(x, y) + np.array([0, width, width + height * 1j, height * 1j]))

    def disc(self, colour: np.ndarray, x: float, y: float, radius: float) -> None:
        self.add(colour, complex(x, y) + radius * _CIRCLE)

    def place(
        self,
        canvas: Canvas,
        x: float,
        y: float,
        scale: float,
        tilt: float = 0,
        grain: float = 0.025,
    ) -> None:
        """Draw at `scale` pixels a unit, facing left or right at random."""
        outlines, colours, labels = zip(*self._shapes, strict=True)
        points = np.concatenate(outlines) * scale * np.exp(1j * tilt)
        xs, ys = x + points.real * (1 if canvas.chance(0.5) else -1), y - points.imag
        rows, columns = canvas.window(xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
        width, height = columns.stop - columns.start, rows.stop - rows.start
        if not width or not height:
            return
        oversampling = 3 if width * height < 6000 else 2
        corners = np.column_stack([xs - columns.start, ys - rows.start]) * oversampling
        coordinates = corners.ravel().tolist()
        lit = canvas.lit(np.stack(colours)).reshape(-1, 3)
        inks = (lit.clip(0, 1) * 255).astype(int).tolist()

        size = (width * oversampling, height * oversampling)
        picture, mask = Image.new("RGBa", size), Image.new("L", size)
        draw_picture, draw_mask = ImageDraw.Draw(picture), ImageDraw.Draw(mask)
        end = 0
        for outline, ink, label in zip(outlines, inks, labels, strict=True):
            start, end = end, end + 2 * len(outline)
            draw_picture.polygon(coordinates[start:end], (*ink, 255))
            draw_mask.polygon(coordinates[start:end], int(label))

        layer = np.asarray(picture.reduce(oversampling)).transpose(2, 0, 1)
        layer = layer.astype(np.float32, order="C")
        ids = np.asarray(mask)[1::oversampling, 1::oversampling]
        texture = 1 + grain * canvas.noise(height, 0.9, 8, columns=width)
        colour = layer[:3] * (texture / np.maximum(layer[3], 1))
        canvas.paint(colour, layer[3] / 255, None, rows.start, columns.start)
        np.copyto(canvas.mask[rows, columns], ids, where=ids > 0)
