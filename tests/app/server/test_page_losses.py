"""Nothing that a person did in the page is lost, or lands on another photo."""

import re
import shutil
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from cbir import Index
from cbir.store import searches
from tests.app.server.browsing import (
    button,
    click_region,
    download,
    expect_photos,
    names,
    stored,
    stroke,
)
from tests.app.server.serving import eventually, paths
from tests.photos import edit, retone, write_picture

BEACHES = ["card/0.png", "card/1.png"]


@pytest.fixture
def served(serve, pictures):
    return serve(pictures, Index.build(pictures, "color_layout").folder)


def opened(visit, served, search, view="find"):
    return visit(f"{served.address}#view={view}&search={search['id']}")


def idle(page):
    page.locator("body:not(.busy)").wait_for()


def rescan(page, name="Look for new photos"):
    button(page, name).click()
    expect(page.locator("#toast")).to_contain_text("Indexed")
    idle(page)


def test_a_second_card_is_never_exported_for_the_first(served, visit):
    page = opened(visit, served, served.finding([*BEACHES, "home/6.png"]))
    for seed in range(6):
        write_picture(served.root / f"card/{seed}.png", 100 + seed)
    for reason in ("has been replaced by another picture", "is missing from the folder"):
        button(page, "Save or export").click()
        expect(page.locator("#export-count")).to_have_text("Export 1 photo")
        expect(page.locator("#left-out li")).to_contain_text([f"{one} {reason}" for one in BEACHES])
        with zipfile.ZipFile(download(page, page.locator("[data-kind=zip]"))) as archive:
            assert archive.namelist() == ["home/6.png"]
        page.keyboard.press("Escape")
        expect(page.locator("#tray-note")).to_contain_text("2 photos that you found are missing")
        if "replaced" in reason:
            rescan(page, "Look again")
    expect(page.locator("#notes")).to_be_empty()


def test_a_moved_folder_an_unplugged_drive_and_an_edit_keep_what_was_found(
    served, serve, visit, tmp_path
):
    search = served.finding(BEACHES, name="Beaches")
    served.stop()
    root = served.root.rename(tmp_path / "Photos")
    (root / "card").rename(tmp_path / "drive")
    (root / "card").mkdir()
    page = opened(visit, serve(root, None), search)
    expect(page.locator("#collection")).to_have_text("6 photos in Photos, 6 away")
    assert all(name.startswith("home/") for name in names(page, "#round"))
    shutil.copytree(tmp_path / "drive", root / "card", dirs_exist_ok=True)
    edit(root / BEACHES[0], retone)
    rescan(page)
    expect_photos(page, "#tray", BEACHES[::-1])
    (root / BEACHES[0]).rename(root / "moved.png")
    button(page, "Look for new photos").click()
    expect_photos(page, "#tray", [BEACHES[1], "moved.png"])


def test_an_overwritten_photo_is_not_shown(served, visit):
    page = opened(visit, served, served.start())
    write_picture(served.root / BEACHES[0], 99)
    page.reload()
    expect(page.locator("#notes")).to_contain_text("changed, moved or deleted")
    assert sorted(names(page, "#round")) == sorted(set(served.index.paths) - {BEACHES[0]})


def test_an_empty_or_untouched_round_takes_in_other_photos(served, visit):
    page = opened(visit, served, served.change(served.finding(BEACHES), "next"))
    expect(page.locator("#round-empty")).to_contain_text("You have seen every photo")
    write_picture(served.root / "new.png", 50)
    rescan(page)
    expect_photos(page, "#round", ["new.png"])
    expect(button(page, "Next round")).to_be_enabled()


def test_a_round_whose_files_were_deleted_is_ranked_again(serve, visit, tmp_path):
    for seed in range(25):
        write_picture(tmp_path / f"many/{seed}.png", seed)
    served = serve(tmp_path / "many", Index.build("many", "color_layout").folder)
    page = opened(visit, served, served.start())
    for name in (deleted := names(page, "#round")):
        (served.root / name).unlink()
    page.reload()
    expect(page.locator("#round .tile")).to_have_count(5)
    assert not set(names(page, "#round")) & set(deleted)


def test_a_search_with_marks_outlasts_any_number_of_others(served, visit, monkeypatch):
    monkeypatch.setattr(searches, "PASSING_SEARCHES_KEPT", 3)
    page = opened(visit, served, served.finding(BEACHES))
    for _ in range(5):
        page.locator("#tray .face").first.click()
        button(page, "More like this").click()
        idle(page)
    button(page, "Searches").click()
    expect(page.locator("#search-list li")).to_have_count(4)
    page.get_by_text("2 found").click()
    expect_photos(page, "#tray", BEACHES[::-1])


def test_undo_and_redo_cover_rounds_marks_and_the_sketch(scenes, visit):
    page = visit(scenes.address)
    button(page, "Paint").click()
    stroke(page, "Sky", 0.1)
    idle(page)
    button(page, "Find").click()
    for _ in range(2):
        page.locator("#round .face").first.click()
        button(page, "Next round").click()
        idle(page)
    button(page, "Remove: Your sketch").click()
    expect(page.locator("#query")).to_be_empty()
    last = stored(scenes, page)

    button(page, "Undo").click()
    expect(page.locator("#query")).to_have_text("Your sketch")
    for _ in range(5):  # the stroke is one step, however many requests it took
        page.keyboard.press("u")
    expect(button(page, "Undo")).to_be_disabled()
    assert (stored(scenes, page)["found"], stored(scenes, page)["targets"]) == ([], [])
    page.reload()
    for _ in range(6):
        button(page, "Redo").click()
    expect(button(page, "Redo")).to_be_disabled()
    assert stored(scenes, page) | {"revision": 0} == last | {"revision": 0}


def test_paint_is_kept_and_sent_again_while_the_connection_is_down(scenes, visit):
    page = visit(f"{scenes.address}#view=paint")
    stroke(page, "Sky", 0.1)
    idle(page)
    page.route(
        "**/api/searches/*",
        lambda route: route.abort() if route.request.method == "PATCH" else route.continue_(),
    )
    stroke(page, "Water", 0.9)
    expect(page.locator("#notes")).to_contain_text("Your paint is not saved")
    expect(page.locator("#results")).to_have_class(re.compile("outdated"))
    page.reload()
    expect(page.locator("#notes")).to_contain_text("Your paint is not saved")
    assert "water" not in str(stored(scenes, page)["targets"])
    page.unroute("**/api/searches/*")
    expect(page.locator("#notes")).to_be_empty()
    assert {"sky", "water"} <= set(" ".join(stored(scenes, page)["targets"][0]["canvas"]).split())
    visit.expect_refusals("ERR_FAILED")


def test_paint_from_two_tabs_is_not_lost(scenes, visit):
    search = scenes.start()
    page = opened(visit, scenes, search, "paint")
    scenes.change(search, targets=[{"canvas": ["sand"]}])
    stroke(page, "Sky", 0.1)
    expect(page.locator("#notes")).to_contain_text("changed in another tab")
    button(page, "Save it").click()
    eventually(lambda: "sky" in str(stored(scenes, page)["targets"]) or page.wait_for_timeout(10))
    button(page, "Undo").click()
    idle(page)
    assert stored(scenes, page)["targets"][0]["canvas"] == ["sand"]
    visit.expect_refusals(409)


def test_a_target_that_is_painted_out_is_saved_and_ignored(scenes, visit):
    search = scenes.start(targets=[{"photo": 1, "regions": [0]}, {"canvas": ["sky"]}])
    page = opened(visit, scenes, search, "paint")
    page.locator("#brush-size").fill("9")
    for height in (0.02, 0.25, 0.5, 0.75, 0.98):
        stroke(page, "Don\N{RIGHT SINGLE QUOTATION MARK}t care", height)
    expect_photos(
        page, "#results", paths(scenes.start(targets=[{"canvas": ["sky"]}])["shown"][:12])
    )
    assert set(" ".join(stored(scenes, page)["targets"][0]["canvas"]).split()) == {"?"}


def test_deleting_a_category_warns_and_its_searches_go_on(own_scenes, visit):
    own_scenes("POST", "/categories/thing", {"yes": [{"photo": 1, "region": 0}]})
    search = own_scenes.start(name="Both", where="thing or sky", targets=[{"canvas": ["thing"]}])
    page = opened(visit, own_scenes, search, "inspect")
    button(page, "Delete thing").click()
    expect(page.locator("#taught")).to_contain_text(
        "It is used by “Both”, which will go on without"
    )
    button(page, "Delete thing: click again to confirm").click()
    expect(page.locator("#notes")).to_contain_text("goes on without the category thing")
    button(page, "Paint").click()
    stroke(page, "Sky", 0.1)
    button(page, "Find").click()
    button(page, "Next round").click()
    expect(page.locator("#round-title")).to_have_text("Both · Round 2")
    assert {"sky", "thing"} == set(
        " ".join(stored(own_scenes, page)["targets"][0]["canvas"]).split()
    )


def test_a_region_marked_while_learning_stays_marked(own_scenes, visit):
    search, held = own_scenes.start(), []
    first, second = (photo["id"] for photo in search["shown"][:2])
    page = opened(visit, own_scenes, search, "inspect")
    page.route(
        "**/api/categories/*", lambda route: route.continue_() if held else held.append(route)
    )
    click_region(page, own_scenes, first, "#specimen")
    page.get_by_label("Category name").fill("thing")
    button(page, "Teach").click()
    expect(page.locator("#lesson-count")).to_have_text("Learning…")
    page.locator("#strip button").nth(1).click()
    click_region(page, own_scenes, second, "#specimen")
    held[0].continue_()
    expect(page.locator("#taught")).to_contain_text("1 mark")
    expect(page.locator("#lesson-count")).to_have_text("Marked: 1 yes, 0 no")


def test_an_open_export_takes_another_tabs_name_and_marks(served, visit):
    search = served.finding(BEACHES[:1])
    page = opened(visit, served, search)
    button(page, "Save or export").click()
    expect(page.locator("#export-count")).to_have_text("Export 1 photo")
    search = served.change(search, "marks", marks={served.id_of(BEACHES[1]): "relevant"})
    served.change(search, name="Beaches")
    with page.expect_download() as started:
        page.locator("[data-kind=txt]").click()
    assert started.value.suggested_filename == "Beaches.txt"
    expect(page.locator("#export-count")).to_have_text("Export 2 photos")
    expect(page.get_by_label("Search name")).to_have_value("Beaches")
    assert stored(served, page)["name"] == "Beaches"


def test_another_local_server_never_sees_the_token(colours, visit):
    requests = []

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(f"{self.path} {self.headers}")
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as neighbour:
        Thread(target=neighbour.serve_forever, daemon=True).start()
        page = visit(colours.address)
        page.wait_for_load_state("networkidle")  # leaving would cut its requests short
        with page.expect_navigation():
            page.evaluate(f"location.href = 'http://127.0.0.1:{neighbour.server_port}/'")
        kept = page.evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie])")
        page.close()  # or its request for an icon may find nobody
        neighbour.shutdown()
    assert requests
    assert colours.token not in "".join([*requests, kept])
