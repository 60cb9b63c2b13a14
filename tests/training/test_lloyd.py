import copy

import pytest
import torch

from cbir.models import LBG
from cbir.models import lbg as lbg_module
from cbir.training import run_passes
from cbir.training.lloyd import Lloyd, windows_of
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
@pytest.mark.parametrize("size", [37, 9000])
def test_more_bins_than_distinct_vectors(vectors, size):
    lbg = run_passes(LBG(2, size, passes=2), vectors)
    assert lbg.codebook[lbg(vectors)] == pytest.approx(vectors, abs=1e-4)
    assert lbg.codebook.isfinite().all()


def distortion(vectors, codebook):
    return float(torch.cdist(vectors, codebook).amin(dim=1).square().mean())


def test_windows_by_hand():
    nearest_cells = torch.tensor([[1, 1, 0, 1, 1], [0, 2, 1, 0, -1]])
    assert windows_of(nearest_cells, 3, 3).tolist() == [[0, 2, 3], [1, 0, 3], [2, 1, -1]]


def test_windows_train_as_good_a_codebook_as_comparing_with_every_bin(monkeypatch):
    vectors = clusters(6000, 8)
    windowed = run_passes(LBG(8, 700), vectors)
    monkeypatch.setattr(lbg_module, "MAX_TOP_SIZE", 700)
    whole = run_passes(LBG(8, 700), vectors)
    assert (windowed.sizes, whole.sizes) == ([44, 700], [700])
    assert distortion(vectors, windowed.codebook) < 1.01 * distortion(vectors, whole.codebook)


def test_a_large_codebook_finds_nearly_every_nearest_bin_and_resumes_exactly(monkeypatch):
    monkeypatch.setattr(lbg_module, "MAX_TOP_SIZE", 16)
    monkeypatch.setattr(lbg_module, "MAX_SIZE_SEARCHED_WHOLE", 16)
    vectors, lbg, copies = clusters(20_000, 4), LBG(4, 1000, passes=2), []
    run_passes(lbg, vectors, lambda: copies.append(copy.deepcopy(lbg.state_dict())))
    assert lbg.sizes == [4, 63, 1000]
    nearest = torch.cdist(vectors, lbg.codebook).argmin(dim=1)
    assert (lbg.place(vectors)[0].units == nearest).float().mean() > 0.99
    for state in copies[3::3]:
        resumed = LBG(**lbg.settings)
        resumed.load_state_dict(state)
        assert torch.equal(run_passes(resumed, vectors).codebook, lbg.codebook)


def test_the_default_size_is_the_papers():
    assert LBG.sized_for(60_000, 1).size == 4096
