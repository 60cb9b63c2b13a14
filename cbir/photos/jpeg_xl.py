"""JPEG XL. imagecodecs gives the pixels alone, so their size and colour space are read here."""

from io import SEEK_END
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from cbir.photos.deferred import DeferredImage
from cbir.photos.isobmff import boxes
from cbir.photos.jpeg import in_one_block
from cbir.photos.nclx import Primaries, Transfer
from cbir.photos.samples import image_of

_HEADER_BYTES = 4096
_RATIOS = {1: (1, 1), 2: (12, 10), 3: (4, 3), 4: (3, 2), 5: (16, 9), 6: (5, 4), 7: (2, 1)}
_SRGB_PRIMARIES, _SRGB_CURVE, _LINEAR = 1, 13, 8  # as in ITU-T H.273
_ALPHA, _SPOT_COLOUR, _FILTER_ARRAY = 0, 2, 5  # kinds of extra channel
_GREY, _XYB = 1, 2  # colour spaces
_CUSTOM = 2


def open_jpeg_xl(file: BinaryIO) -> Image.Image:
    start, info, was_jpeg = file.read(_HEADER_BYTES), dict[str, Any](), False
    if not start.startswith(b"\xff\x0a"):
        start = b""
        for kind, length in boxes(file):
            was_jpeg |= kind == b"jbrd"
            if kind in (b"jxlc", b"jxlp") and len(start) < _HEADER_BYTES:
                start += file.read(min(length, _HEADER_BYTES))[4 * (kind == b"jxlp") :]
            elif kind == b"Exif":
                body = file.read(length)
                info["exif"] = body[4 + int.from_bytes(body[:4]) :]
            elif kind == b"xml ":
                info["xmp"] = file.read(length)
    header = _Header(start)
    transfer = _SRGB_CURVE if header.transfer == _LINEAR else header.transfer  # see `image_of`
    info |= {"orientation": header.orientation, "nclx": (header.primaries, transfer)}
    memory = 40 * header.size[0] * header.size[1] + file.seek(0, SEEK_END)
    return DeferredImage(header.size, lambda: _decode(file, header, was_jpeg), memory, info)


def _decode(file: BinaryIO, header: "_Header", was_jpeg: bool) -> Image.Image:
    import imagecodecs

    file.seek(0)
    content = file.read()
    if was_jpeg and header.has_profile:  # which only the rebuilt JPEG gives up
        return in_one_block(bytes(imagecodecs.jpegxl_decode_jpeg(content, numthreads=1)))
    samples = imagecodecs.jpegxl_decode(content, 0, keeporientation=True, numthreads=1)
    if samples.ndim == 3 and samples.shape[:2] != header.size[::-1]:  # a plane a channel
        samples = samples.transpose(1, 2, 0)
    samples = np.atleast_3d(samples)
    mode = "L" if header.is_grey else "RGB"
    white = 1 if samples.dtype.kind == "f" else 2**header.bits - 1
    has_alpha = _ALPHA in header.extra_channels and samples.shape[2] == len(mode) + 1
    opacity, is_linear = samples[..., -1] if has_alpha else None, header.transfer == _LINEAR
    return image_of(samples, mode, white, opacity, white, header.is_premultiplied, is_linear)


class _Header:
    """The codestream's SizeHeader and ImageMetadata (ISO/IEC 18181-1), as far as its colours."""

    def __init__(self, codestream: bytes) -> None:
        self._unread = int.from_bytes(codestream[2:], "little")
        self.orientation, self.bits = 1, 8
        self.primaries: Primaries = _SRGB_PRIMARIES
        self.transfer: Transfer = _SRGB_CURVE
        self.is_grey = self.has_profile = self.is_premultiplied = False
        self.extra_channels: list[int] = []
        self.size = self._size()
        if self._read_bits(1):  # all is as by default
            return
        if self._read_bits(1):
            self._extra_fields()
        self.bits = self._bit_depth()
        self._read_bits(1)
        count = self._read_u32((0, 0), (1, 0), (2, 4), (1, 12))
        self.extra_channels = [self._extra_channel() for _ in range(count)]
        is_xyb = self._read_bits(1)
        if not self._read_bits(1):
            self._colour_encoding()
        if is_xyb and self.has_profile:  # libjxl's choice when it is given no colour manager
            self.transfer = _LINEAR

    def _read_bits(self, count: int) -> int:
        self._unread, value = divmod(self._unread, 1 << count)
        return value

    def _read_u32(self, *codes: tuple[int, int]) -> int:
        """Reads a U32 field, whose first two bits pick an (offset, bits that follow)."""
        offset, count = codes[self._read_bits(2)]
        return offset + self._read_bits(count)

    def _enum(self) -> int:
        return self._read_u32((0, 0), (1, 0), (2, 4), (18, 6))

    def _size(self, is_preview: bool = False) -> tuple[int, int]:
        in_eighths = self._read_bits(1)

        def side() -> int:
            if is_preview and in_eighths:
                return 8 * self._read_u32((16, 0), (32, 0), (1, 5), (33, 9))
            if is_preview:
                return self._read_u32((1, 6), (65, 8), (321, 10), (1345, 12))
            if in_eighths:
                return 8 * (1 + self._read_bits(5))
            return self._read_u32((1, 9), (1, 13), (1, 18), (1, 30))

        height, ratio = side(), _RATIOS.get(self._read_bits(3))
        return height * ratio[0] // ratio[1] if ratio else side(), height

    def _extra_fields(self) -> None:
        self.orientation = 1 + self._read_bits(3)
        for is_preview in (False, True):  # the size at which to show it, and the preview's
            if self._read_bits(1):
                self._size(is_preview)
        if self._read_bits(1):  # an animation's ticks a second, loops and time codes
            self._read_u32((100, 0), (1000, 0), (1, 10), (1, 30))
            self._read_u32((1, 0), (1001, 0), (1, 8), (1, 10))
            self._read_u32((0, 0), (0, 3), (0, 16), (0, 32))
            self._read_bits(1)

    def _bit_depth(self) -> int:
        if not self._read_bits(1):
            return self._read_u32((8, 0), (10, 0), (12, 0), (1, 6))
        bits = self._read_u32((32, 0), (16, 0), (24, 0), (1, 6))
        self._read_bits(4)  # a float's exponent
        return bits

    def _extra_channel(self) -> int:
        if self._read_bits(1):
            return _ALPHA
        kind = self._enum()
        self._bit_depth()
        self._read_u32((0, 0), (3, 0), (4, 0), (1, 3))  # subsampling
        self._read_bits(8 * self._read_u32((0, 0), (0, 4), (16, 5), (48, 10)))  # name
        if kind == _ALPHA:
            self.is_premultiplied = bool(self._read_bits(1))
        elif kind == _SPOT_COLOUR:
            self._read_bits(64)
        elif kind == _FILTER_ARRAY:
            self._read_u32((1, 0), (0, 2), (3, 4), (19, 8))
        return kind

    def _colour_encoding(self) -> None:
        self.has_profile = bool(self._read_bits(1))
        space = self._enum()
        self.is_grey = space == _GREY
        if self.has_profile or space == _XYB:
            return
        self._chromaticities(1)  # the white point
        if not self.is_grey:
            self.primaries = self._chromaticities(3)
        has_gamma = self._read_bits(1)
        self.transfer = 10**7 / self._read_bits(24) if has_gamma else self._enum()

    def _chromaticities(self, count: int) -> Primaries:
        code = self._enum()
        if code != _CUSTOM:
            return code
        return tuple((self._coordinate(), self._coordinate()) for _ in range(count))

    def _coordinate(self) -> float:
        packed = self._read_u32((0, 19), (1 << 19, 19), (1 << 20, 20), (1 << 21, 21))
        return (-(packed + 1) // 2 if packed % 2 else packed // 2) / 10**6
