"""The font for captions that are drawn on pictures."""

from pathlib import Path

from PIL import ImageFont


def caption_font(size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font, which covers more scripts than Pillow's."""
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size)
