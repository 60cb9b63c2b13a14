import pytest
import torch

from cbir.models import LBG
from cbir.training import run_passes
from cbir.training.lloyd import Lloyd
from tests.photos import clusters


def test_four_points_by_hand():
    vectors = torch.tensor([[0.0, 0], [0, 1], [10, 0], [10, 1]])
    lbg = run_passes(LBG(2, 2), vectors)
    assert sorted(lbg.codebook.tolist()) == [[0, 0.5], [10, 0.5]]
    assert run_passes(LBG(2, 1), vectors).codebook.tolist() == [[5, 0.5]]


@pytest.mark.parametrize("size", [3, 6, 20])
def test_ends_with_every_bin_at_the_mean_of_its_vectors(size):
    vectors = clusters(300, 4, spread=0.1)
    lbg = run_passes(LBG(4, size, passes=40), vectors)
    bins = lbg(vectors)
    assert torch.equal(bins, torch.cdist(vectors, lbg.codebook).argmin(dim=1))
    means = torch.stack([vectors[bins == one].mean(0) for one in range(size)])
    assert torch.allclose(lbg.codebook, means, atol=1e-4)


def test_an_empty_bin_is_reseeded_in_the_worst_one():
    vectors = torch.tensor([[0.0], [1], [10], [11]])
    lbg = LBG(1, 2)
    rule = Lloyd(lbg, vectors)
    rule.step()
    lbg.bins.copy_(torch.tensor([[5.0], [1000]]))
    for _ in range(rule.passes_left):
        rule.step()
    assert sorted(lbg.codebook.flatten().tolist()) == [0.5, 10.5]


@pytest.mark.parametrize("vectors", [torch.ones(1, 2), torch.ones(9, 2), torch.eye(2)])
def test_more_bins_than_distinct_vectors(vectors):
    lbg = run_passes(LBG(2, 37), vectors)
    assert lbg.codebook[lbg(vectors)] == pytest.approx(vectors, abs=1e-4)
    assert lbg.codebook.isfinite().all()


def test_the_default_size_is_the_papers():
    assert LBG.sized_for(60_000, 1).size == 4096
