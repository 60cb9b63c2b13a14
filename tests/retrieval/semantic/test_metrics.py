"""Both metrics against loops over photos, cells and regions."""

from functools import partial

import pytest
import torch

from cbir import CbirError
from cbir.indexing import tables
from cbir.indexing.collection import Collection
from cbir.indexing.search_models import search_model
from cbir.regions.layout import Layout, geometry
from cbir.retrieval import QueryBatch, SemanticMatch, Verdict
from cbir.retrieval.semantic import (
    GridMetric,
    RegionChoice,
    RegionMetric,
    Sketch,
    Target,
    Treatment,
    labelled_photos,
)
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sketch import DEFAULT_METRIC, Composition
from tests.layouts import CATEGORIES, collection_of_layouts, painted_layout, random_layout
from tests.queries import search_of

LAYOUTS = [random_layout(seed) for seed in range(25)]
TARGETS = [random_layout(99), painted_layout("sky sky ./. tree sky/water sand .")]
TREATMENTS = [
    Treatment(),
    Treatment(("sea", "sky"), "winner"),
    Treatment(reduce="binary", confidence=True),
]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return collection_of_layouts(tmp_path_factory.mktemp("index"), LAYOUTS)


def slow_grid(layout, side, treatment):
    vectors = treatment.vectors(layout.memberships, CATEGORIES)[layout.cells]
    weights = treatment.weights(layout.memberships, CATEGORIES)[layout.cells] * (layout.cells >= 0)
    along = ((torch.arange(30) + 0.5) / 30 * side + 1e-4).long()
    for row in range(side):
        for column in range(side):
            inside = (along[:, None] == row) & (along == column)
            yield (
                weights[inside] @ vectors[inside] / (weights[inside].sum() + 1e-12),
                weights[inside].mean(),
            )


def slow_cosine(a, b):
    return a @ b / (a.norm() * max(b.norm(), min(a.norm(), 0.6)) + 1e-9)


def test_a_trace_of_a_category_is_not_the_category(tmp_path):
    cells, sky = painted_layout("sky")
    layouts = [Layout(cells, sky * share) for share in (0.12, 0.8)]
    photos = LabelledPhotos(collection_of_layouts(tmp_path, layouts))
    distances = partial(GridMetric(distance="cosine").distances, photos)
    assert distances(Layout(cells, sky)).tolist() == pytest.approx([0.8, 0], abs=0.005)
    assert distances(layouts[0]).tolist() == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.parametrize("treatment", TREATMENTS)
@pytest.mark.parametrize(("side", "distance"), [(1, "euclidean"), (4, "cosine"), (5, "euclidean")])
def test_grid_search(collection, side, distance, treatment):
    for target in TARGETS:
        cells, expected = slow_grid(target, side, treatment), []
        wanted = [((vector * 255).round() / 255, weight) for vector, weight in cells]
        for layout in LAYOUTS:
            pairs = zip(wanted, slow_grid(layout, side, treatment), strict=True)
            total = sum(
                weight * (1 - slow_cosine(a, b) if distance == "cosine" else (a - b).norm())
                for (a, weight), (b, _) in pairs
            )
            expected.append(float(total / sum(weight for _, weight in wanted)))
        found = GridMetric(side, distance, treatment).distances(
            LabelledPhotos.of(collection), target
        )
        assert found.tolist() == pytest.approx(expected, abs=1 / 255)  # grids are kept as bytes


@pytest.mark.parametrize("metric", [GridMetric(7), RegionMetric(location=1)])
@pytest.mark.parametrize("stored_from", [0, 1 << 20])
def test_a_table_in_parts_gives_the_same(collection, monkeypatch, metric, stored_from):
    whole = metric.distances(LabelledPhotos(collection), TARGETS[0])
    monkeypatch.setattr(tables, "BYTES_PER_SEGMENT", 3000)
    monkeypatch.setattr(tables, "PHOTOS_WORTH_STORING", stored_from)
    monkeypatch.setattr(labelled_photos, "PHOTOS_PER_READ", 3)
    monkeypatch.setattr(labelled_photos, "PHOTOS_PER_CHUNK", 2)
    for _ in ("made", "read"):
        again = Collection(collection.store, collection.stages, {}, search_model)
        parts = metric.distances(LabelledPhotos(again), TARGETS[0])
        assert torch.allclose(parts, whole, atol=1e-3)


def test_the_descriptor_is_the_five_by_five_grid(collection):
    expected = torch.cat([cell for cell, _ in slow_grid(LAYOUTS[3], 5, Treatment())]) * 255
    assert (collection.vectors("semantic")[3] - expected).abs().max() <= 0.501


@pytest.mark.parametrize("treatment", TREATMENTS)
@pytest.mark.parametrize("among", ["all", "comparable"])
def test_best_region_match(collection, among, treatment):
    def regions(layout, rounded):
        shapes = geometry(layout.cells, len(layout.memberships))
        shapes = (shapes * 255).round() / 255 if rounded else shapes
        vectors = treatment.vectors(layout.memberships, CATEGORIES)
        points = torch.cat([vectors, shapes * torch.tensor([0.5, 2, 2, 0, 0])], dim=1)
        weights = treatment.weights(layout.memberships, CATEGORIES) * shapes[:, 0] ** 2
        found = [one for one in zip(shapes[:, 0], points, weights, strict=True) if one[0] > 0]
        return sorted(found, key=lambda one: -one[0])

    for target in TARGETS:
        sought, expected = regions(target, False)[:3], []
        for layout in LAYOUTS:
            largest, *others = regions(layout, True)
            total = 0
            for size, point, weight in sought:
                least = 0 if among == "all" else min(size / 2, 0.2)
                rivals = [largest, *(one for one in others if one[0] >= least)]
                total += weight * min((point - one[1]).norm() for one in rivals)
            expected.append(float(total / sum(one[2] for one in sought)))
        metric = RegionMetric(RegionChoice(largest=3), among, 2, 0.5, treatment=treatment)
        found = metric.distances(LabelledPhotos.of(collection), target)
        assert found.tolist() == pytest.approx(expected, abs=2e-3)


def test_geometry_by_hand():
    upper_half, lower_left, _ = geometry(painted_layout("sky sky/sand tree").cells, 3).tolist()
    assert upper_half == pytest.approx([0.5**0.5, 0.5, 0.25, 0.8, 0.5], abs=1e-4)
    assert lower_left == pytest.approx([0.5, 0.25, 0.75, 0.5, 0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"numbers": [3, 1]}, [1, 3]),
        ({"categories": ["forest"]}, [2, 3]),
        ({"within": "right"}, [3]),
        ({"min_area": 0.2, "max_area": 0.3}, [1]),
        ({"coverage": 0.6}, [0, 1]),
        ({"largest": 1, "categories": ["tree"]}, [2]),
    ],
)
def test_choosing_regions(choice, expected):
    target = painted_layout("sky sky sky sky/tree sand sand tree")
    target = target._replace(memberships=target.memberships[[0, 3, 1, 2]])
    cells = torch.tensor([0, 2, 3, 1])[target.cells]
    cells[15:, 7], cells[15:, 22] = 2, 1
    chosen = RegionChoice(**choice).among(target.memberships, geometry(cells, 4), CATEGORIES)
    assert chosen.tolist() == expected


def test_treatments_by_hand():
    categories = ["grass", "tree", "water"]
    memberships = torch.tensor([[0.9, 0.8, 0.0], [0.9, 0.0, 0.8], [0.1, 0.5, 0.3]])
    assert Treatment(reduce="binary").vectors(memberships, categories).tolist() == [
        [1, 1, 0],
        [1, 0, 1],
        [0, 0, 0],
    ]
    winners = Treatment(("grass",), "winner").vectors(memberships, categories)
    assert winners.tolist() == [[0, 1, 0], [0, 0, 1], [0, 1, 0]]
    weights = Treatment(confidence=True).weights(memberships, categories)
    assert weights.tolist() == pytest.approx([0.92, 0.28, 0.36])


def test_a_photo_can_be_overpainted_and_erased():
    beneath = painted_layout("sky/water")
    both = Target("x", [". ?", "SAND ."]).layout(beneath, CATEGORIES, "cpu")
    corners = both.cells[::15, ::15].flatten()
    assert corners.tolist() == [0, -1, 2, 1]
    assert both.memberships[2].argmax() == CATEGORIES.index("sand")


def test_targets_add_up_by_weight(collection):
    def scores(*targets):
        return scores_of(collection, targets)

    first, second = (Target(canvas=[name]) for name in ("sky", "sand"))
    mixed = scores(Target(canvas=["sky"], weight=2), Target(canvas=["sand"], weight=-1))
    assert torch.allclose(mixed, 2 * scores(first) - scores(second), atol=1e-5)


@pytest.mark.parametrize("metric", ["grid", "cosine", "region_match"])
def test_by_example_ranks_by_the_metric_and_takes_feedback_if_asked(collection, metric):
    query = search_of([4], [(9, Verdict.IRRELEVANT)])
    for feedback in (False, True):
        method = SemanticMatch(collection, metric, feedback)
        liked, disliked = (method.metric.distances(method.photos, LAYOUTS[row]) for row in (3, 8))
        expected = [
            row for row in (liked - feedback * disliked).argsort().tolist() if row not in (3, 8)
        ]
        assert method.rank(QueryBatch.of([query], collection), 23).rows[0].tolist() == expected


@pytest.mark.parametrize(
    ("canvas", "message"),
    [
        (["sky sky", "sand"], "row 2"),
        (["skye"], "did you mean 'sky'"),
    ],
)
def test_a_bad_canvas_is_named(collection, canvas, message):
    with pytest.raises(CbirError, match=message):
        scores_of(collection, [Target(canvas=canvas)])


@pytest.mark.parametrize("metric", [GridMetric(), RegionMetric(location=1)])
def test_a_gpu_gives_the_same(collection, tmp_path, metric, device):
    on_gpu = collection_of_layouts(tmp_path, LAYOUTS, device)
    sketch = Sketch([Target(canvas=["sky", "sand"])], metric)
    here, there = (scores_of(one, sketch.targets, sketch.metric) for one in (collection, on_gpu))
    assert there.device == device
    assert torch.allclose(there.cpu(), here, atol=1e-3)


def scores_of(collection, targets, metric=DEFAULT_METRIC):
    sketch = Composition.of(LabelledPhotos.of(collection), targets, metric)
    return sketch.score(collection, torch.arange(25))
