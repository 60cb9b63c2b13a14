"""Parts of photos: boxes, matches, and sentences and paint of any word."""

import json

import pytest
from PIL import Image

from cbir import Box, CbirError, Index
from cbir.indexing import describe
from cbir.retrieval.semantic import Sketch, Target
from tests.colour_words import LEFT, RIGHT, TOP, write_scenes, write_squares

pytestmark = pytest.mark.usefixtures("colour_words")


@pytest.fixture
def scenes(tmp_path):
    return write_scenes(tmp_path / "scenes")


@pytest.fixture
def index(scenes):
    return Index.build(scenes, "things")


def layouts(hits):
    return {hit.path[1:4] for hit in hits}


@pytest.mark.parametrize(
    ("sentence", "wanted"),
    [
        ("red ball on left", {"rb-", "r--"}),
        ("red ball left of blue box", {"rb-"}),
        ("red ball right of blue box", {"br-"}),
        ("green above blue", {"-bg"}),
        ("red at top", {"g-r"}),
        ("blue and not red", {"-b-", "-bg"}),
        ("green and red", {"g-r"}),
    ],
)
def test_a_sentence_takes_any_words(index, sentence, wanted):
    assert layouts(index.session(where=sentence).next(4 * len(wanted))) == wanted


@pytest.mark.parametrize("scanned_whole", [0, 1000])
@pytest.mark.parametrize(
    "query",
    [
        {"text": "green"},
        {"where": "green above blue"},
        {"where": "green", "without": "x-bg"},
        {"sketch": Sketch([Target(canvas=[". green .", ". . .", ". . ."])])},
    ],
)
def test_matching_only_the_likeliest_photos_finds_the_same(
    index, monkeypatch, query, scanned_whole
):
    expected = index.session(**query).next(4)
    monkeypatch.setattr("cbir.retrieval.words.PHOTOS_MATCHED_WHOLE", 0)
    monkeypatch.setattr("cbir.retrieval.anchors.LIKELIEST", 16)
    monkeypatch.setattr("cbir.indexing.directions.PHOTOS_SCANNED_WHOLE", scanned_whole)
    session = Index.open(index.root).session(**query)
    assert layouts(session.next(4)) == layouts(expected)
    assert len(session.next(99)) == 24 - 4 * ("without" in query)


def test_a_brush_takes_any_word(index):
    sketch = Sketch([Target(canvas=[". . .", "blue_box . red", "blue_box . red"])])
    assert layouts(index.session(sketch=sketch).next(4)) == {"br-"}


@pytest.mark.parametrize("method", ["adaptive", "knn"])
@pytest.mark.parametrize(("box", "colour"), [(LEFT, "r"), (RIGHT, "b")])
def test_a_box_finds_its_thing_and_not_the_rest_of_the_photo(index, box, colour, method):
    hits = index.session(Box("xrb-/0.png", *box), method=method).next(11)
    assert all(colour in layout for layout in layouts(hits))
    assert "xrb-/0.png" not in [hit.path for hit in hits]


def test_a_box_may_lie_in_a_picture_from_outside(index, tmp_path):
    file = write_squares(tmp_path / "outside.png", 99, green=RIGHT, red=LEFT)
    for picture in (file, Image.open(file)):
        assert layouts(index.session(Box(picture, *RIGHT)).next(8)) == {"-bg", "g-r"}


def test_a_match_is_located_by_words_and_by_marks(index):
    for session in (index.session(text="green"), index.session(Box("xg-r/0.png", *LEFT))):
        (box,) = session.locate("x-bg/1.png")
        assert box.corners == pytest.approx(TOP, abs=0.08)
    assert index.session().locate("x-bg/1.png") == [None]


def test_a_boxed_mark_outlasts_a_restart_a_move_and_a_turn(scenes, index):
    session = index.session()
    session.mark(relevant=Box("xrb-/0.png", *LEFT))
    session.save("red")
    (scenes / "xrb-/0.png").rename(moved := scenes / "moved.png")
    Index.build(scenes)
    Image.open(moved).transpose(Image.Transpose.ROTATE_180).save(moved)
    resumed = Index.build(scenes).resume("red")
    (box,) = resumed.search.boxes_now(resumed.collection).values()
    assert box == pytest.approx((0.65, 0.15, 0.95, 0.45), abs=0.02)
    moved.unlink()
    resumed = Index.build(scenes).resume("red")
    assert resumed.missing == ["moved.png"]
    assert len(resumed.next(5)) == 5


def test_a_new_grade_drops_the_box_and_undo_brings_it_back(index):
    session = index.session()
    session.mark(relevant=Box("xrb-/0.png", *LEFT))
    session.mark(relevant="xrb-/0.png")
    assert not session.search.boxes
    session.undo()
    assert list(session.search.boxes.values()) == [LEFT]
    with pytest.raises(CbirError, match="only what is relevant"):
        session.mark(irrelevant=Box("xrb-/1.png", *LEFT))


def test_the_command_takes_a_box_and_gives_the_matches(cbir, scenes, index):
    like = ["--like", "xg-r/0.png", "--box", ",".join(map(str, LEFT))]
    hits = json.loads(cbir("search", scenes, *like, "-n", 7, "--json").out)["hits"]
    for hit in hits:
        assert hit["box"] == pytest.approx(LEFT if "g-r" in hit["path"] else TOP, abs=0.08)
    assert len(hits) == 7
    for wrong in ("0,0,1", "10,10,200,200", "a,b,c,d", "0.5,0,0.2,1", "nan,0,1,1"):
        assert "box" in cbir("search", scenes, *like[:3], wrong, code=1).err
    assert "for each --like" in cbir("search", scenes, *like[2:], code=1).err


def test_offline_a_first_run_goes_on_and_words_come_later(scenes, colour_words, capsys):
    colour_words.offline = True
    index = Index.build(scenes, "color_layout,things")
    assert "siglip" in capsys.readouterr().err
    assert (index.descriptors, index.awaited) == (["color_layout"], ["siglip"])
    assert len(index.session("xrb-/0.png").next(3)) == 3
    with pytest.raises(CbirError, match="there is no network"):
        Index.open(scenes).session(text="red")
    assert index.is_behind()

    colour_words.offline = False
    assert layouts(Index.open(scenes).session(text="green").next(8)) == {"-bg", "g-r"}
    index = Index.build(scenes)
    assert (index.awaited, index.lack, index.is_behind()) == ([], None, False)
    assert layouts(index.session(where="green at top").next(4)) == {"-bg"}


def test_each_photo_is_seen_once_though_the_slow_model_comes_last(scenes, colour_words):
    index = Index.build(scenes, "color_layout,things", slow_ones_last=True)
    assert (index.update.added, index.descriptors) == (28, ["color_layout", "siglip"])
    Index.build(scenes, slow_ones_last=True)
    assert colour_words.seen == 28


def test_the_bench_starts_from_words_and_boxes_and_ranks_sentences(cbir, scenes, tmp_path):
    def results(*arguments):
        cbir("evaluate", f"data.root={scenes}", "descriptors=things", "out=out", *arguments)
        return json.loads((tmp_path / "out/results.json").read_text())

    green = {
        f"x{name}/{n}.png": box for name, box in (("-bg", TOP), ("g-r", LEFT)) for n in range(4)
    }
    rows = [f"{path},green,{','.join(map(str, box))}" for path, box in green.items()]
    (tmp_path / "l.csv").write_text("\n".join(["path,class,x0,y0,x1,y1", *rows]))
    for more in (
        ["protocol.start=box", "method=adaptive"],
        ["protocol.start=words", "method=svm_siglip"],
    ):
        assert (
            results("data.labels=l.csv", "protocol.max_shown=20", *more)["mean"]["missed_at_twice"]
            == 0
        )

    judged = {"green on left": {"true": [*green][4:], "unjudged": []}}
    (scenes / "sentences.json").write_text(json.dumps(judged))
    ranked = results("task=sketch")
    assert ranked["sentence_mean_average_precision"] == 1


def test_cleaning_during_an_upgrade_keeps_the_former_vectors(cbir, scenes, colour_words):
    Index.build(scenes, "color_layout,siglip")
    colour_words.offline = True
    Index.build(scenes, "color_layout,things")
    cbir("clean", scenes, "--yes")
    colour_words.offline = False
    Index.build(scenes, "color_layout,siglip")
    assert colour_words.seen == 28


def test_early_words_pass_over_a_photo_that_has_gone(scenes, colour_words):
    colour_words.offline = True
    index = Index.build(scenes, "color_layout,things")
    colour_words.offline = False
    for number in range(4):
        (scenes / f"x-bg/{number}.png").unlink()
    assert layouts(index.session(text="green").next(4)) == {"g-r"}


def test_a_sample_is_seen_in_the_first_pass_and_not_again(scenes, colour_words, monkeypatch):
    monkeypatch.setattr(describe, "SECONDS_BEFORE_SAMPLING", 0)
    prepare, seen = Index.prepare, []
    monkeypatch.setattr(
        Index, "prepare", lambda self: seen.append(colour_words.seen) or prepare(self)
    )
    Index.build(scenes, "color_layout,things", slow_ones_last=True)
    assert 0 < seen[0] <= 28 / 4
    assert seen[1] == 28
