import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.decoding.photo_files import (
    COLOURS,
    assert_quarters,
    display_p3_profile,
    encode,
    grey_ink_profile,
    linear_grey_profile,
    noise,
    png_chunk,
    png_row,
    quarters,
    read,
    tiff,
    with_chunk,
)

pytestmark = pytest.mark.filterwarnings("error")

GREYS = np.array([[0, 64], [128, 255]], np.uint8)
GREYS_AS_RGB = GREYS[..., None].repeat(3, -1)
WHITE = (255, 255, 255)


def p3_in_srgb(colours):
    """By the matrix in CSS Color 4."""
    matrix = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
    light = ((colours / 255 + 0.055) / 1.055) ** 2.4 @ matrix.T
    return (255 * (1.055 * light ** (1 / 2.4) - 0.055)).round()


def with_nclx(content, primaries, transfer):
    if content.startswith(b"\x89PNG"):
        return with_chunk(content, b"cICP", bytes([primaries, transfer, 0, 1]))
    start = content.index(b"colrnclx") + 8
    return content[:start] + struct.pack(">HH", primaries, transfer) + content[start + 4 :]


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("P", "PNG"),
        ("P", "BMP"),
        ("P", "TIFF"),
    ],
)
@pytest.mark.parametrize("long_side", [384, 16])
def test_colour_modes(mode, kind, long_side):
    image = quarters().quantize() if mode == "P" else quarters().convert(mode)
    assert_quarters(read(encode(image, kind), long_side=long_side))


def test_lab():
    assert_quarters(read(encode(quarters().convert("LAB"), "TIFF")), tolerance=10)


@pytest.mark.parametrize(
    ("kind", "options"), [("PNG", {}), ("BMP", {}), ("TIFF", {"compression": "group4"})]
)
def test_one_bit(kind, options):
    bits = np.eye(2, dtype=bool)
    pixels = read(encode(quarters(colours=bits), kind, **options))
    assert_quarters(pixels, 255 * bits[..., None].repeat(3, -1), tolerance=0)


@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("dtype", "white"),
    [
        ("u2", 65535),
        ("i4", 255),
        ("i4", 65535),
        ("i4", 2**31 - 1),
        ("f4", 1),
        ("f4", 255),
        ("f4", 9),
    ],
)
def test_deep_grey_tiff(dtype, white, order, deflate):
    samples = (np.asarray(quarters(colours=GREYS)) / 255 * white).astype(dtype)
    assert_quarters(read(tiff(samples, order=order, deflate=deflate)), GREYS_AS_RGB, tolerance=0)


def test_unsigned_32_bits():
    samples = np.asarray(quarters(colours=GREYS)).astype(np.uint32) * 0x01010101
    assert_quarters(read(tiff(samples), long_side=16), GREYS_AS_RGB, tolerance=0)


def test_values_that_are_not_numbers_are_black():
    samples = np.array([[np.nan, np.inf, 0.2, 1]], np.float32)
    assert read(tiff(samples))[0, :, 0].tolist() == [0, 0, 51, 255]


@pytest.mark.parametrize("long_side", [384, 16])
@pytest.mark.parametrize("kind", ["PNG", "HEIF"])
def test_dark_16_bit_grey_stays_dark(kind, long_side):
    image = quarters(colours=(GREYS // 16).astype(np.uint16) * 257)
    assert_quarters(read(encode(image, kind), long_side=long_side), GREYS_AS_RGB // 16, 1)


def test_16_bit_tiff_in_which_zero_is_white():
    assert read(tiff(np.array([[0, 65535]], np.uint16), {262: [0]}))[0, :, 0].tolist() == [255, 0]


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("deflate", [False, True])
@pytest.mark.parametrize("order", "<>")
def test_16_bit_rgb_tiff(order, deflate, planar):
    samples = np.asarray(quarters()).astype(np.uint16) * 256 + 7
    assert_quarters(read(tiff(samples, order=order, deflate=deflate, planar=planar)), tolerance=0)


@pytest.mark.parametrize("long_side", [384, 16])
@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_alpha_is_laid_on_white(kind, long_side):
    alpha = np.array([[[0], [255]], [[128], [255]]], np.uint8)
    content = encode(quarters(colours=np.dstack([COLOURS, alpha])), kind)
    expected = 255 - (255 - COLOURS) * (alpha / 255)
    assert_quarters(read(content, long_side=long_side), expected)


@pytest.mark.parametrize("long_side", [384, 16])
@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "GIF"), ("P", "PNG"), ("RGB", "PNG"), ("L", "PNG")]
)
def test_transparent_colour(mode, kind, long_side):
    image = quarters().quantize() if mode == "P" else quarters().convert(mode)
    expected = np.array(image.convert("RGB"))[16::32, 24::48]
    expected[0, 0] = WHITE
    content = encode(image, kind, transparency=image.getpixel((0, 0)))
    assert_quarters(read(content, long_side=long_side), expected, tolerance=1)


@pytest.mark.parametrize(
    ("row", "depth", "colour_type", "key", "second"),
    [
        (b"\0\0\0\x80", 8, 4, None, 127),
        (b"\0\1", 8, 3, b"\0\x80", 127),
        (bytes([0b01_10_0000]), 2, 0, b"\0\1", 170),
        (b"\x35", 4, 0, b"\0\3", 85),
        (b"\x12\x34\x40\x40", 16, 0, b"\x12\x34", 64),
        (b"\x12\x34" * 3 + b"\x40\x40" * 3, 16, 2, b"\x12\x34" * 3, 64),
    ],
)
def test_png_whose_first_pixel_is_transparent(row, depth, colour_type, key, second):
    palette = png_chunk(b"PLTE", bytes(6)) if colour_type == 3 else b""
    extra = palette + (png_chunk(b"tRNS", key) if key else b"")
    assert read(png_row(row, 2, depth, colour_type, extra)).tolist() == [[[255] * 3, [second] * 3]]


def test_hidden_colour_does_not_bleed_when_shrinking():
    stripes = np.tile(np.array([[(255, 0, 0, 0), (*WHITE, 255)]], np.uint8), (60, 30, 1))
    assert read(encode(Image.fromarray(stripes), "PNG"), long_side=25).min() >= 254


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_display_p3(kind, mode):
    image = quarters().convert("RGB" if kind == "JPEG" else mode)
    content = encode(image, kind, icc_profile=display_p3_profile())
    assert_quarters(read(content), p3_in_srgb(COLOURS))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
def test_display_p3_by_code(kind):
    assert_quarters(read(with_nclx(encode(quarters(), kind), 12, 13)), p3_in_srgb(COLOURS))


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "PNG"])
@pytest.mark.parametrize(("transfer", "grey_card", "paper"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_high_dynamic_range(kind, transfer, grey_card, paper):
    signal = (255 * np.array([[0, grey_card], [paper, 1]])).round().astype(np.uint8)
    content = encode(quarters(colours=signal).convert("RGB"), kind)
    expected = np.array([[0, 100], [240, 255]])[..., None].repeat(3, -1)
    assert_quarters(read(with_nclx(content, 9, transfer)), expected)


def test_pngs_hdr_codes_outrank_its_profile():
    grey_card = Image.new("RGB", (8, 8), (97, 97, 97))
    content = with_nclx(encode(grey_card, "PNG", icc_profile=display_p3_profile()), 9, 16)
    assert np.array_equal(read(content), read(with_nclx(encode(grey_card, "PNG"), 9, 16)))


def with_gamma(gamma, *chunks):
    content = with_chunk(encode(Image.fromarray(GREYS), "PNG"), b"gAMA", struct.pack(">I", gamma))
    for name, body in chunks:
        content = with_chunk(content, name, body)
    return content


def test_a_png_of_linear_light_is_brightened():
    assert read(with_gamma(100_000))[..., 0].tolist() == [[0, 137], [188, 255]]


@pytest.mark.parametrize(
    "content",
    [
        with_gamma(45_455),
        with_gamma(0),
        with_gamma(100_000, (b"sRGB", b"\0")),
        with_gamma(45_455, (b"cHRM", bytes(32))),
    ],
    ids=["usual", "zero", "overruled", "no primaries"],
)
def test_a_png_whose_chunks_say_nothing_new_is_unchanged(content):
    assert np.array_equal(read(content), GREYS_AS_RGB)


def test_a_png_with_wide_primaries():
    colours = np.array([[[180, 90, 70], [90, 160, 100]]], np.uint8)
    p3 = struct.pack(">8I", 31_270, 32_900, 68_000, 32_000, 26_500, 69_000, 15_000, 6_000)
    content = with_chunk(encode(Image.fromarray(colours), "PNG"), b"cHRM", p3)
    content = with_chunk(content, b"gAMA", struct.pack(">I", 45_455))
    assert np.abs(read(content) - p3_in_srgb(colours)).max() <= 1


def test_png_of_narrow_range():
    row = bytes([16] * 3 + [235] * 3)
    assert read(png_row(row, 2, 8, 2, png_chunk(b"cICP", b"\1\15\0\0")))[0, :, 0].tolist() == [
        0,
        255,
    ]


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_profile(kind):
    cyan = Image.new("CMYK", (8, 8), (255, 0, 0, 0))
    np.testing.assert_allclose(
        read(encode(cyan, kind, icc_profile=grey_ink_profile())), 119, atol=2
    )


def test_grey_profile():
    content = encode(Image.new("L", (8, 8), 55), "PNG", icc_profile=linear_grey_profile())
    np.testing.assert_allclose(read(content), 128, atol=1)


def test_srgb_profile_changes_nothing():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(read(encode(noise(), "PNG", icc_profile=profile)), noise())


@pytest.mark.parametrize(
    ("mode", "profile"),
    [
        ("RGB", b"not a profile"),
        ("RGB", display_p3_profile()[:200]),
        ("RGB", grey_ink_profile()),
        ("RGB", linear_grey_profile()),
        ("L", display_p3_profile()),
        ("CMYK", display_p3_profile()),
    ],
    ids=["junk", "cut", "CMYK on RGB", "grey on RGB", "RGB on grey", "RGB on CMYK"],
)
def test_broken_or_mismatched_profile(mode, profile):
    image = quarters().convert(mode)
    pixels = read(encode(image, "TIFF", icc_profile=profile))
    np.testing.assert_allclose(pixels.astype(int), image.convert("RGB"), atol=1)
