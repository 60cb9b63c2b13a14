"""Each method against a slow, literal reading of the paper, and what all methods must do."""

import random

import pytest
import torch

from cbir.retrieval import (
    Adaptive,
    LinearSVM,
    NearestNeighbours,
    PicSOM,
    QueryBatch,
    RadialSVM,
    RandomOrder,
    Rocchio,
    Search,
    VectorQuantisation,
    Verdict,
)
from tests.photos import clusters, collection_of
from tests.queries import query_of, random_marks, rank, search_of

BY_LIKENESS = [
    Adaptive,
    PicSOM,
    VectorQuantisation,
    NearestNeighbours,
    Rocchio,
    LinearSVM,
    RadialSVM,
]
every_method = pytest.mark.parametrize("kind", [*BY_LIKENESS, RandomOrder])


def normalised_distances(collection):
    matrices = [torch.cdist(*[collection.vectors(n).double()] * 2) for n in collection.descriptors]
    return sum(matrix / (matrix.sum() / (600 * 599)) for matrix in matrices)


@pytest.mark.parametrize("seed", range(4))
def test_picsom_follows_section_2_2(collection, seed):
    relevant, irrelevant, skipped = random_marks(seed)
    seen, side, length = {*relevant, *irrelevant, *skipped}, 32, 2 * 32**0.5
    values, candidates = torch.zeros(600, dtype=torch.double), set()
    for tree in collection.quantised("tssom").values():
        units, field = tree.levels[-1].units.tolist(), torch.zeros(side, side, dtype=torch.double)
        for rows, sign in ((relevant, 1), (irrelevant, -1)):
            for row in rows:
                down, across = (
                    (length - (torch.arange(side) - at).abs()).clamp(min=0).double()
                    for at in divmod(units[row], side)
                )
                kernel = torch.outer(down, across)
                field += sign / len(rows) * kernel / kernel.sum()
        field = field.flatten()
        values += field[units]
        with_unseen = {units[row] for row in range(600) if row not in seen}
        best = sorted(with_unseen, key=lambda unit: -field[unit])[:25]
        candidates |= {row for row in range(600) if units[row] in best} - seen
    expected = sorted(values[list(candidates)].tolist(), reverse=True)[:20]

    ranking = rank(PicSOM(collection, 25, kernel=4), query_of(relevant, irrelevant, skipped))
    assert ranking.scores[0].tolist() == pytest.approx(expected, abs=1e-7)
    assert values[ranking.rows[0]].tolist() == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("kind", [PicSOM, Adaptive])
def test_a_descriptor_that_disagrees_with_the_user_counts_less(collection, kind):
    query = query_of(list(range(0, 180, 6)), [row for row in range(180) if row % 6])
    sharp, blurred, noise = rank(kind(collection), query).weights[0].tolist()
    assert sharp > blurred > noise
    assert sharp + blurred + noise == pytest.approx(1)


def test_picsom_without_an_example_goes_down_the_visual_labels(collection):
    method, trees, shown = PicSOM(collection), collection.quantised("tssom").values(), []
    while len(shown) < 600:
        shown += rank(method, query_of(irrelevant=shown)).rows[0].tolist()
    labels = set()
    for level in range(3):
        labels |= {row for tree in trees for row in tree.levels[level].labels.tolist()}
        assert set(shown[: len(labels)]) == labels


@pytest.mark.parametrize("seed", range(4))
def test_vq_follows_section_2_3(collection, seed):
    relevant, irrelevant, skipped = random_marks(seed)
    seen, candidates = {*relevant, *irrelevant, *skipped}, set()
    for name, quantised in collection.quantised("lbg").items():
        bins, vectors = quantised.levels[0].units.tolist(), collection.vectors(name).float()
        codebook, priority = quantised.model.codebook, {}
        for one in set(bins):
            good, bad = (sum(bins[row] == one for row in rows) for rows in (relevant, irrelevant))
            share = good / (good + bad) if good else -1 if bad else 0
            priority[one] = -share, (codebook[one] - vectors[relevant].mean(0)).norm()
        central = (vectors - codebook[bins]).norm(dim=1)
        unseen = sorted(set(range(600)) - seen, key=lambda row: (priority[bins[row]], central[row]))
        candidates |= set(unseen[:30])
    summed = normalised_distances(collection)[relevant].sum(0)
    expected = sorted(candidates, key=lambda row: summed[row])[:30]
    ranking = rank(VectorQuantisation(collection, 30), query_of(relevant, irrelevant, skipped), 30)
    assert ranking.rows[0].tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_what_picsom_remembers_changes_no_score(collection, seed):
    """Rounds, undoing and regrading, in two searches that take turns."""
    draw, method, logs = random.Random(seed), PicSOM(collection), [[], []]
    for _ in range(12):
        log = draw.choice(logs)
        del log[draw.choice([len(log), len(log), len(log) // 2]) :]
        log += [(draw.randint(1, 600), draw.randint(-1, 1)) for _ in range(15)]
        query = search_of([1], log)
        afresh = rank(PicSOM(collection), query).scores
        assert torch.allclose(rank(method, query).scores, afresh, atol=1e-6)


def test_picsom_takes_maps_of_different_sizes(tmp_path):
    vectors = {"a": clusters(600, 4), "b": clusters(600, 3, seed=1)}
    collection = collection_of(tmp_path / "large", vectors)
    smaller = collection_of(tmp_path / "small", vectors, tssom={"levels": [4, 8]})
    collection.quantised("tssom")["a"] = smaller.quantised("tssom")["a"]
    method, query = PicSOM(collection, 1024), query_of(*random_marks(0))
    batch = QueryBatch.of([query], collection)
    dense = sum(
        method.qualification(batch, name).flatten()[tree.levels[-1].units]
        for name, tree in method.trees.items()
    )
    expected = dense.masked_fill(batch.seen[0], -9).topk(20).values
    assert torch.allclose(rank(method, query).scores[0], expected, atol=1e-6)


def test_knn_ignores_feedback(collection):
    nearest = normalised_distances(collection)[7].argsort().tolist()
    query = query_of([7, nearest[3]], nearest[1:3])
    assert rank(NearestNeighbours(collection), query).rows[0].tolist() == nearest[4:24]


@every_method
def test_a_batch_gives_each_query_its_own_result(collection, kind):
    method = kind(collection)
    queries = [query_of(*random_marks(seed)) for seed in range(6)]
    queries += [Search(), query_of([3]), query_of(irrelevant=[4, 5])]
    together = method.rank(QueryBatch.of(queries, collection), 20).rows
    assert together.tolist() == [rank(method, query).rows[0].tolist() for query in queries]


@every_method
def test_every_photo_is_shown_once_and_then_none(collection, kind):
    method, queries = kind(collection), QueryBatch.of([query_of([0]), Search()], collection)
    for _ in range(5):
        rows = method.rank(queries, 130).rows
        queries = queries.marked(rows, torch.where(rows % 6 == 0, 1, -1))
    for rows in queries.rows.tolist():
        assert sorted(row for row in rows if row >= 0) == list(range(600))


@pytest.mark.parametrize("kind", BY_LIKENESS)
def test_an_outside_example_acts_as_its_indexed_twin(collection, kind):
    vectors = {name: collection.vectors(name)[9].tolist() for name in collection.descriptors}
    outside = search_of(["outside"], [(10, Verdict.SKIPPED)])
    method = kind(collection)
    assert torch.equal(
        rank(method, outside, outside=vectors).rows, rank(method, query_of([9])).rows
    )
    assert rank(method, search_of(["outside"]), outside=vectors).rows[0, 0] == 9


@every_method
def test_an_anchor_starts_a_query_and_stays_in_its_score(collection, kind):
    method = kind(collection)
    alone = rank(method, Search(), anchors=50 * torch.arange(600) / 600).rows
    assert alone.min() > 560
    marked = query_of([0, 6], [1])
    pulled = rank(method, marked, anchors=-3 * torch.arange(600) / 600).rows
    assert pulled.float().mean() < rank(method, marked).rows.float().mean() / 2


def test_the_last_mark_counts_and_unknown_ids_are_passed_over(collection):
    log = [(2, Verdict.RELEVANT), (9999, Verdict.RELEVANT), (2, Verdict.IRRELEVANT)]
    batch = QueryBatch.of([search_of(log=log)], collection)
    assert (batch.rows.tolist(), batch.verdicts.tolist()) == ([[1]], [[-1]])


@every_method
def test_a_gpu_gives_the_same_scores(tmp_path, kind, device):
    vectors = {"only": (clusters(600, 8) * 20).to(torch.int16)}
    on_cpu, on_gpu = (
        rank(kind(collection_of(tmp_path / where.type, vectors, where)), query_of(*random_marks(0)))
        for where in (torch.device("cpu"), device)
    )
    assert on_gpu.scores.device == device
    assert torch.allclose(on_gpu.scores.cpu(), on_cpu.scores, atol=1e-3)  # where libsvm stops
