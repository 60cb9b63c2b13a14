from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import ndimage

from cbir.regions.edges import find_maxima, link_edges
from cbir.regions.growth import find_seeds, grow_regions
from cbir.regions.merging import merge_regions
from cbir.regions.planes import to_lab
from cbir.regions.properties import RegionProperties
from cbir.regions.ridges import cluster_ridges, describe_surroundings, find_ridges
from cbir.regions.segmentation import Segmenter


def batch(*photos):
    return torch.from_numpy(np.stack(photos).astype(np.uint8)).permute(0, 3, 1, 2)


def regions(photo):
    return Segmenter()(batch(photo))[0, 0].numpy()


def greys(lightness):
    zeros = np.zeros_like(lightness)
    return np.stack([lightness, zeros, zeros]).astype(np.float32)


def alone(step, *planes):
    """A batched step's result for one photo."""
    return step(*(torch.from_numpy(one)[None] for one in planes))[0].numpy()


def lab_of(photo):
    return to_lab(batch(photo))[0].numpy()


def find_edges(colour):
    return link_edges(*(one[0].numpy() for one in find_maxima(torch.from_numpy(colour)[None])))


def collage(seed, shape=None):
    rng = np.random.default_rng(seed)
    height, width = shape or rng.integers(1, 385, 2)
    photo = np.zeros((height, width, 3))
    for _ in range(40):
        patch = photo[rng.integers(height) :, rng.integers(width) :][:90, :90]
        patch[:] = rng.normal(rng.uniform(0, 255, 3), rng.choice([0, 5, 40]), patch.shape)
    return photo.clip(0, 255)


def assert_valid(photo):
    pixels = batch(photo)
    segmentation = Segmenter()(pixels)
    assert (segmentation.dtype, segmentation.shape) == (torch.uint8, pixels.shape)
    areas = np.bincount(segmentation[0, 0].flatten())
    assert len(areas) <= 255
    assert areas.min() > 0
    assert (np.diff(areas) <= 0).all()
    (properties,) = RegionProperties()(pixels, segmentation)
    assert (properties.dtype, len(properties)) == (torch.float16, len(areas))
    assert properties.abs().max() < 10
    return len(areas)


def test_a_boundary_between_colours_of_equal_brightness_is_found_to_the_pixel():
    photo = np.full((256, 384, 3), (200, 90, 90), np.uint8)
    photo[:, 201:] = 60, 139, 90
    assert np.ptp(lab_of(photo)[0]) < 0.5
    ids, edges, _ = Segmenter()(batch(photo))[0].numpy()
    assert (ids == (np.arange(384) >= 201)).all()
    assert edges[:, 198:204].any(1).all()
    assert edges.sum() == edges[:, 198:204].sum()


def test_a_weak_edge_is_kept_only_if_it_joins_a_strong_one():
    lightness = np.zeros((40, 30))
    lightness[:, 15:] = 4
    assert not find_edges(greys(lightness)).any()
    lightness[:, 15:] += np.linspace(0, 8, 40)[:, None]
    assert (find_edges(greys(lightness)).sum(1) == 1).all()


def test_the_first_seed_is_farthest_from_the_edges():
    edges = np.zeros((9, 15), bool)
    edges[:, 5] = True
    assert find_seeds(edges)[0].tolist() == [4, 10]


@pytest.mark.parametrize("wall", [np.eye(20, dtype=bool), np.tile(np.arange(20) == 9, (20, 1))])
def test_an_edge_is_a_wall_even_between_equal_colours(wall):
    colour = greys(np.full((20, 20), 50))
    assert grow_regions(colour, np.zeros_like(wall)).max() == 0
    labels, sides = grow_regions(colour, wall), ndimage.label(~wall)[0]
    assert sorted(np.unique(labels[sides == side]).tolist() for side in (1, 2)) == [[0], [1]]


def test_the_boundary_gate_stops_at_a_step_that_the_mean_gate_allows():
    lightness = np.tile(np.repeat([50, 60], 10), (10, 1))
    labels = grow_regions(greys(lightness), np.zeros((10, 20), bool))
    assert (labels == (lightness == 60)).all()


def test_the_mean_gate_cuts_a_ramp_that_has_no_step():
    lightness = np.tile(np.arange(100), (10, 1))
    labels = grow_regions(greys(lightness), np.zeros((10, 100), bool))
    assert all(10 < np.ptp(lightness[labels == region]) < 40 for region in range(labels.max()))
    assert labels.max() >= 2


def test_speckle_is_not_swallowed_by_its_smooth_neighbour():
    photo = np.full((64, 128, 3), (60, 120, 220))
    photo[:, 64:] = 255 * (np.indices((64, 64)).sum(0) % 2)[..., None]
    ids = regions(photo)
    assert not set(ids[:, :60].flat) & set(ids[:, 68:].flat)


@pytest.mark.parametrize("contrast", [20, -20])
def test_a_line_is_a_ridge_of_its_orientation_and_a_step_is_none(contrast):
    y, x = np.indices((11, 11))
    for orientation, line in enumerate([x == 5, x + y == 10, y == 5, x == y], 1):
        ridges = alone(find_ridges, np.float32(50 + contrast * line))
        assert (ridges == orientation * line)[1:-1, 1:-1].all()
    assert not alone(find_ridges, np.float32(50 + contrast * (x > 5))).any()


def test_ridges_cluster_by_orientation_and_colour():
    y, x = np.indices((48, 144))
    colour = greys(50 + 20 * (np.where(x < 48, y, x) % 3 == 0))
    colour[1, :, 96:] = 40
    ridges = alone(find_ridges, colour[0])
    textures = np.full(ridges.shape, -1)
    textures[ridges > 0] = cluster_ridges(ridges, alone(describe_surroundings, colour, ridges))
    found = [set(textures[12:36, left : left + 20].flat) - {-1} for left in (14, 62, 110)]
    assert [len(kinds) for kinds in found] == [1, 1, 1]
    assert len(set.union(*found)) == 3


@pytest.mark.parametrize(("right_orientation", "count"), [(1, 1), (3, 2), (0, 2)])
def test_regions_merge_only_if_they_share_a_texture(right_orientation, count):
    labels = np.zeros((96, 96), np.int32)
    labels[:, 48:] = 1
    ridges = np.where(labels, right_orientation, 1).astype(np.uint8)
    colour = greys(np.full((96, 96), 50))
    surroundings = alone(describe_surroundings, colour, ridges)
    merged = merge_regions(labels, colour, np.zeros((96, 96)), ridges, surroundings)
    assert len(np.unique(merged)) == count


def test_stripes_that_grow_apart_end_as_one_region():
    photo = np.full((128, 192, 3), (60, 120, 220), np.uint8)
    photo[:, :96] = 70, 130, 50
    photo[:, 2:96:4] = 100, 165, 75
    colour = lab_of(photo)
    assert grow_regions(colour, find_edges(colour)).max() > 10
    ids = regions(photo)
    # The last stripes have blue around them, which makes them another texture.
    assert len(np.unique(ids[:, :88])) == len(np.unique(ids[:, 98:])) == 1
    assert ids[0, 50] != ids[0, 150]


@pytest.mark.parametrize("shape", [(1, 1), (1, 384), (384, 1), (2, 3), (157, 157), (384, 384)])
def test_flat_and_noisy_photos_of_any_size_give_valid_maps(shape):
    for level in 0, 255:
        assert assert_valid(np.full((*shape, 3), level)) == 1
    assert_valid(np.random.default_rng(0).integers(0, 256, (*shape, 3)))


def test_a_mosaic_is_merged_down_to_the_most_regions_that_a_byte_holds():
    tiles = 255 * np.random.default_rng(0).integers(0, 2, (24, 24, 3))
    assert assert_valid(tiles.repeat(6, 0).repeat(6, 1)) == 255


@pytest.mark.parametrize("seed", range(20))
def test_any_collage_is_partitioned(seed):
    assert_valid(collage(seed))


def test_results_depend_on_neither_batch_nor_layout_nor_thread():
    segmenter, properties = Segmenter(), RegionProperties()

    def run(pixels):
        segmentation = segmenter(pixels)
        return list(zip(segmentation, properties(pixels, segmentation), strict=True))

    pixels = batch(*(collage(seed, (160, 200)) for seed in range(6)))
    with ThreadPoolExecutor(3) as pool:
        alone = [result for (result,) in pool.map(run, pixels.contiguous().split(1))]
    torch.testing.assert_close(alone, run(pixels), rtol=0, atol=0)
    assert run(pixels[:0]) == []


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 3, 8, 8), torch.float32), ((1, 1, 8, 8), torch.uint8), ((1, 3, 0, 8), torch.uint8)],
)
def test_other_tensors_are_refused(shape, dtype):
    with pytest.raises(ValueError, match=r"uint8|one pixel"):
        Segmenter()(torch.zeros(shape, dtype=dtype))
