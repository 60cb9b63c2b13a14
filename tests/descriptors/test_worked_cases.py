"""Cases small enough to work out on paper."""

import numpy as np
import pytest

from cbir import descriptors
from tests.descriptors.photos import batch, describe, flat, scene

RED, GREEN, BLUE = [200, 30, 30], [40, 160, 60], [30, 60, 220]


def test_pure_red_is_in_the_last_hue_bin():
    shares = descriptors.ScalableColor().measure(batch(flat((255, 0, 0))))[0]
    assert shares.tolist() == [0] * 255 + [2047]


def test_a_corner_pixel_is_in_one_window_of_four():
    image = flat(0, 9, 9)
    image[0, 0] = 255
    expected = [0] * 256
    expected[224] = 255
    expected[255] = 96  # 81 + (0.25 - 0.195) * 35 / 0.125
    assert describe(descriptors.ColorStructure(), image) == expected


def test_layout_of_white():
    # Y = 234, so its DC is (112 + 42 // 4) // 2.
    assert describe(descriptors.ColorLayout(), flat(255)) == [61, *[16] * 5, 32, 16, 16, 32, 16, 16]


@pytest.mark.parametrize(
    ("block", "edge_type"),
    [
        ([[90, 0], [90, 0]], 0),
        ([[90, 90], [0, 0]], 1),
        ([[90, 45], [45, 0]], 2),
        ([[45, 90], [0, 45]], 3),
        ([[90, 0], [0, 90]], 4),
        ([[6, 0], [5, 0]], 0),
        ([[5, 0], [5, 0]], None),
    ],
)
def test_a_photo_tiled_with_one_block(block, edge_type):
    image = np.tile(np.uint8(block)[..., None], (40, 40, 3))
    expected = [7 * (index == edge_type) for index in range(5)]
    assert describe(descriptors.EdgeHistogram(), image) == expected * 16


@pytest.mark.parametrize("dark_pixels", [0, 1])
def test_a_region_needs_two_pixels(dark_pixels):
    image = flat(128)
    image[0, :dark_pixels] = 127
    assert describe(descriptors.RegionShape(), image) == [0] * 35


def test_a_square_has_only_fourfold_orders_wherever_it_lies():
    images = flat(255), flat(255)
    images[0][:30, :30] = images[1][41:71, 50:80] = 0
    first, second = descriptors.RegionShape()(batch(*images)).tolist()
    assert first == second
    assert {(index + 1) // 3 for index, value in enumerate(first) if value} == {0, 4, 8}


def dominant_colors(image):
    return np.reshape(describe(descriptors.DominantColor(), image), (2, 3))


@pytest.mark.parametrize("color", [[0, 0, 0], [255, 255, 255], [9, 5, 2], RED, BLUE])
@pytest.mark.parametrize("size", [(1, 1), (80, 96)])
def test_a_single_colour_is_repeated(color, size):
    np.testing.assert_allclose(dominant_colors(flat(color, *size)), [color, color], atol=2)


def test_the_two_largest_colours_come_in_order_even_as_fine_stripes():
    image = np.tile(np.uint8([RED, BLUE, GREEN, BLUE, GREEN, BLUE]), (64, 64, 1))
    np.testing.assert_allclose(dominant_colors(image), [BLUE, GREEN], atol=2)


def test_close_shades_merge_and_outweigh_a_larger_colour():
    image = flat(RED, 100, 100)
    image[:30], image[30:60] = 100, 110
    np.testing.assert_allclose(dominant_colors(image), [[105] * 3, RED], atol=2)


def test_a_speck_is_not_a_dominant_colour():
    image = flat(GREEN, 100, 100)
    image[:6, :6] = RED
    np.testing.assert_allclose(dominant_colors(image), [GREEN, GREEN], atol=2)


def test_a_colour_stands_out_of_a_busy_background():
    image = scene(120, 160)
    image[:, :90] = BLUE
    assert np.linalg.norm(dominant_colors(image)[0] - BLUE) < 12
