import pytest
import torch

from cbir.indexing import tables
from cbir.indexing.directions import Directions, Shape
from cbir.models.whitening import Whitening
from cbir.store.models import read_models
from cbir.store.summary import summarise
from tests.devices import needs_cuda
from tests.photos import clusters, collection_of

EVERY_ROW = torch.arange(300)
SHAPES = {"a": Shape(5, 0.5), "b": Shape(9, 0)}
VECTORS = {"a": clusters(300, 8), "b": (clusters(300, 3, seed=1) * 30).short()}


def stretched():
    return torch.randn(4000, 3, generator=torch.Generator().manual_seed(0)) * torch.tensor(
        [4, 8, 0]
    )


@pytest.mark.parametrize(("power", "ratio"), [(0, 2), (0.5, 1.05)])
def test_the_power_evens_the_axes(power, ratio):
    whitening = Whitening.fitted(stretched() + 100, 2, power)
    narrow, wide = (stretched() @ whitening.projection).std(dim=0)
    assert wide / narrow == pytest.approx(ratio, abs=0.07)
    lengths = (whitening(stretched() + 100) * whitening.steps).norm(dim=1)
    assert (lengths - 1).abs().max() < 0.01


@pytest.mark.parametrize("fast", [True, False])
def test_products_are_those_of_floats(tmp_path, monkeypatch, fast):
    if not fast:
        monkeypatch.setattr("cbir.models.byte_products.multiplies_bytes_exactly", lambda: False)
    table = Directions(collection_of(tmp_path, VECTORS), SHAPES)
    vectors = torch.randn(3, 10, generator=torch.Generator().manual_seed(0))
    assert torch.allclose(
        table.products(vectors), vectors @ (table.take(EVERY_ROW) * table.steps).T, atol=0.03
    )


def test_a_large_table_is_stored_and_few_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "PHOTOS_WORTH_STORING", 100)
    collection = collection_of(tmp_path, VECTORS)
    for axes in (2, 3, 4):
        Directions(collection, {"a": Shape(axes, 0)})
    first = Directions(collection, SHAPES)
    with collection.store.reading() as index:
        assert [one.kind for one in read_models(index)] == ["directions", "segment"] * 3
    assert summarise(collection.store)["models"][0]["kind"] == "directions"
    monkeypatch.setattr(Whitening, "fitted", None)
    again = Directions(collection, SHAPES)
    assert torch.equal(again.take(EVERY_ROW), first.take(EVERY_ROW))
    assert torch.equal(again.encode(VECTORS), first.take(EVERY_ROW))


@needs_cuda
def test_a_gpu_gives_the_same_cosines(tmp_path):
    cosines = []
    for where in ("cpu", "cuda"):
        table = Directions(collection_of(tmp_path / where, VECTORS, where), SHAPES)
        cosines.append(table.products(table.take(EVERY_ROW[:9].to(where)) * table.steps).cpu())
    assert torch.allclose(*cosines, atol=0.05)
