from math import log, log10, sqrt

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image

from cbir.regions.classifier import RegionClassifier
from cbir.regions.colour_statistics import A_CENTRES, B_CENTRES, describe_colour
from cbir.regions.geometry import describe_geometry
from cbir.regions.planes import to_lab
from cbir.regions.properties import FIELDS, RegionProperties
from cbir.regions.runs import Runs
from cbir.regions.tally import Tally
from cbir.regions.texture_statistics import describe_gradients, describe_patterns

COUNT = 4


def describe(photo, labels, ridges=0):
    pixels = torch.from_numpy(photo.astype(np.uint8)).permute(2, 0, 1)[None]
    maps = np.stack(np.broadcast_arrays(labels, 0, ridges)).astype(np.uint8)
    return RegionProperties()(pixels, torch.from_numpy(maps)[None])[0].double().numpy()


def batched(planes):
    return torch.from_numpy(planes)[None]


def lab_of(rgb):
    return to_lab(batched(rgb).permute(0, 3, 1, 2))[0].numpy()


def tally_and_runs(labels):
    tally = Tally.of(batched(labels), [COUNT])
    return tally, Runs(batched(labels), tally)


@pytest.fixture(params=range(3))
def scene(request):
    """Random CIELAB planes, and blocky regions in several pieces."""
    rng = np.random.default_rng(request.param)
    labels = rng.permutation(np.arange(20) % COUNT).reshape(4, 5).repeat(4, 0).repeat(5, 1)
    labels = labels[:, request.param :]  # each remainder of a division into thirds
    return lab_of(rng.integers(0, 256, (*labels.shape, 3), np.uint8)), labels.astype(np.uint8)


def test_the_fields_are_those_that_the_shipped_weights_read():
    widths = [(name, field.stop - field.start) for name, field in FIELDS.items()]
    assert widths == list(RegionClassifier.load("classic").fields.items())


def test_the_fields_partition_the_columns():
    columns = list(range(describe(np.zeros((4, 4, 3)), np.zeros((4, 4))).shape[1]))
    assert [column for field in FIELDS.values() for column in columns[field]] == columns
    assert FIELDS["position"].stop == len(columns) == 128


def test_known_colours_in_cielab():
    rgb = np.array([[[0, 0, 0], [255, 255, 255], [255, 0, 0], [0, 0, 255]]], np.uint8)
    expected = [[0, 0, 0], [100, 0, 0], [53.24, 80.09, 67.2], [32.3, 79.19, -107.86]]
    assert_allclose(lab_of(rgb)[:, 0].T, expected, atol=0.1)


def test_a_white_bar_worked_by_hand():
    labels = np.zeros((12, 12))
    labels[:2, :8] = 1
    bar = describe(255 * np.stack([labels] * 3, 2), labels)[1]
    histogram = np.zeros(32)
    histogram[[6, 7 + 12]] = 1  # the lightest bin, and the grey in the middle of 5 x 5
    expected = {
        "colour_histogram": histogram,
        "colour_covariance": [1] + [0] * 13,
        "shape": [log10(1 / 9), log10(20 / 12), log(20 / 16), 0.8, 0, 60 / 68, 0, log(4), 1],
        "position": [0.5, 0.5] + [0] * 7 + [1 / 3, 1 / 12, 0, 1 / 6],
    }
    for name, values in expected.items():
        assert_allclose(bar[FIELDS[name]], values, atol=2e-3, err_msg=name)


@pytest.mark.parametrize(("axis", "cosine"), [(0, -1), (1, 1)])
def test_stripes_have_their_orientation_at_every_scale(axis, cosine):
    wave = 128 + 100 * np.sin(np.indices((192, 256, 3))[axis] / 6)
    texture = describe(wave, np.zeros((192, 256)))[0, FIELDS["texture"]]
    for first in 4, 23, 42, 51:
        assert_allclose(texture[first + 2 : first + 5], [cosine, 1, 1], atol=0.06)


def test_ridge_density_is_by_orientation():
    ridges = np.zeros((8, 8))
    ridges[::4] = 3
    texture = describe(np.zeros((8, 8, 3)), np.zeros((8, 8)), ridges)[0, FIELDS["texture"]]
    assert_allclose(texture[:4], [0, 0, 0.5, 0])


def test_properties_hardly_depend_on_the_photos_size():
    blobs = Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8))
    described = []
    for width, height in (192, 128), (384, 256):
        y, x = np.indices((height, width))
        photo = np.array(blobs.resize((width, height), Image.Resampling.BICUBIC))
        described.append(describe(photo, (x < width // 4) & (y < height // 2)))
    assert_allclose(*described, atol=0.06)


def test_colour_agrees_with_an_oracle(scene):
    lab, labels = scene
    histograms, moments = describe_colour(batched(lab), *tally_and_runs(labels))

    def memberships(values, centres):
        return np.array([np.interp(values, centres, peak) for peak in np.eye(len(centres))])

    for region in range(COUNT):
        light, a, b = colours = lab[:, labels == region].astype(float)
        joint = memberships(a, A_CENTRES) @ memberships(b, B_CENTRES).T / len(a)
        shares = [*memberships(light, np.linspace(0, 100, 7)).mean(1), *joint.flat]
        assert_allclose(histograms[region] ** 2, shares, atol=2e-3)

        covariance = np.cov([*colours, np.nonzero(labels == region)[0]], bias=True)
        spreads = np.sqrt(covariance.diagonal() + 0.25)
        correlation, ab = covariance / np.outer(spreads, spreads), colours[1:].mean(1)
        expected = [
            light.mean() / 50 - 1,
            *np.arcsinh(ab / 8),
            *np.log1p(colours.std(1)),
            *correlation[np.triu_indices(3, 1)],
            *ab / (np.hypot(*ab) + 2),
            *correlation[3, :3],
        ]
        assert_allclose(moments[region], expected, atol=1e-9)


def test_geometry_agrees_with_an_oracle(scene):
    lab, labels = scene
    edges, (height, width) = lab[0] > 70, labels.shape
    _, runs = tally_and_runs(labels)
    shapes, positions = describe_geometry(batched(labels), batched(edges).byte(), runs)
    for region in range(COUNT):
        mask, walls = np.pad(labels == region, 1), np.pad(edges, 1)
        across, along = mask[1:] != mask[:-1], mask[:, 1:] != mask[:, :-1]
        boundary = across.sum() + along.sum()
        on_edge = (walls[1:] | walls[:-1])[across].sum()
        on_edge += (walls[:, 1:] | walls[:, :-1])[along].sum()
        y, x = np.nonzero(labels == region)
        (xx, xy), (_, yy) = moments = np.cov(x, y, bias=True) + np.eye(2) / 12
        short, long = np.sqrt(12 * np.linalg.eigvalsh(moments))
        shape = [
            *np.log10([len(x) / labels.size, boundary / sqrt(labels.size)]),
            log(boundary / 4 / sqrt(len(x))),
            *np.divide([across.sum(), on_edge], boundary),
            *np.divide([xx - yy, 2 * xy], xx + yy),
            log(long / short),
            len(x) / (long * short),
        ]
        assert_allclose(shapes[region], shape, atol=1e-9)

        down, right = (y + 0.5) / height, (x + 0.5) / width
        nonants = np.histogram2d(down, right, 3, [(0, 1), (0, 1)])[0].ravel() / len(x)
        extent = y.min() / height, (y.max() + 1) / height
        assert_allclose(positions[region], [*nonants, right.mean(), down.mean(), *extent])


def test_gradients_agree_with_an_oracle(scene):
    lab, labels = scene
    wide, ids = np.pad(lab, ((0, 0), (1, 1), (1, 1)), "edge"), np.pad(labels, 1, "edge")
    dy, dx = np.array(np.gradient(wide.astype(float), axis=(1, 2)))[..., 1:-1, 1:-1]
    slope, angle = np.hypot(dx[0], dy[0]), np.arctan2(dy[0], dx[0])
    y, x = np.indices(labels.shape)
    along = np.rint([y + 2 * np.cos(angle), x - 2 * np.sin(angle)]).astype(int)
    turn = angle - angle.flat[np.ravel_multi_index(tuple(along), labels.shape, mode="clip")]
    sides = np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]
    bend = lab[0] - np.mean([wide[0][side] for side in sides], 0)
    weights = np.where(np.all([ids[side] == labels for side in sides], 0), 1, 0.05)
    (described,) = describe_gradients([batched(lab)], [batched(labels)], [COUNT])
    for region, found in enumerate(described):

        def mean(plane, region=region):
            return np.average(plane, weights=weights * (labels == region))

        total, doubled = mean(slope) + 0.05, mean(slope * np.exp(2j * angle))
        expected = [
            np.log1p(4 * mean(slope)),
            sqrt(mean((np.sqrt(slope) - mean(np.sqrt(slope))) ** 2) / total),
            *np.divide([doubled.real, abs(doubled), mean(slope * np.cos(4 * angle))], total),
            mean(abs(bend)) / (mean(abs(bend)) + total),
            mean(bend) / (mean(abs(bend)) + 0.05),
            np.log1p(2 * mean((abs(dx) + abs(dy))[1:].sum(0))),
            mean(slope * np.cos(2 * turn)) / total,
        ]
        assert_allclose(found, expected, atol=1e-4)


def test_patterns_agree_with_an_oracle(scene):
    lab, labels = scene
    wide, counts = np.pad(lab[0], 1, "edge"), np.zeros((COUNT, 10))
    for (y, x), region in np.ndenumerate(labels):
        ring = wide[y : y + 3, x : x + 3].flat[[0, 1, 2, 5, 8, 7, 6, 3]] > lab[0, y, x] + 0.5
        counts[region, ring.sum() if (ring != np.roll(ring, 1)).sum() <= 2 else 9] += 1
    shares = counts / counts.sum(1, keepdims=True)
    assert_allclose(describe_patterns(batched(lab[0]), tally_and_runs(labels)[0]) ** 2, shares)


def test_another_photos_segmentation_is_refused():
    with pytest.raises(ValueError, match="expected a segmentation"):
        describe(np.zeros((8, 8, 3)), np.zeros((4, 4)))
