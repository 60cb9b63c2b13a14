"""The default region weights read SigLIP's parts where an index has them."""

import shutil

import pytest
import torch

from cbir import CbirError, Index, config
from cbir.indexing.stages import Pipeline
from cbir.regions import RegionClassifier
from cbir.regions.layout import MEMBERSHIPS
from tests.colour_words import LEFT, write_squares

pytestmark = pytest.mark.usefixtures("colour_words", "backbone")


@pytest.fixture
def squares(tmp_path):
    for seed, colour in enumerate(["red", "green", "blue"]):
        write_squares(tmp_path / "squares" / f"{colour}.png", seed, **{colour: LEFT})
    return tmp_path / "squares"


def labelled_by(index):
    """The shipped weights whose scores the index holds, and gives to a copy from outside."""
    (stored,) = index.collection.entries(MEMBERSHIPS, [0])
    outside = shutil.copy(index.root / index.paths[0], "outside.png")
    assert (index.describe(outside)[MEMBERSHIPS].int() - stored).abs().max() <= 12
    for name in ("dinov2", "siglip"):
        classifier = RegionClassifier.load(name)
        if {*classifier.features.inputs} <= index.collection.stages.keys():
            features = classifier.features.joined(lambda one: index.collection.entries(one, [0]))
            if torch.allclose(classifier(features), stored / 255, atol=0.005):
                return name
    return None


def test_they_follow_the_descriptors_and_taught_categories_stay(squares):
    index = Index.build(squares, "semantic,things")
    assert labelled_by(index) == "siglip"
    index.teach("poppy", [("red.png", 0)])
    index = Index.build(squares, "semantic")
    assert labelled_by(index) == "dinov2"
    assert len(index.session(where="poppy").next(3)) == 3


def test_weights_that_were_chosen_stay_and_name_what_they_need(squares):
    assert labelled_by(Index.build(squares, "semantic,things", weights="dinov2")) == "dinov2"
    with pytest.raises(CbirError, match="need the descriptors `best` or `things`"):
        Index.build(squares, "semantic", weights="siglip")
    index = Index.build(squares, weights="siglip")
    assert labelled_by(index) == "siglip"
    index.teach("poppy", [("red.png", 0)])
    assert len(index.session(like=shutil.copy(squares / "red.png", "b.png"), method="grid").next(2))


def test_regions_are_labelled_while_siglip_is_awaited(squares, colour_words, monkeypatch):
    colour_words.offline = True
    Index.build(squares, "semantic,things")
    assert labelled_by(Index.open(squares)) == "dinov2"
    colour_words.offline, met, prepare = False, [], Index.prepare
    monkeypatch.setattr(Index, "prepare", lambda one: met.append(labelled_by(one)) or prepare(one))
    Index.build(squares, slow_ones_last=True)
    assert met == ["dinov2", "siglip"]


def test_new_shipped_weights_relabel_from_stored_features(squares, monkeypatch):
    Index.build(squares, "semantic,things")
    load, run = RegionClassifier.load, Pipeline.run

    def retrained(weights):
        classifier = load(weights)
        classifier.networks.output.bias.add_(0.01)
        return classifier

    monkeypatch.setattr(config.RegionClassifier, "load", retrained)
    assert Index.open(squares).describe(squares / "red.png")["semantic"].shape == (400,)
    supplied = set()
    monkeypatch.setattr(Pipeline, "run", lambda *a: supplied.update(a[2]) or run(*a))
    index = Index.build(squares)
    assert "region_patches" in supplied
    assert "pixels" not in supplied
    assert labelled_by(index) == "siglip"


def test_a_changed_file_of_weights_needs_an_update(squares, tmp_path):
    classifier = RegionClassifier.load("classic")
    classifier.save(file := tmp_path / "mine.safetensors")
    Index.build(squares, "semantic", weights=file)
    classifier.with_categories(["sky"]).save(file)
    with pytest.raises(CbirError, match="run `cbir index`"):
        Index.open(squares).describe(squares / "red.png")
