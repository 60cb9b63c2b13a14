import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.nn import functional as F

from cbir import Index
from cbir.datasets.demo import write_demo
from cbir.models import siglip
from cbir.regions import Labeller, RegionClassifier, naming
from cbir.regions.features import Features
from tests.photos import COLOURS, write_photo


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_demo(folder, 60)
    return folder


@pytest.fixture
def colour_model(monkeypatch):
    """Stands in for SigLIP: to it, a red region is a poppy or a bear, and any other is water."""

    def embed_regions(self, pixels, segmentation):
        redness = (pixels[:, 0] > 128) & (pixels[:, 2] < 100)
        return [
            F.one_hot((ids.flatten().bincount(red.flatten().float()) > 0).long(), 2).half()
            for ids, red in zip(segmentation[:, 0], redness, strict=True)
        ]

    def embed_phrases(phrases, device):
        return torch.tensor(
            [[20.0 * (p == "water"), {"poppy": 30, "a bear": 20}.get(p, 0)] for p in phrases]
        )

    monkeypatch.setattr(siglip.Tower, "forward", lambda self, pixels: pixels)
    monkeypatch.setattr(naming.RegionEmbeddings, "forward", embed_regions)
    monkeypatch.setattr(siglip, "embed_phrases", embed_phrases)


def results():
    return json.loads(Path("out/results.json").read_text())


def membership(weights, category, file):
    found = Labeller.load(weights)(Image.open(file))
    return found.scores[found.map, found.categories.index(category)].mean()


def test_train_then_evaluate_then_draw(cbir, scenes):
    data = f"data.root={scenes}"
    cbir("train", "model=regions", data, "model.schedule.cycles=40", "model.categories=[sky,water]")
    (weights,) = Path("runs/train").glob("*/regions.safetensors")
    assert "trained last" in cbir("evaluate", "task=regions", data, "out=out").err
    measured = results()["categories"]
    assert list(measured) == ["sky", "water"]
    assert measured["sky"]["average_precision"] > 0.9

    # The same figure, from the public labeller and every single pixel.
    labels, scores, truth = json.loads((scenes / "labels.json").read_text()), [], []
    sky = [int(id) for id, label in labels.items() if "sky" in label["is"]]
    for line in (scenes / "manifest.csv").read_text().splitlines():
        image, mask, split, _ = line.split(",")
        if split == "test":
            found = Labeller.load(weights)(Image.open(scenes / image))
            scores.append(found.scores[found.map, 0].numpy().ravel())
            truth.append(np.isin(np.asarray(Image.open(scenes / mask)), sky).ravel())
    scores, truth = np.concatenate(scores), np.concatenate(truth)
    everything, relevant = np.sort(-scores), np.sort(-scores[truth])
    precisions = relevant.searchsorted(relevant, "right") / everything.searchsorted(
        relevant, "right"
    )
    assert measured["sky"]["average_precision"] == pytest.approx(precisions.mean(), abs=1e-3)

    cbir("evaluate", "task=regions", data, "out=out", "weights=classic")
    assert len(results()["classifier"]["categories"]) == 16
    drawn = cbir("regions", scenes / "images/0001.jpg", "--weights", weights, "--json")
    (photo,) = json.loads(drawn.out)["photos"]
    assert json.loads(Path(photo["json"]).read_text())["regions"] == photo["regions"]
    areas = np.bincount(np.asarray(Image.open(photo["map"])).ravel()) / (256 * 176)
    assert [region["area"] for region in photo["regions"]] == pytest.approx(areas, abs=1e-5)


def test_masks_are_not_indexed_as_photos(scenes):
    assert len(Index.build(scenes, "color_layout")) == 60


def test_pictures_neither_collide_nor_land_among_the_photos(cbir, photos, monkeypatch):
    monkeypatch.chdir(photos / "red")
    before = set(photos.rglob("*"))
    written = cbir("regions", "0.png", "../blue/0.png", "--weights", "classic").out.splitlines()
    assert len({path for path in written if Path(path).exists()}) == 4
    assert set(photos.rglob("*")) == before


def test_a_category_from_marked_regions(cbir, photos):
    marks = [part for number in range(3) for part in ("--yes", f"red/{number}.png:0")]
    cbir("teach", photos, "Poppy", "--out", "w.safetensors", "--weights", "classic", *marks)
    red, blue = (
        membership("w.safetensors", "poppy", photos / f"{c}/6.png") for c in ("red", "blue")
    )
    assert red > 0.6 > 0.05 > blue
    assert (
        RegionClassifier.load("w.safetensors").categories[:16]
        == RegionClassifier.load("classic").categories
    )


def test_teaching_a_plural_says_that_it_is_a_new_category(cbir, photos):
    cbir("index", photos, "--descriptors", "color_layout", "--weights", "classic")
    told = [cbir("teach", photos, name, "--yes", "red/0.png:0").err for name in ("bus", "buses")]
    assert ["a new category beside bus" in one for one in told] == [False, True]


def test_an_index_without_regions_needs_no_weights_file(cbir, photos, tmp_path):
    RegionClassifier.load("classic").save(tmp_path / "w.safetensors")
    cbir("index", photos, "--descriptors", "color_layout", "--weights", "w.safetensors")
    cbir("index", photos, "--descriptors", "color_layout")
    (tmp_path / "w.safetensors").unlink()
    assert cbir("index", photos).out == "24 photos (no change)\n"


def test_a_category_from_a_name(cbir, photos, colour_model):
    cbir("teach", photos, "poppy", "--out", "w.safetensors", "--weights", "classic")
    red, blue = (
        membership("w.safetensors", "poppy", write_photo(Path(f"{c}.png"), 99, colour=COLOURS[c]))
        for c in ("red", "blue")
    )
    assert red > 0.6 > 0.1 > blue


def test_model_labels_come_only_from_allowed_themes_whose_keywords_agree(photos, colour_model):
    from cbir.categories.model_labels import Filling, model_labelled

    rows = {"keywords": "red/0.png,bear\nred/1.png,bear\nred/2.png,snow\nblue/0.png,bear"}
    rows["themes"] = "red/0.png,even\nred/1.png,odd\nred/2.png,even\nblue/0.png,even"
    for name, text in rows.items():
        (photos / f"{name}.csv").write_text(f"path,class\n{text}")
    filling = Filling(str(photos), "keywords.csv", ["fur", "ice"], "themes.csv", ["even"])
    assert set(filling.chosen_photos()[1]) == {"red/0.png", "red/2.png", "blue/0.png"}
    regions = model_labelled(filling, Features(), torch.device("cpu")).about(["fur", "water"])
    assert regions.photos_holding().tolist() == [1, 0]
    assert len(regions.photos[regions.negative[:, 0] > 0].unique()) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train model=regions data.root=photos", "needs manifest.csv"),
        ("train model=regions model.network=cnn", "choose from receptive_fields"),
        ("evaluate model=regions", "task=regions"),
        ("regions photos/red/0.png --weights photos/red/1.png", "does not hold region"),
        ("regions photos/red/0.png --out photos/red", "photos' own folder"),
        ("teach photos x --out photos/red/0.png", "must end in .safetensors"),
        ("teach photos x --out w.safetensors --yes red/0.png", "region numbers"),
        ("teach photos x --out w.safetensors --weights classic --yes red/0.png:250", "no region"),
    ],
)
def test_bad_input_gets_one_line(cbir, photos, arguments, cause):
    assert cause in cbir(*arguments.split(), code=1).err.splitlines()[-1]
