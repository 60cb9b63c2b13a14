"""Words, boxes and matches in the API and the page."""

import pytest
from playwright.sync_api import expect

from cbir import Index
from cbir.app.server import library
from tests.app.server.browsing import button, names, stored, stroke
from tests.app.server.serving import eventually, paths
from tests.colour_words import LEFT, RIGHT, TOP, write_scenes, write_squares

pytestmark = pytest.mark.usefixtures("colour_words")


@pytest.fixture
def root(tmp_path):
    return write_scenes(tmp_path / "scenes")


@pytest.fixture
def served(serve, root):
    return serve(root, Index.build(root, "things").folder)


class IndexingHere:
    """In this process, which has the stand-in for SigLIP."""

    def __init__(self, root, folder, descriptors, *_):
        Index.build(root, descriptors, folder, slow_ones_last=True)
        self.news = {"outcome": "all"}

    def finished(self, within):
        return True

    def stop(self):
        pass


def drag(page, box):
    """The photos are square, so each fills the stage's height."""
    page.locator("#viewer-boxes[viewBox]").wait_for()
    stage = page.locator("#viewer-boxes").bounding_box()
    side, left = stage["height"], stage["x"] + (stage["width"] - stage["height"]) / 2
    page.mouse.move(left + box[0] * side, stage["y"] + box[1] * side)
    page.mouse.down()
    page.mouse.move(left + box[2] * side, stage["y"] + box[3] * side, steps=3)
    page.mouse.up()


def type_words(page, text):
    page.locator("#words").fill(text)
    page.locator("#words").press("Enter")


def test_boxes_in_the_api(served):
    photo = served.id_of("xg-r/0.png")
    search = served.change(served.start(), "marks", boxes={photo: LEFT})
    assert search["boxes"] == [{"photo": photo, "corners": list(LEFT)}]
    assert paths(search["found"]) == ["xg-r/0.png"]
    match = served.get(f"/searches/{search['id']}/matches/{served.id_of('x-bg/0.png')}")
    assert match["corners"] == pytest.approx(TOP, abs=0.08)
    served.get(f"/searches/{search['id']}/matches/999", status=404)
    served.change(search, "marks", status=400, boxes={photo: [0.5, 0, 0.2, 1]})
    served.change(search, status=400, boxes=[{"photo": photo + 1, "corners": LEFT}])
    assert served.get(f"/searches/{search['id']}/feedback")["maps"]

    rejected = served.change(search, "marks", marks={photo: "irrelevant"})
    assert rejected["boxes"] == []
    served.change(search, "marks", status=409, boxes={photo: TOP})
    assert served.change(rejected, "history/undo")["boxes"] == search["boxes"]


def test_the_box_shows_its_reading_and_offers_the_other(served, visit):
    page = visit(served.address)
    type_words(page, "red ball left of blue box")
    button(page, "Read as a phrase").wait_for()
    assert {name[:4] for name in names(page, "#round")[:4]} == {"xrb-"}
    button(page, "Read as a phrase").click()
    button(page, "Read as what is where").wait_for()
    assert stored(served, page)["text"] == "red ball left of blue box"
    type_words(page, "my green dog on the sofa")
    expect(page.locator("#query")).to_contain_text("“my green dog on the sofa”")


def test_a_drag_makes_an_example_or_a_mark(served, visit):
    search = served.start(where="green on left")
    page = visit(f"{served.address}#view=find&search={search['id']}")
    page.locator("#round .face").first.press("v")
    expect(page.locator("#viewer-match-hint")).to_be_visible()
    drag(page, TOP)
    assert stored(served, page)["boxes"] == []
    button(page, "Relevant").click()
    (box,) = eventually(lambda: stored(served, page)["boxes"])
    assert box["corners"] == pytest.approx(TOP, abs=0.01)
    button(page, "More like this part").click()
    expect(page.locator("#query")).to_contain_text("Like this part")
    assert all("r" in name[:4] for name in names(page, "#round")[:11])


def test_a_dropped_picture_takes_a_box(served, visit, tmp_path):
    page = visit(served.address)
    page.locator("#file").set_input_files(
        write_squares(tmp_path / "o.png", 9, red=LEFT, green=RIGHT)
    )
    button(page, "Large view of the example").click()
    drag(page, RIGHT)
    expect(page.locator("#query")).to_contain_text("Part of your picture")
    assert {name[:4] for name in names(page, "#round")[:8]} == {"x-bg", "xg-r"}


def test_a_brush_takes_any_word(serve, root, visit):
    served = serve(root, Index.build(root, "things,semantic", weights="classic").folder)
    page = visit(f"{served.address}#view=paint")
    page.locator("#brush-word").fill("Green kite")
    page.locator("#brush-word").press("Enter")
    stroke(page, "Green kite", 0.2)
    eventually(lambda: stored(served, page)["targets"])
    assert {path[:4] for path in paths(stored(served, page)["shown"])[:4]} == {"x-bg"}
    page.reload()
    expect(button(page, "Green kite")).to_be_visible()


def test_words_are_added_in_one_click_and_after_a_failure(
    serve, root, visit, monkeypatch, colour_words
):
    monkeypatch.setattr(library, "BackgroundIndexing", IndexingHere)
    served, colour_words.offline = serve(root, Index.build(root, "color_layout").folder), True
    page = visit(served.address)
    type_words(page, "green")
    offer = page.get_by_role("option", name="Add words to this index")
    expect(offer).to_contain_text("1.5 GB")
    offer.click()
    expect(page.locator("#notes")).to_contain_text("there is no network")
    colour_words.offline = False
    page.locator("#notes").get_by_role("button", name="Try again").click()
    expect(page.locator("#notes")).to_be_empty()
    expect(page.locator("#words")).to_have_attribute("placeholder", "Describe a photo")
    type_words(page, "green")
    expect(page.locator("#query")).to_contain_text("green")
    assert {name[:4] for name in names(page, "#round")[:8]} == {"x-bg", "xg-r"}
