"""What a program gave, when it is given again, moved, or met by another feature."""

import numpy as np
import pytest
import torch

from cbir import CbirError, Index
from cbir.store.cleaning import Clutter
from tests.photos import clusters

VECTORS = clusters(20, 8)


class Projected(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self._axes = {"rgb": torch.randn(3, 4, generator=torch.Generator().manual_seed(seed))}

    def forward(self, pixels):
        return pixels.float().mean(dim=(2, 3)) @ self._axes["rgb"]


@pytest.fixture
def files(photos):
    return sorted(photos.rglob("*.*"))[:20]


def test_a_renamed_index_is_no_clutter(tmp_path):
    Index.from_vectors(VECTORS, tmp_path / "before")
    moved = Index.open((tmp_path / "before").rename(tmp_path / "after"))
    assert [*Clutter.of(moved.store).lines()] == []


def test_an_experiment_leaves_names_and_pictures_alone(cbir, files, tmp_path):
    names = [f"n{number}" for number in range(20)]
    np.save("v.npy", VECTORS.numpy())
    np.save("other.npy", VECTORS.numpy() + 1)
    Index.from_vectors("v.npy", "index", names, files)
    cbir("train", "data.root=v.npy", "index=index")
    assert "something else" in cbir("train", "data.root=other.npy", "index=index", code=1).err
    hits = Index.open("index").session().next(20)
    assert {hit.path: hit.file for hit in hits} == dict(zip(names, files, strict=True))


def test_bytes_are_a_vector_and_no_ids():
    vectors = (VECTORS * 20 + 128).byte()
    index = Index.from_vectors(vectors)
    for given in (vectors[5], vectors[5].numpy()):
        assert index.session(like=given, method="knn").next(1)[0].path == "5"


def test_a_tensor_that_is_no_buffer_counts(photos):
    first, second, again = (Index.build(photos, Projected(seed)).vectors() for seed in (0, 1, 0))
    assert first.equal(again)
    assert not first.equal(second)


def test_an_open_index_keeps_its_files(files):
    Index.from_vectors(VECTORS, "index", pictures=files)
    opened = Index.open("index")
    Index.from_vectors(VECTORS.flip(0), "index", pictures=files[::-1])
    assert all(hit.file == files[int(hit.path)] for hit in opened.session().next(20))


def test_marks_follow_vectors_when_names_first_come():
    Index.from_vectors(VECTORS, "index").session(like="3").save("three")
    assert Index.from_vectors(VECTORS, "index", range(1, 21)).resume("three").found == ["4"]


def test_a_name_that_passes_to_another_set():
    Index.from_vectors({"a": VECTORS, "b": -VECTORS}, "index")
    index = Index.from_vectors({"b": VECTORS, "c": -VECTORS}, "index")
    assert index.vectors("b").equal(VECTORS[[*map(int, index.paths)]])


def test_a_hit_from_another_index_means_its_file(files):
    first = Index.build(files[8:], "color_layout", "first")
    second = Index.build(files, "color_layout", "second")
    hit = first.session().next(1)[0]
    assert second.root / second.session(like=hit).found[0] == hit.file
    with pytest.raises(CbirError, match="from another index"):
        second.session(like=Index.from_vectors(VECTORS).session().next(1))


def test_samples_do_not_make_a_dataset_an_image_folder():
    class Halves:
        samples = ({"name": "a"}, {"name": "b"})

        def __len__(self):
            return 2

        def __getitem__(self, at):
            return torch.full((3, 8, 8), at / 2, dtype=torch.bfloat16)

    assert sorted(Index.build(Halves(), "color_layout").paths) == ["0", "1"]


def test_mistakes_are_named(photos, files):
    class Wrapped(torch.nn.Module):
        def forward(self, pixels):
            return {"pooled": pixels.flatten(1)}

    labelled = Index.build(files[:3], "semantic", weights="classic")
    described = labelled.describe(files[5])
    for call, message in [
        (lambda: Index.build(photos, Wrapped()), "must give a tensor, not dict"),
        (lambda: Index.build(photos, torch.nn.LazyLinear(2)), "call it once first"),
        (lambda: Index.from_vectors(VECTORS, names={*range(20)}), "names are a list"),
        (lambda: Index.from_vectors(VECTORS, pictures=dict.fromkeys(files)), "are a list"),
        (lambda: labelled.session(like=described, method="grid").next(1), "has no regions"),
    ]:
        with pytest.raises(CbirError, match=message):
            call()
