"""A photo with its region boundaries and category colours: the paper's figure 1."""

import colorsys
import zlib
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from cbir.photos.fonts import caption_font
from cbir.progress import printable
from cbir.regions.classifier import THRESHOLD
from cbir.regions.labeller import Regions

COLOURS = {
    "brick": "#c0392b", "cloud": "#b9a9e6", "fur": "#ff8c1a", "grass": "#8ee03c",
    "ice": "#b8fff5", "road": "#7d8590", "rock": "#94704f", "sand": "#f7dc6f",
    "skin": "#ffa8b8", "tree": "#14803c", "water": "#1f4fe0", "cloth": "#d633c4",
    "internal_wall": "#cfc7a0", "tarmac": "#4b4468", "wood": "#6b3410", "sky": "#5cbcff",
}  # fmt: skip
# Where a region is both, the narrower category is the one shown.
WITHIN = {"cloud": "sky", "tarmac": "road"}
PANEL_SIDE, GAP, LINE = 384, 6, 22


def colour_of(category: str) -> tuple[int, ...]:
    if category in COLOURS:
        return ImageColor.getrgb(COLOURS[category])
    hue = zlib.crc32(category.encode()) / 2**32
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(hue, 0.85, 1))


def winners(regions: Regions, favoured: Sequence[str] = ()) -> list[str | None]:
    """Each region's category, or None if no membership reaches the threshold.

    A `favoured` category that reaches it beats all the others.
    """
    names, scores = regions.categories, regions.scores.numpy(force=True).copy()
    for narrow, wide in WITHIN.items():
        if narrow in names and wide in names:
            scores[scores[:, names.index(narrow)] >= THRESHOLD, names.index(wide)] = 0
    scores += (scores >= THRESHOLD) & [name in favoured for name in names]
    return [names[row.argmax()] if row.max() >= THRESHOLD else None for row in scores]


def overlay(photo: Image.Image, regions: Regions, numbered: bool = False) -> Image.Image:
    """Draws the photo with its boundaries, beside it its categories' colours, and a key."""
    from scipy import ndimage

    scale = PANEL_SIDE / max(photo.size) * (2 if numbered else 1)
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    pixels = np.asarray(photo.convert("RGB").resize(size))
    small_map = Image.fromarray(regions.map.byte().numpy(force=True))
    ids = np.asarray(small_map.resize(size, Image.Resampling.NEAREST))
    border = (np.diff(ids, axis=0, append=ids[-1:]) | np.diff(ids, axis=1, append=ids[:, -1:])) > 0
    names = winners(regions)
    palette = np.array([colour_of(name) if name else (0, 0, 0) for name in names])
    grey = pixels.mean(axis=2, keepdims=True)
    left = np.where(border[..., None], 0.25 * pixels + 190, pixels)
    right = np.where(border[..., None], 0.6, 1) * (0.7 * palette[ids] + 0.3 * grey)

    areas = np.bincount(ids.ravel(), minlength=len(names))
    shown = list(dict.fromkeys(n for at in np.argsort(-areas) if (n := names[at])))
    width = max(2 * size[0] + GAP, 300)
    columns = width // 100
    picture = Image.new("RGB", (width, size[1] + LINE * -(-len(shown) // columns) + GAP), "white")
    for number, panel in enumerate((left, right)):
        picture.paste(Image.fromarray(panel.astype(np.uint8)), (number * (size[0] + GAP), 0))
    pen, font = ImageDraw.Draw(picture), caption_font(12)
    for number, name in enumerate(shown):
        x, y = GAP + number % columns * 100, size[1] + GAP + number // columns * LINE
        pen.rectangle((x, y, x + 13, y + 13), colour_of(name))
        pen.text((x + 18, y), printable(name)[:13], "black", font)
    depths = ndimage.distance_transform_edt(np.pad(~border, 1))[1:-1, 1:-1]
    for region in np.flatnonzero(areas > ids.size / 300) if numbered else ():
        y, x = divmod(int(np.where(ids == region, depths, -1).argmax()), size[0])
        pen.text((x, y), str(region), "white", font, "mm", stroke_width=2, stroke_fill="black")
    return picture
