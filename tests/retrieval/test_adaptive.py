import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from cbir import CbirError
from cbir.evaluation import Protocol, evaluate
from cbir.retrieval import Adaptive, LinearSVM, QueryBatch, RadialSVM, Rocchio, Search
from cbir.retrieval.methods.adaptive import NOISE, SIGNAL
from tests.photos import clusters, collection_of
from tests.queries import query_of, random_marks, rank


def test_it_is_scikit_learns_process_on_the_weighted_directions(collection):
    relevant, irrelevant, skipped = random_marks(0)
    method = Adaptive(collection, sharpness=0.6, steps=0, prior={"sharp": 2})
    directions = method.directions
    rates = 0.6 * torch.tensor([0.5, 0.25, 0.25]) / directions.spreads
    points = (
        directions.take(torch.arange(len(directions.collection)))
        * directions.steps
        * rates[directions.owners].sqrt()
    ).double()
    graded, targets = relevant + irrelevant, [1] * len(relevant) + [0] * len(irrelevant)
    process = GaussianProcessRegressor(RBF(1), alpha=NOISE / SIGNAL, optimizer=None)
    expected = torch.tensor(process.fit(points[graded], targets).predict(points))

    ranking = rank(method, query_of(relevant, irrelevant, skipped), 100)
    # A vector of bytes is only nearly of unit length.
    assert ranking.scores[0].tolist() == pytest.approx(expected[ranking.rows[0]].tolist(), abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_a_shortlist_holds_the_best_photos(collection, seed):
    query = query_of(*random_marks(seed))
    short, whole = (rank(Adaptive(collection, shortlist=n), query).rows for n in (120, 600))
    assert torch.equal(short, whole)


def recall(method, **user):
    classes = {str(number): list(range(number, 600, 6)) for number in range(6)}
    results = evaluate(method, classes, Protocol(max_queries=2, **user)).values()
    return sum(result.summary()["recall"][-1] for result in results) / 6


@pytest.mark.parametrize("mistakes", [0, 0.1])
def test_it_finds_a_good_descriptor_among_noise_better_than_the_baselines(tmp_path, mistakes):
    vectors = {f"noise{seed}": clusters(600, 8, 1, seed) for seed in range(4)}
    collection = collection_of(tmp_path, vectors | {"good": clusters(600, 8, spread=0.7)})
    ours, *theirs = (
        recall(kind(collection), mistake_rate=mistakes)
        for kind in (Adaptive, Rocchio, LinearSVM, RadialSVM)
    )
    assert ours > max(theirs)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_tiny_collections_and_constant_descriptors(tmp_path, count):
    vectors = {"line": torch.arange(count)[:, None] * 1e6, "flat": torch.ones(count, 300)}
    ranking = rank(Adaptive(collection_of(tmp_path, vectors)), query_of([0]), 6)
    assert ranking.rows[0].tolist() == [*range(1, count), *[-1] * (7 - count)]
    assert ranking.weights.isfinite().all()


def test_many_marks_keep_the_first_relevant_and_the_latest_irrelevant(collection, monkeypatch):
    monkeypatch.setattr("cbir.retrieval.methods.adaptive.MAX_MARKS", 4)
    method = Adaptive(collection)
    many = query_of([0, 6, 12, 18], [1, 2, 3, 4])
    few = query_of([0, 6], [3, 4], skipped=[12, 18, 1, 2])
    assert torch.equal(rank(method, many).rows, rank(method, few).rows)


def test_a_bad_prior_is_explained(collection):
    with pytest.raises(CbirError, match="weight, whitening, axes, emphasis, and no power"):
        Adaptive(collection, prior={"sh*": {"power": 1}})
    with pytest.raises(CbirError, match="weight must be a number"):
        Adaptive(collection, prior={"sharp": -1})


def test_browsing_beside_searching(collection):
    method, queries = Adaptive(collection), [Search(), query_of([3])]
    together = method.rank(QueryBatch.of(queries, collection), 5).rows
    assert (together[1] % 6 == 3).all()
    assert len((together[0] % 6).unique()) > 1


def test_ties_in_an_anchor_go_to_the_lower_row(collection):
    ranking = rank(
        Adaptive(collection, shortlist=50), Search(), 10, (torch.arange(600) >= 7).float()
    )
    assert ranking.rows[0].tolist() == list(range(7, 17))
