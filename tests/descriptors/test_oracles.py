"""The fast descriptors against the slow, literal ones."""

import numpy as np
import pytest
import torch

from cbir import descriptors
from cbir.descriptors import color_layout
from tests.descriptors import oracles
from tests.descriptors.photos import batch, describe, scene

ORACLES = {
    "ScalableColor": oracles.scalable_color,
    "ColorStructure": oracles.color_structure,
    "ColorLayout": oracles.color_layout,
    "EdgeHistogram": oracles.edge_histogram,
    "RegionShape": oracles.region_shape,
}
TINY = [(1, 1), (1, 2), (3, 7), (8, 8), (9, 15), (48, 64), (384, 8), (2, 384), (384, 1)]
USUAL = [(69, 71), (70, 70), (111, 133), (256, 384), (363, 365)]


@pytest.fixture(scope="module", params=ORACLES)
def pair(request):
    return getattr(descriptors, request.param)(), ORACLES[request.param]


@pytest.fixture(scope="module")
def colors():
    """Random colours, a lattice that has the greys and pure hues, and those at a rounding tie."""
    random = np.random.default_rng(0).integers(256, size=(100_000, 3))
    lattice = np.mgrid[:256:5, :256:5, :256:5].reshape(3, -1).T
    red, green = np.mgrid[:256, :256].reshape(2, -1)
    blue, rest = np.divmod(128_000 - 299 * red - 587 * green, 114)
    ties = np.stack([red, green, blue], 1)[(rest == 0) & (blue >= 0) & (blue < 256)]
    return np.concatenate([random, lattice, ties]).astype(np.uint8)[None]


@pytest.mark.parametrize("size", TINY + USUAL, ids=str)
def test_equals_the_oracle(pair, size):
    descriptor, oracle = pair
    image = scene(*size)
    assert describe(descriptor, image) == oracle(image)


def test_hsv_bins(colors):
    bins = descriptors.ScalableColor().quantizer(batch(colors))[0]
    np.testing.assert_array_equal(bins, oracles.hsv_bins(colors))


def test_hmmd_bins(colors):
    bins = descriptors.ColorStructure().quantizer(batch(colors))[0]
    np.testing.assert_array_equal(bins, oracles.hmmd_bins(colors))


def test_ycbcr(colors):
    planes = torch.cat(color_layout._ycbcr(batch(colors)))
    np.testing.assert_array_equal(planes, oracles.ycbcr(colors))


def test_layout_quantisation_over_its_whole_range():
    rng = np.random.default_rng(0)
    ramp = np.linspace(-1, 1, 8)
    level = np.arange(256)[:, None, None, None]
    slopes = rng.uniform(-130, 130, (2, 256, 3, 1, 1))
    cells = np.round(level + slopes[0] * ramp + slopes[1] * ramp[:, None])
    values = descriptors.ColorLayout().encode(torch.from_numpy(cells))
    assert values.tolist() == [oracles.layout_values(one) for one in cells]


@pytest.mark.parametrize("height", [*range(8, 18), 300])
def test_every_window_is_counted(height):
    image = scene(height, 21)
    shares = descriptors.ColorStructure().measure(batch(image))[0]
    np.testing.assert_array_equal(shares, oracles.window_shares(image))


def test_edge_ties_fall_as_in_float64():
    # Quarters of 3 x 3 pixels have inexact means, and two grey levels make ties common.
    image = np.random.default_rng(0).choice([0, 33], (210, 210, 1)).repeat(3, 2).astype(np.uint8)
    assert describe(descriptors.EdgeHistogram(), image) == oracles.edge_histogram(image)
