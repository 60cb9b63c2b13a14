import csv
import json
from collections import Counter

import numpy as np
import pytest
from PIL import Image

from cbir.datasets.demo import write_demo
from cbir.datasets.demo.canvas import Canvas
from cbir.datasets.demo.figures import car, horse
from cbir.datasets.demo.labels import CLASSES, Label, visible_classes

COUNT = 120
CATEGORIES = {
    *("brick", "cloud", "fur", "grass", "ice", "road", "rock", "sand", "skin", "tree"),
    *("water", "cloth", "internal_wall", "tarmac", "wood", "sky"),
}


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def read_scene(folder, row):
    with Image.open(folder / row["image"]) as image, Image.open(folder / row["mask"]) as mask:
        assert (image.format, image.mode, mask.format, mask.mode) == ("JPEG", "RGB", "PNG", "L")
        return np.asarray(image), np.asarray(mask)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder, COUNT)
    return folder


@pytest.fixture(scope="module")
def scenes(folder):
    return {row["image"]: read_scene(folder, row) for row in read_table(folder / "manifest.csv")}


def test_layout(folder, scenes):
    rows = read_table(folder / "manifest.csv")
    assert rows[7] == {
        "image": "images/0007.jpg",
        "mask": "masks/0007.png",
        "split": "train",
        "source": "synthetic",
    }
    assert Counter(row["split"] for row in rows) == {"train": 84, "val": 18, "test": 18}
    assert {mask.shape for _, mask in scenes.values()} == {(176, 256), (256, 176)}
    assert all(pixels.shape[:2] == mask.shape for pixels, mask in scenes.values())


def test_a_scene_depends_only_on_seed_and_index(folder, tmp_path):
    write_demo(tmp_path / "same", 4)
    write_demo(tmp_path / "other", 4, seed=1)
    for row in read_table(tmp_path / "same" / "manifest.csv"):
        for path in (row["image"], row["mask"]):
            assert (tmp_path / "same" / path).read_bytes() == (folder / path).read_bytes()
            assert (tmp_path / "other" / path).read_bytes() != (folder / path).read_bytes()


def test_advance_is_called_once_a_scene(tmp_path):
    calls = []
    write_demo(tmp_path, 3, advance=lambda: calls.append(None))
    assert len(calls) == 3


def test_masks_use_listed_ids_and_show_every_category(folder, scenes):
    labels = json.loads((folder / "labels.json").read_text())
    used = {str(label) for _, mask in scenes.values() for label in np.unique(mask)}
    assert used <= labels.keys()
    assert {category for label in used for category in labels[label]["is"]} == CATEGORIES
    for label in labels.values():
        assert set(label["maybe"]) <= CATEGORIES - set(label["is"])


@pytest.mark.parametrize(("label", "channel"), [(Label.GRASS, 1), (Label.DUNE, 0), (Label.SKY, 2)])
def test_labelled_pixels_have_the_expected_hue(scenes, label, channel):
    colours = np.concatenate([pixels[mask == label] for pixels, mask in scenes.values()])
    assert np.mean(colours.argmax(axis=1) == channel) > 0.7


@pytest.mark.parametrize(("draw", "label"), [(car, Label.CAR), (horse, Label.HORSE)])
@pytest.mark.parametrize("x", [0, 60])
def test_a_sprite_is_labelled_exactly_where_it_is_painted(draw, label, x):
    canvases = [Canvas(np.random.default_rng(0), 120, 100, 50) for _ in range(2)]
    for background, canvas in enumerate(canvases):
        canvas.pixels[:] = background
        draw(canvas).place(canvas, x, 90, 0.7)
    on_black, on_white = canvases
    transparency = (on_white.pixels - on_black.pixels)[0]
    assert set(on_black.mask[transparency < 0.01]) == {label}
    assert set(on_black.mask[transparency > 0.99]) == {Label.SKY}


def test_a_class_needs_more_than_a_speck():
    mask = np.zeros((100, 100), np.uint8)
    mask[0, :10] = Label.CAR
    mask[1:5] = Label.HORSE
    assert visible_classes(mask) == ["horses"]


def test_classes_overlap_and_follow_the_masks(folder, scenes):
    rows = read_table(folder / "classes.csv")
    assert {row["class"] for row in rows} == CLASSES.keys()
    assert {"cars", "plane", "sunset", "house", "horses"} <= CLASSES.keys()
    for name, label in (("horses", Label.HORSE), ("cars", Label.CAR)):
        shares = {path: np.mean(mask == label) for path, (_, mask) in scenes.items()}
        listed = {row["path"] for row in rows if row["class"] == name}
        assert listed == {path for path, share in shares.items() if share >= 0.005}
    memberships = Counter(row["path"] for row in rows)
    assert max(memberships.values()) > 1
    assert len(memberships) < COUNT
