import json
import random
import shutil

import numpy as np
import pytest
import torch
from matplotlib.path import Path as Polygon
from PIL import Image, ImageOps

from cbir import CbirError, Index
from cbir.categories import teaching
from cbir.categories.taught import taught_categories
from cbir.photos import decoding
from cbir.regions import Labeller, RegionClassifier
from cbir.regions.outlines import outlines
from cbir.retrieval.semantic import Sketch, Target
from cbir.retrieval.semantic.completion import completions
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import parse
from cbir.store.shards import read_stages
from tests.colour_words import write_scenes
from tests.photos import edit


def surest(index, category, count=3):
    """The best photos of a category, each with its largest region that is of it."""
    photos, marks = LabelledPhotos.of(index.collection), []
    for hit in index.session(where=category).next(count):
        cells, memberships = photos.layout(index.collection.row_of_path(hit.path))
        sure = memberships[cells, photos.categories.index(category)] > 0.5
        marks.append((hit.path, int(cells[sure].mode().values)))
    return marks


@pytest.fixture
def index(scene_index, tmp_path):
    return Index.open(scene_index.root, shutil.copytree(scene_index.folder, tmp_path / "index"))


def scores(index, **query):
    return {hit.path: hit.score for hit in index.session(**query).next(len(index))}


def test_a_taught_category_scores_as_if_it_were_among_the_weights(index, monkeypatch, tmp_path):
    others = [{"sketch": Sketch([Target(canvas=["sky", "tree"])])}, {"like": 1, "method": "grid"}]
    before = [scores(index, **query) for query in others]
    with monkeypatch.context() as patch:
        patch.setattr(decoding, "_render", lambda *_: pytest.fail("a photo was decoded"))
        assert index.teach("Green Wood", surest(index, "tree")) == "green_wood"
    for query, earlier in zip(others, before, strict=True):
        assert scores(index, **query) == pytest.approx(earlier, abs=1e-4)

    classic, (taught,) = RegionClassifier.load("classic"), taught_categories(index.collection)
    both = classic.with_categories([*classic.categories, "green_wood"], taught._network)
    both.save(weights := tmp_path / "both.safetensors")
    folder = shutil.copytree(index.folder, tmp_path / "other")
    (folder / "cbir-notebook.sqlite").unlink()
    oracle = Index.build(index.root, index=folder, weights=weights)
    for query in (
        {"where": "green wood at bottom"},
        {"where": "sky above green wood next to grass"},
        {"sketch": Sketch([Target(canvas=["sky", "green_wood"])])},
    ):
        assert scores(index, **query) == pytest.approx(scores(oracle, **query), abs=0.01)

    row = index.collection.row_of_path("images/0000.jpg")
    afresh = Labeller.load(weights)(Image.open(index.root / "images/0000.jpg")).scores
    photos = LabelledPhotos.of(index.collection)
    for layout in (photos.layout(row), photos.layout_from(index.describe("images/0000.jpg"))):
        torch.testing.assert_close(layout.memberships, afresh, atol=0.02, rtol=0)


def test_it_is_stored_while_indexing_runs_and_labels_photos_added_later(cbir, index, tmp_path):
    root = shutil.copytree(index.root, tmp_path / "photos")
    (newcomer, _), *marks = surest(index, "tree", 4)
    (root / newcomer).unlink()
    shutil.copy(index.root / newcomer, late := tmp_path / "late.jpg")
    late.write_bytes(late.read_bytes() + b"\0")  # other bytes, so nothing of it is stored
    index = Index.build(root, index=index.folder)
    with index.collection.store.exclusive():
        lesson = [f"--yes={root / path}:{region}" for path, region in marks]
        assert cbir("teach", root, "Canopy", "--index", index.folder, *lesson).out == "canopy\n"
    late.rename(root / "late.jpg")
    cbir("index", root, "--index", index.folder)
    found = cbir("search", root, "--index", index.folder, "--where", "canopy", "-n", 8, "--json")
    assert "late.jpg" in [hit["path"] for hit in json.loads(found.out)["hits"]]


def test_marks_add_up_and_a_forgotten_category_leaves_nothing(index):
    first, second, third = surest(index, "tree")
    index.teach("canopy", [first, second])
    index.session(where="canopy")
    index.teach("canopy", [third], no=[second])
    index.session(where="canopy")
    photos = LabelledPhotos.of(index.collection)
    memberships = [
        photos.layout(index.collection.row_of_path(path)).memberships[region, -1] > 0.6
        for path, region in (first, second, third)
    ]
    assert memberships == [True, False, True]
    index.forget("Canopy")
    with pytest.raises(CbirError, match="not known"):
        index.session(where="canopy")
    with index.collection.store.reading() as stored:
        keys = [key for key, name in read_stages(stored).items() if name.startswith("taught")]
        assert keys == []


def test_a_category_is_set_aside_and_comes_back_with_its_regions(cbir, index):
    place = index.root, "--index", index.folder
    index.teach("canopy", [(index.root / path, n) for path, n in surest(index, "tree")])
    told = cbir("index", *place, "--descriptors", "color_layout").err
    assert "Searches no longer use semantic" in told
    assert "canopy is set aside until the index has regions with the weights classic" in told
    assert "canopy (set aside)" in cbir("info", *place).out
    assert "Searches now use semantic" in cbir("index", *place, "--weights", "classic").err
    info = json.loads(cbir("info", *place, "--json").out)
    assert (info["weights"], info["taught"]) == ("classic", {"canopy": True})


def test_a_bad_lesson_is_refused(index):
    for name, yes, no, cause in (
        ("sky", [(1, 0)], [], "built in"),
        ("above", [(1, 0)], [], "means something else"),
        ("!!", [(1, 0)], [], "letters, digits"),
        ("x", [], [(1, 0)], "at least one"),
        ("x", [(1, 0)], [(1, 0)], "both yes and no"),
        ("x", [(1, 254)], [], "no region 254"),
        ("x", [("nope.jpg", 0)], [], "nope.jpg' names no photo"),
        ("x", [(1.5, 0)], [], "not by float"),
        ("x", [(1 << 70, 0)], [], "no photo"),
    ):
        with pytest.raises(CbirError, match=cause):
            index.teach(name, yes, no)
    assert taught_categories(index.collection) == []


def test_outlines_enclose_their_own_pixels():
    blocks = np.random.default_rng(0).permutation(np.arange(48) % 7).reshape(6, 8)
    ids = blocks.repeat(8, axis=0).repeat(8, axis=1)
    middles = np.argwhere(ids >= 0)[:, ::-1] + 0.5
    for region, (path, (x, y)) in enumerate(outlines(ids)):
        loops = [np.array(part[1:].split(), float).reshape(-1, 2) for part in path.split("Z")[:-1]]
        inside = sum(Polygon(loop).contains_points(middles) for loop in loops) % 2
        assert (inside != (ids.ravel() == region)).sum() < 0.08 * (ids == region).sum()
        assert ids[int(y), int(x)] == region


def test_following_completions_always_leads_to_a_sentence():
    categories, rng = ["sky", "water", "internal_wall"], random.Random(0)
    assert completions("sky next t", categories) == ["sky next to"]
    assert completions("not (Internal w", categories) == ["not (internal wall"]
    assert completions("zebra and ", categories) == []
    for _ in range(10):
        text = ""
        for _ in range(5):
            text = rng.choice(completions(text, categories)) + " "
        ending = "sky" if text + "sky" in completions(text, categories) else ""
        assert parse(text + ending, categories)


def test_an_open_sketch_outlives_teaching(index):
    sketch = Sketch([Target(canvas=["sky", "tree"])])
    expected, session = index.session(sketch=sketch).next(5), index.session(sketch=sketch)
    index.teach("canopy", surest(index, "tree"))
    assert session.next(5) == expected


@pytest.fixture
def own_index(scene_index, tmp_path):
    root = shutil.copytree(scene_index.root, tmp_path / "photos")
    return Index.build(root, index=shutil.copytree(scene_index.folder, tmp_path / "index"))


def marks_of(index):
    (category,) = taught_categories(index.collection)
    return category.record.marks


def test_marks_follow_their_regions_through_new_metadata_and_a_mirror(own_index):
    (first, _), (second, region), third = marks = surest(own_index, "tree")
    own_index.teach("canopy", marks[:2])
    before = own_index.collection.region_map(own_index.collection.row_of_path(second)) == region
    (own_index.root / first).write_bytes((own_index.root / first).read_bytes() + b"rated")
    edit(own_index.root / second, ImageOps.mirror)
    with pytest.raises(CbirError, match="has been edited"):
        own_index.teach("canopy", [(second, 0)])
    index = Index.build(own_index.root, index=own_index.folder)
    index.teach("canopy", [third])
    spots = [spot for spot, _ in marks_of(index)]
    rows = index.collection.rows_of_ids(spot.photo for spot in spots).tolist()
    assert [index.paths[row] for row in rows] == [path for path, _ in marks]
    assert index.collection.region_at(rows[0], spots[0]) == marks[0][1]
    after = index.collection.region_map(rows[1]) == index.collection.region_at(rows[1], spots[1])
    assert (after & before[:, ::-1]).sum() > 0.6 * after.sum()


def test_two_lessons_at_once_both_count(index, monkeypatch):
    other, learnt = Index.open(index.root, index.folder), teaching._learnt

    def overtaken(*arguments):
        monkeypatch.setattr(teaching, "_learnt", learnt)
        other.teach("canopy", [(1, 0), (2, 0)])
        return learnt(*arguments)

    monkeypatch.setattr(teaching, "_learnt", overtaken)
    index.teach("canopy", [(3, 0), (4, 0)])
    assert [spot.photo for spot, _ in marks_of(index)] == [1, 2, 3, 4]


def test_the_command_heeds_its_sample_and_weights(cbir, index):
    lesson = ["teach", index.root, "canopy", "--index", index.folder, "--yes", "images/0001.jpg:0"]
    networks = set()
    for sample in (3, 30):
        cbir(*lesson, "--sample", sample, "--weights", "classic")
        networks.add(taught_categories(index.collection)[0].record.weights)
    assert len(networks) == 2
    assert "lacks those weights' features" in cbir(*lesson, "--weights", "dinov2", code=1).err


def test_a_running_server_learns_what_another_process_teaches(own_scenes):
    other = Index.open(own_scenes.root, own_scenes.folder)
    other.teach("canopy", surest(other, "tree"))
    assert own_scenes.start(where="canopy")["notes"] == []
    other.forget("canopy")
    assert "canopy" not in json.dumps(own_scenes.get("/status"))


@pytest.mark.parametrize("name", ["canopy", "beach"])  # the second is also a word for sand
def test_a_search_goes_on_without_a_deleted_category_and_takes_it_back(index, name):
    def ranking(session):
        return [hit.path for hit in session.peek(10)]

    def sketch(brush):
        return Sketch([Target(canvas=["sky", brush]), Target(canvas=[brush], weight=-1)])

    index.teach(name, marks := surest(index, "tree"))
    session = index.session(where=f"water and not {name} or sky above {name}", sketch=sketch(name))
    session.save("Mine")
    assert [one.name for one in index.searches_using(name)] == ["Mine"]
    before = ranking(session)
    index.forget(name)
    resumed = index.resume("Mine")
    assert resumed.notes == [
        f"this search goes on without the category {name}, which the index no longer has"
    ]
    assert ranking(resumed) == ranking(index.session(where="water or sky", sketch=sketch("?")))
    resumed.change(method="knn", targets=resumed.search.targets[::-1])
    assert len(resumed.notes) == 1
    index.teach(name, marks)
    assert (ranking(index.resume("Mine")), index.resume("Mine").notes) == (before, [])


def test_marks_that_wait_in_the_page_outlast_an_edit_and_a_deletion(own_index, serve):
    (first, region), (second, other), _ = surest(own_index, "tree")
    served, marks = serve(own_index.root, own_index.folder), []
    for path, number in ((first, region), (second, other)):
        sent = served.get(f"/photos/{served.id_of(path)}/regions")
        mark = {"photo": served.id_of(path), "region": number, "content": sent["content"]}
        marks.append(mark | {"point": sent["regions"][number]["point"]})
    before = own_index.collection.region_map(own_index.collection.row_of_path(first)) == region
    edit(own_index.root / first, ImageOps.mirror)
    (own_index.root / second).unlink()
    index = Index.build(own_index.root, index=own_index.folder)
    serve(index.root, index.folder)("POST", "/categories/canopy", {"yes": marks})
    row, (spot, _) = index.collection.row_of_path(first), marks_of(index)[0]
    after = index.collection.region_map(row) == index.collection.region_at(row, spot)
    assert (after & before[:, ::-1]).sum() > 0.6 * after.sum()


def test_a_picked_region_of_a_taught_category_counts_as_that(index):
    (path, region), *_ = marks = surest(index, "tree")
    sketch = Sketch([Target(path, picked=[region])])
    before = scores(index, sketch=sketch)
    index.teach("copse", marks)
    assert scores(index, sketch=sketch) != pytest.approx(before, abs=1e-3)


def test_a_picked_region_with_no_category_finds_its_lookalikes(tmp_path):
    root = write_scenes(tmp_path / "squares")
    index = Index.build(root, "color_layout,semantic", weights="classic")
    row = index.collection.row_of_path("x-bg/0.png")
    region_map, photos = index.collection.region_map(row), LabelledPhotos.of(index.collection)
    region = int(region_map[len(region_map) // 5, len(region_map) // 2])  # the green square
    assert photos.layout(row).memberships[region].max() < 0.5
    hits = index.session(sketch=Sketch([Target("x-bg/0.png", picked=[region])])).next(8)
    assert {hit.path[1:4] for hit in hits} == {"-bg", "g-r"}
