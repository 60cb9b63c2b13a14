"""Filters, copies and what is left out, in the page."""

import zipfile

import pytest
from playwright.sync_api import expect

from cbir import Index
from tests.app.server.browsing import button, download, expect_photos, names, stored
from tests.app.server.serving import eventually, paths
from tests.library import DESCRIPTORS, SHOTS, write_copy, write_library

PATHS = list(SHOTS)


@pytest.fixture
def served(serve, tmp_path):
    root = write_library(tmp_path / "Pictures")
    write_copy(root / PATHS[0], root / "small.jpg")
    write_copy(root / PATHS[2], root / "turned.jpg", lambda one: one.resize((210, 140)).rotate(180))
    (root / "film.mov").touch()
    (root / "<b>empty.jpg").touch()
    return serve(root, Index.build(root, DESCRIPTORS, tmp_path / "index").folder)


def expect_round(page, numbers):
    wanted = sorted(PATHS[number] for number in numbers)
    eventually(lambda: page.wait_for_timeout(10) or sorted(names(page, "#round")) == wanted)


def test_the_timeline_the_tree_and_words_filter(served, visit):
    page = visit(served.address)
    button(page, "Filter").click()
    button(page, "2019: 5 photos").click()
    button(page, "June 2019: 1 photo").click()
    button(page, "August 2019: 1 photo").click(modifiers=["Shift"])
    button(page, "Folders in 2019").click()
    page.locator("#folders ul").get_by_role("button", name="Not Private").click()
    button(page, "See 2 photos by date").click()
    expect_photos(page, "#dated-photos", PATHS[2:4])
    expect(page.locator("#dated-photos h3")).to_have_text(["June 2019", "July 2019"])
    page.keyboard.press("Escape")
    expect_round(page, [2, 3])
    button(page, "Undo").click()
    expect_round(page, [2, 3, 4])
    page.locator("#words").fill("photos since 2019-08, not Private")
    page.keyboard.press("Enter")
    expect_round(page, [5])
    page.reload()
    button(page, "Remove: Not in Private").click()
    expect_round(page, [4, 5, 6])

    page.locator(f'#round .face[title="{PATHS[4]}"]').press("v")
    expect(page.locator("#viewer-details")).to_contain_text("31 August 2019 at 23:00iPhone 8")
    button(page, "More like this").click()
    expect_round(page, [5, 6])


def test_the_map_holds_only_what_passes(served):
    search = served.start(filter={"taken": "2019-07"})
    window = served.get("/maps/color_layout/0", search=search["id"])
    labels, counts = ([one for row in window[part] for one in row] for part in ("labels", "counts"))
    assert (set(labels) - {0}, sum(counts)) == ({served.id_of(PATHS[3])}, 1)
    unit = served.get(f"/maps/color_layout/0/{counts.index(1)}", search=search["id"])
    assert paths(unit["photos"]) == PATHS[3:4]
    search = served.change(search, filter={"taken": "1990"})
    assert (search["shown"], search["passing"]) == ([], 0)
    assert not any(map(any, served.get("/maps/color_layout/0", search=search["id"])["labels"]))
    served.change(search, filter={"taken": "soon"}, status=400)


def test_copies_are_one_tile_and_an_export_chooses(served, visit):
    page = visit(served.address)
    assert "small.jpg" not in names(page, "#round")
    page.locator("#round .tile", has_text="2 copies").click()
    eventually(lambda: str(served.id_of("small.jpg")) in stored(served, page)["grades"])
    button(page, "Save or export").click()
    assert zipfile.ZipFile(download(page, page.get_by_text("The photos"))).namelist() == PATHS[:1]
    page.get_by_label("Every copy, 2 files").check()
    page.get_by_text("Keywords for other").click()
    expect(page.locator("#toast")).to_contain_text("Name the search first")
    visit.expect_refusals(400)
    page.locator("#search-name").fill("Ski")
    sidecars = zipfile.ZipFile(download(page, page.get_by_text("Keywords for other")))
    assert sidecars.namelist() == [f"{PATHS[0]}.xmp", "small.jpg.xmp"]


def test_reviews_outlast_the_server(served, serve, visit):
    page = visit(served.address)
    button(page, "Copies").click()
    expect(page.get_by_label("Spare: small.jpg")).to_be_checked()
    page.get_by_label("Spare: turned.jpg").click()
    expect(page.locator("figure.spare")).to_have_count(2)
    page.get_by_label(f"Spare: {PATHS[2]}").click()
    expect(page.locator("#toast")).to_contain_text("Keep at least one")
    expect(page.get_by_label(f"Spare: {PATHS[2]}")).not_to_be_checked()
    visit.expect_refusals(400)
    page = visit(serve(served.root, served.folder).address)
    button(page, "Copies").click()
    listed = download(page, button(page, "List the spare copies")).read_text().splitlines()
    assert listed == [str(served.root / name) for name in ("small.jpg", "turned.jpg")]


def test_what_is_left_out_is_told_and_can_be_added_to(served, visit):
    page = visit(served.address)
    button(page, "2 not indexed").click()
    expect(page.locator("#passed-over")).to_have_text("Passed over: 1 video.")
    expect(page.locator("#skipped")).to_have_text("<b>empty.jpgThe file is empty")
    page.locator("#exclude").fill("Private")
    page.keyboard.press("Enter")
    expect(button(page, "Index Private again")).to_be_visible()
    eventually(lambda: page.wait_for_timeout(10) or len(names(page, "#round")) == 7)
