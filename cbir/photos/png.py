"""PNG, with the colour codes that Pillow passes over."""

import re
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from PIL import Image
from PIL.PngImagePlugin import PngImageFile

if TYPE_CHECKING:
    from cbir.photos.nclx import Primaries, Transfer

_SRGB_PRIMARIES, _SRGB_TRANSFER = 1, 13
_HDR_TRANSFERS = 16, 18  # PQ, HLG
_HDR_CODES_IN_PROFILE = re.compile(rb"(?s)cicp\0{4}(.[\x10\x12]\0.)")
_HDR_PROFILE_NAME = b"ITUR_2100_PQ_FULL\0"  # how PQ was marked before the cICP chunk


def open_png(file: BinaryIO) -> Image.Image:
    codes = _colour_codes(file)
    file.seek(0)
    image = PngImageFile(file)
    # Pillow brings the pixels to 8 bits and leaves the transparent colour as it was stored.
    key, stored = image.info.get("transparency"), image.tile[0].args
    if key is not None and stored == "RGB;16B":
        image.info["transparency"] = tuple(sample >> 8 for sample in key)
    elif key is not None and stored in ("L;2", "L;4") and key < 16:
        image.info["transparency"] = key * (85 if stored == "L;2" else 17)
    profile = image.info.get("icc_profile")
    if (
        not codes
        and isinstance(profile, bytes)
        and (found := _HDR_CODES_IN_PROFILE.search(profile))
    ):
        codes = found[1]
    # Beside HDR codes, a profile is a stand-in for old viewers. Beside others, it says the same.
    if len(codes) == 4 and (codes[1] in _HDR_TRANSFERS or not profile):
        image.info.pop("icc_profile", None)
        image.info["nclx"] = codes[0], codes[1], bool(codes[3])
    elif not profile and "srgb" not in image.info and (space := _stated_space(image.info)):
        image.info["nclx"] = space
    return image


def _stated_space(info: dict[Any, Any]) -> "tuple[Primaries, Transfer] | None":
    """The colour space of the gAMA and cHRM chunks, unless they only restate sRGB or are absurd."""
    if not 0.1 <= (gamma := info.get("gamma", 0)) <= 10:
        return None
    from cbir.photos.nclx import is_wider_or_narrower  # which imports NumPy

    is_usual = abs(2.2 * gamma - 1) < 0.05
    stated = info.get("chromaticity", ())[2:]  # after the white point
    corners = tuple(zip(stated[::2], stated[1::2], strict=False))
    if is_wider_or_narrower(corners):
        return corners, _SRGB_TRANSFER if is_usual else 1 / gamma
    return None if is_usual else (_SRGB_PRIMARIES, 1 / gamma)


def chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """The name of each chunk and the length of its body, at whose start the file is left."""
    start = file.seek(8)
    while len(header := file.read(8)) == 8:
        length, name = struct.unpack(">I4s", header)
        yield name, length
        if name == b"IEND" or not name.isalpha():
            return
        start = file.seek(start + length + 12)


def _colour_codes(file: BinaryIO) -> bytes:
    """Primaries, transfer, matrix and range, as ITU-T H.273 numbers them; or nothing."""
    codes = b""
    for name, _ in chunks(file):
        if name == b"cICP":
            return file.read(4)
        if name == b"iCCP" and file.read(len(_HDR_PROFILE_NAME)) == _HDR_PROFILE_NAME:
            codes = bytes([9, 16, 0, 1])
        if name == b"IDAT":
            break
    return codes
