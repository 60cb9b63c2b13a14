"""The small JPEG that the index keeps of each photo."""

import io
import textwrap

from PIL import Image, ImageDraw

THUMBNAIL = "thumbnail"  # the name of the stage that stores them
THUMBNAIL_SIDE = 256


def encode_thumbnail(photo: Image.Image) -> bytes:
    """A photo's thumbnail as JPEG bytes, which depend on its pixels and on no metadata."""
    small, file = photo.copy(), io.BytesIO()
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.HAMMING)
    small.save(file, "JPEG", quality=80)
    return file.getvalue()


def name_card(name: str) -> Image.Image:
    """A card with an item's name, which stands in for a picture that it lacks."""
    card = Image.new("RGB", (THUMBNAIL_SIDE, THUMBNAIL_SIDE * 3 // 4), "gainsboro")
    middle, text = (card.width / 2, card.height / 2), "\n".join(textwrap.wrap(name[-90:], 16))
    ImageDraw.Draw(card).text(middle, text, "black", anchor="mm", align="center", font_size=22)
    return card


def decode_thumbnail(jpeg: bytes) -> Image.Image:
    return Image.open(io.BytesIO(jpeg), formats=["JPEG"])
