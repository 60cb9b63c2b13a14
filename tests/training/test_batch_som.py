import pytest
import torch

from cbir.models import TSSOM
from cbir.training import run_passes
from cbir.training.batch_som import BatchSOM, interpolate, topographic_error
from cbir.training.pictures import u_matrix
from tests.photos import clusters


def test_a_pass_is_the_neighbourhood_weighted_mean():
    vectors = clusters(400, 5)
    som = TSSOM(5, (4, 8), passes=2, final_sigma=1.0)
    rule = BatchSOM(som, vectors)
    for _ in range(3):
        rule.step()
    top, units = som.codebooks[0].clone(), som(vectors)
    rule.step()

    positions = torch.cartesian_prod(torch.arange(8.0), torch.arange(8.0))
    offsets = positions[:, None] - positions[units]
    weights = torch.exp(-offsets.square().sum(2) / 2) * (offsets.abs().amax(2) <= 3)
    expected = weights @ vectors / weights.sum(1, keepdim=True)
    assert torch.allclose(som.codebook, expected, atol=1e-4)
    assert torch.equal(som.codebooks[0], top), "the level above is frozen"


def test_totals_add_up_over_a_division_of_the_vectors():
    vectors = clusters(300, 4)
    som = TSSOM(4, (4, 16), passes=3)
    whole = BatchSOM(som, vectors)
    for _ in range(4):
        whole.step()
    parts = [BatchSOM(som, part).accumulate() for part in vectors.split(170)]
    assert torch.allclose(sum(parts), whole.accumulate(), atol=1e-4)


def test_a_level_starts_between_its_parents():
    child = interpolate(torch.tensor([[0.0], [4], [8], [12]]), 2, 4).view(4, 4)
    assert child[0].tolist() == [0, 1, 3, 4]
    assert child[:, 0].tolist() == [0, 2, 6, 8]


def test_a_square_is_mapped_in_order():
    vectors = torch.rand(5000, 2, generator=torch.Generator().manual_seed(0))
    som = run_passes(TSSOM(2, (4, 16)), vectors)
    errors = BatchSOM(som, vectors).measure()
    assert errors["topographic_error/16x16"] < 0.03
    # A perfect 16x16 grid gives 0.024.
    assert errors["quantisation_error/16x16"] < 0.032
    direct = (som.codebook[som(vectors)] - vectors).norm(dim=1).mean()
    assert errors["quantisation_error/16x16"] == pytest.approx(float(direct), rel=1e-4)


def test_upper_levels_trained_on_a_sample_lead_to_as_good_a_map(monkeypatch):
    vectors = clusters(40_000, 4)
    vectors = vectors[vectors[:, 0].argsort()]
    sampled = run_passes(TSSOM(4, (4, 16, 32)), vectors)
    monkeypatch.setattr("cbir.training.rule.LEAST_SAMPLE", len(vectors))
    whole = run_passes(TSSOM(4, (4, 16, 32)), vectors)
    assert not torch.equal(sampled.codebooks[0], whole.codebooks[0])
    errors = [(som.codebook[som(vectors)] - vectors).norm(dim=1).mean() for som in (sampled, whole)]
    assert errors[0] < 1.02 * errors[1]


def test_topographic_error_by_hand():
    # Beside, diagonal, numbered in turn but at opposite borders, and two rows apart.
    assert topographic_error(torch.tensor([0, 0, 3, 0]), torch.tensor([1, 5, 4, 8]), 4) == 0.5


def test_u_matrix_by_hand():
    assert u_matrix(torch.tensor([[0.0], [1], [3], [7]])).tolist() == [[2, 3.5], [3.5, 5]]
