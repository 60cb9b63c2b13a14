"""The batched dense steps, against libraries and slow versions."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from kornia.color import rgb_to_lab
from kornia.filters import filter2d
from PIL import Image

from cbir.indexing.describe import as_batch
from cbir.regions.planes import smooth, to_lab
from cbir.regions.resampling import enlarge_along_colours, resample_nearest, shrink, size_of_area
from cbir.regions.segmentation import WORKING_AREA


def noise(*shape, below=256):
    return torch.randint(below, shape, generator=torch.Generator().manual_seed(0)).byte()


@pytest.mark.parametrize("precision", [torch.float32, torch.float64])
def test_cielab_is_kornias(precision):
    rgb = noise(2, 3, 64, 64)
    torch.testing.assert_close(to_lab(rgb, precision), rgb_to_lab(rgb / 255), atol=0.3, rtol=0)


@pytest.mark.parametrize("stride", [1, 2])
def test_smoothing_is_a_binomial_filter(stride):
    planes, taps = noise(2, 3, 9, 12).float(), torch.tensor([1, 2, 1]) / 4
    expected = filter2d(planes, taps.outer(taps)[None], "replicate")[..., ::stride, ::stride]
    torch.testing.assert_close(smooth(planes, stride=stride), expected)


@pytest.mark.parametrize(
    "shape", [(256, 384), (384, 256), (384, 384), (157, 158), (65, 384), (384, 65), (384, 170)]
)
def test_shrinking_is_pillows_to_the_bit(shape):
    rgb, size = noise(2, 3, *shape), size_of_area(shape, WORKING_AREA)
    photos = [Image.fromarray(photo.permute(1, 2, 0).numpy()) for photo in rgb]
    expected = as_batch([photo.resize(size[::-1], Image.Resampling.HAMMING) for photo in photos])
    assert torch.equal(shrink(rgb, size), expected)


def test_a_centre_between_two_pixels_takes_the_later():
    assert resample_nearest(torch.arange(6).view(1, 1, 6), (2, 3)).tolist() == [[[1, 3, 5]] * 2]


def test_enlarging_agrees_with_an_oracle():
    coarse, small = noise(2, 5, 7, below=3) * 127, noise(2, 3, 5, 7, below=4) * 85
    rgb = noise(2, 3, 12, 14, below=2) * 255  # with few colours, many distances tie

    def around(at, old, new):
        return np.floor((at + 0.5) * old / new + np.array([-0.5, 0.5])).clip(0, old - 1).astype(int)

    for (photo, y, x), found in np.ndenumerate(enlarge_along_colours(coarse, small, rgb)):
        corners = [(row, column) for row in around(y, 5, 12) for column in around(x, 7, 14)]
        colours = torch.stack([small[photo, :, *corner] for corner in corners]).int()
        nearest = (colours - rgb[photo, :, y, x]).square().sum(1).argmin()
        assert found == coarse[photo, *corners[nearest]]


def test_building_the_stages_imports_neither_kornia_nor_torchvision():
    code = (
        "import sys; from cbir.regions.features import Features; Features().stages(); "
        "assert not {'kornia', 'torchvision'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
