"""The descriptors against the output of the MPEG-7 reference software."""

import json

import numpy as np
import pytest
import torch
from PIL import Image

from cbir import descriptors


@pytest.fixture(scope="module")
def reference(shared):
    folder = shared / "mpeg7"
    cases = []
    for name, expected in json.loads((folder / "expected.json").read_text())["images"].items():
        with Image.open(folder / "images" / name) as image:
            pixels = torch.from_numpy(np.array(image.convert("RGB")))
        cases.append((name, pixels.permute(2, 0, 1)[None], expected))
    return cases


@pytest.mark.parametrize(
    "key", ["ScalableColor", "ColorStructure", "ColorLayout", "EdgeHistogram", "RegionShape"]
)
def test_equals_the_reference(reference, key):
    descriptor = getattr(descriptors, key)()
    for name, pixels, expected in reference:
        values = expected[key]
        if key == "ColorLayout":
            values = values["Y"] + values["Cb"] + values["Cr"]
        assert descriptor(pixels)[0].tolist() == values, name


def test_first_dominant_color_is_near_one_of_the_reference(reference):
    descriptor = descriptors.DominantColor()
    distances = []
    for _, pixels, expected in reference:
        colors = np.array(expected["DominantColor_8bit"]["colors"])
        distances.append(np.linalg.norm(colors - descriptor(pixels)[0, :3].numpy(), axis=1).min())
    assert np.mean(np.array(distances) <= 12) >= 0.85, np.round(distances)
