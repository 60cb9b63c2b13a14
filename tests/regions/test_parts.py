import torch
from torch.nn import functional as F

from cbir.regions.codes import decoded, encoded, rotated
from cbir.regions.parts import PARTS


def test_codes_keep_the_products_of_unit_vectors_in_half_a_byte_a_value():
    generator = torch.Generator().manual_seed(0)
    spiky = torch.randn(5, PARTS, 768, generator=generator)
    spiky[..., 7] += 20  # as in real models, where a few values are far larger than the rest
    parts = F.normalize(spiky, dim=2)
    phrases = F.normalize(torch.randn(9, 768, generator=generator), dim=1)
    codes = encoded(parts)
    assert codes[0].numel() * codes.element_size() <= PARTS * 390
    errors = decoded(codes) @ rotated(phrases).T - parts @ phrases.T
    assert errors.std() < 0.15 * (parts @ phrases.T).std()
