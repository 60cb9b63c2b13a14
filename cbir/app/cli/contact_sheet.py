"""Search results as one picture."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps
from PIL.PngImagePlugin import PngInfo

from cbir.errors import CbirError
from cbir.photos.fonts import caption_font
from cbir.progress import printable

MAX_PHOTOS = 500
FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}
SIGNATURE = "cbir contact sheet"
WIDTH, HEIGHT, CAPTION, GAP = 256, 192, 24, 12


def require_sheet_path(file: Path, root: Path, count: int) -> None:
    """Raises unless a sheet may be written to `file`, which may replace only another sheet."""
    if file.suffix.lower() not in FORMATS:
        raise CbirError(f"a contact sheet's name must end in .jpg or .png, and {file} does not")
    if count > MAX_PHOTOS:
        raise CbirError(f"a contact sheet holds at most {MAX_PHOTOS} photos, not {count:,}")
    if file.is_relative_to(root):
        raise CbirError(f"{file} is inside the photo folder, where nothing is written")
    if file.exists() and not _is_sheet(file):
        raise CbirError(f"{file} exists and is not a contact sheet, so it is left alone")


def _is_sheet(file: Path) -> bool:
    with (
        suppress(OSError, Image.DecompressionBombError),
        Image.open(file, formats=["JPEG", "PNG"]) as image,
    ):
        return image.info.get("comment") in (SIGNATURE, SIGNATURE.encode())
    return False


def write_sheet(file: Path, photos: Sequence[tuple[Image.Image, str]]) -> None:
    """Writes a grid of photos, each captioned with its rank and the end of its path."""
    columns = max(min(len(photos), 5), math.ceil(math.sqrt(len(photos))), 1)
    across, down = WIDTH + GAP, HEIGHT + CAPTION + GAP
    size = columns * across + GAP, math.ceil(len(photos) / columns) * down + GAP
    sheet = Image.new("RGB", size, "#1c1c1e")
    pen = ImageDraw.Draw(sheet)
    font = caption_font(13)
    for number, (photo, path) in enumerate(photos):
        left, top = GAP + number % columns * across, GAP + number // columns * down
        sheet.paste(ImageOps.pad(photo, (WIDTH, HEIGHT), color="#2c2c2e"), (left, top))
        name = printable(path)[-80:]
        while font.getlength(caption := f"{number + 1}  {name}") > WIDTH:
            name = f"…{name[2:]}"
        pen.text((left, top + HEIGHT + 5), caption, fill="#d8d8dc", font=font)
    text = PngInfo()
    text.add_text("comment", SIGNATURE)
    file.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(file, FORMATS[file.suffix.lower()], quality=90, comment=SIGNATURE, pnginfo=text)
