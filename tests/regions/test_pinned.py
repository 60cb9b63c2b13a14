"""Indexes keep each stage's outputs under its key, so an output may change only with the key."""

import pytest
import torch
import xxhash

from cbir.indexing.describe import as_batch
from cbir.indexing.stages import PIXELS, Pipeline
from cbir.models import backbone, siglip
from cbir.models.backbone import Backbone
from cbir.regions import RegionClassifier
from cbir.regions.features import Features
from cbir.regions.layout import layout_stages
from cbir.regions.naming import naming_stages
from cbir.regions.region_map import decode_region_map
from cbir.regions.segmentation import Segmenter
from tests.library import textured

# Each stage's key, and a weighted sum of its output for each of two photos.
PINNED = {
    "category_relations": ["c31fdac30d6aea0e", 2970.83, 1773.21],
    "region_cells": ["573fb70d99fbc283", 22657.98, 23742.76],
    "region_geometry": ["e749040ab2363dcc", 37094.88, 41684.61],
    "region_map": ["58bc7e84279f681b", 1477064.75, 284692.72],
    "region_memberships": ["fbec62873e9a4bfb", 17687.8, 13388.81],
    "region_properties": ["8db19d17d1915092", 165532.01, 190996.26],
}
# The segmenter's ids, edges and ridges, to the bit. Its version is part of every key above.
PINNED_PLANES = {
    (300, 200): ["07b452ba57e4517e", "5c9ef488c0c3aa13", "87615bfd201fb680"],
    (100, 384): ["a36358afb0bd6d0e", "5c561808bb21ad7e", "a36368744ec57a1e"],
    (90, 120): ["20bdedd8eff4c1f6", "a5b5368b88bcfaa9", "fb8bc43a4414f7bd"],
}
POOLED = {
    "region_patches": ["3e1785fe04e4b84c", 2037798.2],
    "part_map": ["52e9c63d5fbd807f", 1240.395],
    "part_codes": ["812c8ea5d5b03370", 625287.3],
    "region_embeddings": ["b185097f8345dc28", 1972.25],
}


def checksum(output):
    values = output.double().flatten()
    return float(values @ torch.arange(len(values)).double().sin().abs())


def test_an_output_changes_only_with_the_version():
    pipeline, found = Pipeline({}, layout_stages(RegionClassifier.load("classic"))), {}
    names = pipeline.stored_keys.keys() - {"thumbnail"}
    for size in (300, 200), (90, 120):
        outputs = pipeline.run(names, {PIXELS: as_batch([textured(0, size)])})
        outputs["region_map"] = [decode_region_map(outputs["region_map"][0])]
        for name in names:
            found.setdefault(name, [pipeline.stored_keys[name]]).append(checksum(outputs[name][0]))
    assert found.keys() == PINNED.keys()
    for name, (key, *sums) in PINNED.items():
        assert (found[name][0], found[name][1:]) == (key, pytest.approx(sums, rel=2e-4)), name


@pytest.mark.parametrize("size", PINNED_PLANES)
def test_a_segmentation_changes_only_with_the_version(size):
    planes = Segmenter()(as_batch([textured(0, size)]))[0].numpy()
    assert [xxhash.xxh3_64_hexdigest(plane.tobytes()) for plane in planes] == PINNED_PLANES[size]


def test_what_is_pooled_from_the_networks_changes_only_with_the_version(colour_words):
    """Their tokens are made up, since real ones differ a little from one CPU to another."""
    photo = as_batch([textured(0, (90, 120))])
    pipeline = Pipeline({}, Features(Backbone().settings, parts=True).stages() | naming_stages())
    values = torch.arange(196 * 768).double().square().sin().float().view(1, 14, 14, 768)
    supplied = {
        "segmentation": pipeline.stages["segmentation"].module(photo),
        "backbone": backbone.Tokens(None, values[..., :384], None, None),
        "siglip_tokens": siglip.Tokens(None, values),
    }
    for name, (key, total) in POOLED.items():
        stage = pipeline.stages[name]
        supplied[name] = stage.module(*(supplied[one] for one in stage.inputs))
        assert (stage.key, checksum(supplied[name][0].abs())) == (key, pytest.approx(total, 1e-4))
