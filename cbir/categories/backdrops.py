"""Generated pictures of no category: plain backgrounds, and drawings and text on them."""

import colorsys
import string
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZES = ((384, 256), (256, 384), (256, 256), (384, 288), (192, 128))

Colour = tuple[int, ...]


def backdrop(random: Random) -> Image.Image:
    """A plain picture like paper or a wall: mostly white or black, at times unevenly lit."""
    white, black = (random.choice([end, end, abs(end - random.randrange(20))]) for end in (255, 0))
    greys = [(level,) * 3 for level in (white, black, random.randrange(256))]
    colours = [*greys, _colour(random, 0.25, 0.8), _colour(random, 1, 0.1)]
    (colour,) = random.choices(colours, [3, 2, 1, 3, 2])
    width, height = random.choice(SIZES)
    noise = np.random.default_rng(random.getrandbits(32))
    light = np.zeros((height, width, 1))
    if random.random() < 0.3:
        knots = Image.fromarray(noise.normal(0, 3, (3, 3)).astype(np.float32))
        light += np.asarray(knots.resize((width, height), Image.Resampling.BICUBIC))[..., None]
        light += noise.normal(0, random.uniform(0, 2), light.shape)
    return Image.fromarray((light + colour).round().clip(0, 255).astype(np.uint8))


def drawing(random: Random) -> Image.Image:
    """A backdrop with shapes, lines or text."""
    picture = backdrop(random)
    pen, ink = ImageDraw.Draw(picture), random.choice([(0, 0, 0), _colour(random, 1, 0)])
    spread = random.uniform(0.1, 0.3)

    def point() -> tuple[float, float]:
        x, y = (side * random.gauss(0.5, spread) for side in picture.size)
        return x, y

    for kind in random.choices(random.sample(["blob", "disc", "line", "text"], 2), k=12):
        points, width = [point() for _ in range(random.randint(3, 6))], random.randint(1, 4)
        if kind == "blob":
            pen.polygon(points, _colour(random, 1, 0.2), ink, width)
        elif kind == "disc":
            pen.circle(points[0], random.uniform(4, 40), _colour(random, 1, 0.2), ink, width)
        elif kind == "line":
            pen.line(points, ink, width, "curve")
        else:
            text = "".join(random.choices(string.ascii_letters + " " * 10, k=random.randint(4, 40)))
            pen.text(points[0], text, ink, anchor="mm", font_size=random.randint(8, 26))
        if random.random() < 0.12:
            break
    return picture.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.8)))


def _colour(random: Random, most_saturation: float, least_value: float) -> Colour:
    hsv = random.random(), random.uniform(0, most_saturation), random.uniform(least_value, 1)
    return tuple(round(255 * channel) for channel in colorsys.hsv_to_rgb(*hsv))
