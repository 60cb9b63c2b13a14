import torch

from cbir.retrieval.selection import best_columns, hashed_uniform, highest, padded_columns


def test_best_columns_is_a_stable_sort():
    scores = torch.randint(-3, 4, (20, 50), generator=torch.Generator().manual_seed(0)) * -0.25
    scores[:, ::7], scores[:, 3::11] = -torch.inf, 0.0
    assert torch.equal(best_columns(scores, 60), scores.argsort(descending=True, stable=True))


def test_highest_repeats_no_index_when_few_values_are_finite():
    values = torch.full((4099,), -torch.inf)
    values[[5, 4098]] = 1
    assert {5, 4098} < (chosen := set(highest(values, 20).tolist()))
    assert len(chosen) == 20


def test_highest_finds_what_topk_does():
    values = torch.randn(2, 3, 4099, generator=torch.Generator().manual_seed(0))
    values[0, 0, 100:110] += 9
    values[1, 0, -2:] += 9
    assert torch.equal(highest(values, 20).sort().values, values.topk(20).indices.sort().values)


def test_padded_columns_by_hand():
    mask = torch.tensor([[0, 1, 1], [0, 0, 0], [1, 0, 0]]).bool()
    assert padded_columns(*mask.nonzero(as_tuple=True), 3).tolist() == [[1, 2], [-1, -1], [0, -1]]


def test_hashed_values_are_uniform_and_unrelated():
    keys = torch.arange(20_000)
    values = torch.stack(
        [hashed_uniform(s, torch.tensor([q]), keys) for s in (0, 1) for q in (0, 1)]
    )
    assert (values.histc(10, 0, 1) - 8000).abs().max() < 350
    shifted = torch.cat([values, values.roll(1, dims=1)])
    assert (shifted.corrcoef() - torch.eye(8)).abs().max() < 0.03
