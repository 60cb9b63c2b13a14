import pytest
import torch
from torch.nn import functional as F

from cbir.models.backbone import Tokens
from cbir.regions.codes import compressed, decoded, encoded, expanded, rotated
from cbir.regions.features import PATCHES, PROPERTIES, Features
from cbir.regions.parts import PARTS
from cbir.regions.pooling import RegionPatches, part_means, region_means

HALVES = torch.tensor([[0, 0, 0, 1]], dtype=torch.uint8)


def normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def test_patches_are_pooled_by_their_squared_overlap():
    means = region_means(HALVES, torch.tensor([[[1.0, 0], [0, 1]]]))
    assert means.tolist() == [pytest.approx([0.8, 0.2]), [0, 1]]


def test_a_region_has_the_vectors_of_the_parts_that_it_lies_in():
    parts = F.normalize(normal(PARTS, 64), dim=1)
    part_map = torch.tensor([[7, 2], [7, 2]], dtype=torch.uint8)
    found = rotated(part_means(HALVES.expand(2, -1), part_map, encoded(parts)))
    expected = F.normalize(torch.stack([4 * parts[7] + parts[2], parts[2]]), dim=1)
    assert (found * expected).sum(dim=1).min() > 0.99


def test_properties_keep_their_sign_and_nearly_their_size():
    values = torch.linspace(-6, 6, 2001)
    errors = (expanded(compressed(values)) - values).abs()
    assert (errors <= 0.02 * values.abs().sqrt() + 1e-3).all()
    assert expanded(compressed(torch.tensor([0, 100.0, -100]))).tolist() == [0, 6, -6]


def test_codes_give_the_features_that_format_1_stored():
    patches, properties = normal(1, 1, 2, 384), normal(2, 128).half()
    (codes,) = RegionPatches()(Tokens(None, patches, None, None), HALVES[None, None])
    assert codes.shape == (2, 192)
    means = region_means(HALVES, patches[0])
    released = (24 * means / means.square().mean(dim=1, keepdim=True).sqrt()).round().char()
    outputs = {PROPERTIES: [properties, compressed(properties)], PATCHES: [released, codes]}
    old, new = Features(backbone={}).joined(outputs.get).float().chunk(2)
    assert old.equal(torch.cat([properties, released], dim=1).float())
    assert torch.allclose(new[:, :128], old[:, :128], atol=0.04)
    assert (new - old)[:, 128:].std() < 0.12 * 24  # the best that 16 even levels allow is 0.107
    assert decoded(codes).norm(dim=1).tolist() == pytest.approx([1, 1], abs=0.03)
