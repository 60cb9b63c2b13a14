import pytest
import torch

from cbir import CbirError
from cbir.models import TSSOM
from cbir.models.tssom import levels_for
from cbir.training import run_passes
from tests.photos import clusters


def window(parent, parent_side, side):
    def span(position):
        return range(max(0, 4 * position - 3), min(side, 4 * position + 7))

    return [r * side + c for r in span(parent // parent_side) for c in span(parent % parent_side)]


def test_the_search_stays_in_the_window_under_the_parent():
    torch.manual_seed(0)
    som, vectors = TSSOM(5, (4, 16, 64)), torch.randn(200, 5)
    for codebook in som.codebooks:
        codebook.normal_()
    expected = []
    for vector in vectors:
        units = range(16)
        for side, codebook in zip(som.levels, som.codebooks, strict=True):
            best = units[int((codebook[list(units)] - vector).norm(dim=1).argmin())]
            units = window(best, side, 4 * side)
        expected.append(best)
    assert som(vectors).tolist() == expected
    assert expected != torch.cdist(vectors, som.codebook).argmin(dim=1).tolist()


def test_a_visual_label_is_the_nearest_vector_whose_window_holds_the_unit():
    vectors = clusters(150, 4)
    som = run_passes(TSSOM(4, (4, 16)), vectors)
    top, bottom = som.place(vectors)
    assert torch.equal(top.labels, torch.cdist(som.codebooks[0], vectors).argmin(dim=1))
    windows = [set(window(int(parent), 4, 16)) for parent in top.units]
    for unit, prototype in enumerate(som.codebook):
        rows = [row for row in range(150) if unit in windows[row]]
        distances = (vectors - prototype).norm(dim=1)
        assert distances[bottom.labels[unit]] == pytest.approx(
            float(distances[rows].min()), abs=1e-3
        )


def test_members_are_grouped_by_unit_and_nearest_first():
    vectors = clusters(300, 3)
    som = run_passes(TSSOM(3, (4,)), vectors)
    (placement,) = som.place(vectors)
    distances = (vectors - som.codebook[placement.units]).norm(dim=1)
    expected = sorted(range(300), key=lambda row: (placement.units[row], distances[row]))
    assert placement.members.tolist() == expected


@pytest.mark.parametrize("vectors", [torch.ones(1, 3), torch.ones(40, 3), torch.eye(3)])
def test_every_unit_has_a_label_with_few_or_identical_vectors(vectors):
    som = run_passes(TSSOM(3, (4, 16, 64)), vectors)
    assert som.codebook.isfinite().all()
    assert som.codebook[som(vectors)] == pytest.approx(vectors, abs=1e-3)
    for placement in som.place(vectors):
        assert set(placement.labels.tolist()) <= set(range(len(vectors)))


def test_no_vectors_give_no_units():
    assert TSSOM(3, (4, 16))(torch.empty(0, 3)).shape == (0,)


def test_levels_suit_the_collection():
    assert [levels_for(count) for count in (1, 1000, 5000, 59_995)] == [
        (4, 16),
        (4, 16, 32),
        (4, 16, 64),
        (4, 16, 64, 256),
    ]


@pytest.mark.parametrize("levels", [(), 16, (4, 15), (16, 4), (4, 64), (0,), (4.5,), (4096,)])
def test_bad_levels_are_refused(levels):
    with pytest.raises(CbirError, match="level"):
        TSSOM(3, levels)


def test_vectors_of_another_length_are_refused():
    with pytest.raises(CbirError, match=r"\(N, 3\), not \(5, 4\)"):
        TSSOM(3)(torch.zeros(5, 4))
