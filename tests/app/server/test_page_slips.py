"""What a newcomer might stumble on, in a browser."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cbir import Index
from tests.app.server.browsing import button, click_region, expect_photos, names, stored, stroke
from tests.app.server.serving import eventually, paths
from tests.photos import write_photo

PHONE = {"width": 360, "height": 700}
DROP = """(files) => {
    const data = new DataTransfer();
    for (const [name, bytes] of files) data.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(new DragEvent("drop", {dataTransfer: data}));
}"""
# WCAG's ratio for each visible text, against the backgrounds of its ancestors laid on one another.
FAINT_TEXTS = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    const luminance = (colours) => {
        for (const colour of ["white", ...colours]) {
            pen.fillStyle = colour;
            pen.fillRect(0, 0, 1, 1);
        }
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((one) => one / 255)
            .map((one) => (one <= 0.04045 ? one / 12.92 : ((one + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (node) =>
        node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [];
    return [...document.querySelectorAll("body *")].filter((node) => {
        const hasText = [...node.childNodes].some((one) => one.nodeType === 3 && one.data.trim());
        if (!hasText || !node.checkVisibility() || node.closest(":disabled")) return false;
        const ratio = luminance([getComputedStyle(node).color]) / luminance(behind(node));
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((node) => node.textContent);
}"""


def picture(seed):
    return f"{seed}.png", list(write_photo(Path(f"{seed}.png").absolute(), seed).read_bytes())


def settled(page):
    page.locator("body:not(.busy)").wait_for()


def test_a_first_visit_says_what_to_do(colours, visit):
    page = visit(colours.address)
    expect(page.locator("#round-note")).to_contain_text("Drop a picture here")
    expect(page.locator("#feedback")).to_be_hidden()
    button(page, "Next round").click()
    expect(page.locator("#round-note")).to_be_empty()


def test_a_picture_replaces_the_last_unless_it_is_added(colours, visit):
    page = visit(colours.address)
    for seed in (1, 2):
        page.evaluate(DROP, [picture(seed)])
        expected = colours.index.session(Path(f"{seed}.png").absolute()).next()
        expect_photos(page, "#round", [hit.path for hit in expected])
    with page.expect_file_chooser() as chooser:
        button(page, "Add another picture").click()
    chooser.value.set_files("1.png")
    expect(page.locator("#query .chip")).to_have_count(2)


def test_a_picture_is_used_whatever_is_dropped_with_it(colours, visit):
    page = visit(colours.address)
    page.evaluate(DROP, [["notes.txt", list(b"hello")], picture(1)])
    expect(page.locator("#query")).to_have_text("Your picture")
    expect(page.locator("#toast")).to_contain_text("Cannot read notes.txt")
    visit.expect_refusals(400)


def test_a_failed_status_request_is_made_again(colours, visit):
    page, answers = visit(colours.address), ["running", "fails"]

    def answer(route):
        if (kind := answers.pop(0) if answers else "") == "fails":
            return route.fulfill(status=503, json={"error": "busy"})
        status = route.fetch().json()
        status["indexing"]["running"] = kind == "running"
        return route.fulfill(json=status)

    page.route("**/api/status", answer)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("All indexed")).to_be_hidden()
    expect(page.locator("#indexing")).to_contain_text("Busy")
    expect(page.locator("#rescan")).to_be_enabled()
    expect(page.locator("#indexing")).to_be_hidden()
    expect(page.get_by_text("All indexed")).to_be_visible()
    visit.expect_refusals(503)


def test_a_key_in_the_list_of_methods_is_still_the_key(colours, visit):
    page = visit(colours.address)
    page.get_by_text("How it searches").click()
    page.get_by_label("Method").press("n")
    expect(page.locator("#round-title")).to_have_text("Round 2")
    assert stored(colours, page)["method"] == "adaptive"


def test_a_phone_with_large_text_has_all_of_a_round_in_view(colours, visit):
    page = visit(colours.address)
    page.set_viewport_size(PHONE)
    page.locator("#round-actions button").evaluate_all(
        "all => all.forEach(one => one.style.fontSize = '24px')"
    )
    for part in ("#round-hint", "#to-found", "#next"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    button(page, "Found 0").click()
    expect(button(page, "Save or export")).to_be_in_viewport()


def test_the_tray_gives_up_an_example_and_keeps_the_focus_in_place(colours, visit):
    search = colours.start(examples=[colours.id_of("red/0.png")])
    page = visit(f"{colours.address}#search={search['id']}")
    for at in range(3):
        page.locator("#round .face").nth(at).click()
    expect(page.locator("#tray .tile")).to_have_count(4)
    tray = names(page, "#tray")
    page.locator("#tray .face").nth(1).press("x")
    expect_photos(page, "#tray", [tray[0], *tray[2:]])
    expect(page.locator("#tray .face").nth(1)).to_be_focused()
    button(page, "Remove red/0.png").click()
    expect(page.locator("#query")).to_be_empty()


def test_space_on_a_faded_unit_marks_nothing(colours, visit):
    page = visit(f"{colours.address}#view=map")
    button(page, "Zoom in").click()
    page.locator(".unit.empty").first.wait_for(state="attached")
    page.locator("#map-frame").focus()
    for key in ["ArrowRight"] * 5 + ["ArrowDown"] * 5 + ["ArrowLeft"] * 15:
        page.keyboard.press(key)
        if page.locator(".unit.chosen.empty").count():
            break
    expect(page.locator(".unit.chosen.empty")).to_have_count(1)
    page.keyboard.press("Space")
    settled(page)
    assert stored(colours, page)["grades"] == {}


def test_a_unit_shows_only_its_own_photos_and_in_view(colours, visit):
    page = visit(f"{colours.address}#view=map")
    page.set_viewport_size({"width": 360, "height": 520})
    counts = colours.get("/maps/color_layout/0")["counts"]
    first, second, *_ = (4 * r + c for r in range(4) for c in range(4) if counts[r][c])
    page.locator(f"[data-unit='{first}']").click(force=True)
    expect(page.locator("#unit .tile").first).to_be_in_viewport()
    page.route(f"**/0/{second}?*", lambda route: route.fulfill(status=503, json={"error": "busy"}))
    page.locator(f"[data-unit='{second}']").click(force=True)
    expect(page.locator("#unit-title")).to_contain_text("could not be shown")
    assert names(page, "#unit") == []
    page.unroute_all()
    button(page, "Try again").click()
    expect_photos(page, "#unit", paths(colours.get(f"/maps/color_layout/0/{second}")["photos"]))
    visit.expect_refusals(503)


def test_the_canvas_is_plain_about_what_it_does(scenes, visit):
    search = scenes.start(examples=[1])
    page = visit(f"{scenes.address}#view=paint&search={search['id']}")
    stroke(page, "Don\N{RIGHT SINGLE QUOTATION MARK}t care", 0.5)
    eventually(lambda: page.wait_for_timeout(10) or stored(scenes, page)["targets"])
    expect(page.locator("#results-note")).to_be_visible()
    stroke(page, "Sky", 0.1)
    expect(page.locator("#earlier-marks")).to_contain_text("1 photo that you gave")
    settled(page)
    button(page, "Search by the sketch alone").click()
    expect(page.locator("#earlier-marks")).to_be_hidden()
    painted = stored(scenes, page)["targets"]
    assert "sky" in painted[0]["canvas"][2]

    button(page, "Grass").click()
    page.locator("#canvas").hover()
    page.mouse.down()
    page.locator("#canvas").dispatch_event("pointerdown", {"isPrimary": False})  # a second finger
    page.mouse.up()
    page.set_viewport_size(PHONE)
    for _ in range(5):
        button(page, "Add a target").click()
    expect(page.locator("#targets [aria-pressed=true]")).to_be_in_viewport(ratio=0.9)
    eventually(lambda: page.wait_for_timeout(10) or stored(scenes, page)["targets"] == painted)


def test_a_categorys_name_and_marks(own_scenes, visit):
    search = own_scenes.start(where="mostly tree")
    page = visit(f"{own_scenes.address}#view=inspect&search={search['id']}")
    for at in (0, 1):
        page.locator("#strip button").nth(at).click()
        click_region(page, own_scenes, search["shown"][at]["id"], "#specimen")
    page.get_by_label("Category name").fill("Mum\N{RIGHT SINGLE QUOTATION MARK}s horse")
    button(page, "Teach").click()
    expect(page.locator("#taught .name")).to_have_text("Mum's horse")
    assert own_scenes.start(where="Mum's horse at top")["notes"] == []

    button(page, "Improve mum's horse").click()
    expect_photos(page, "#taught-marks", [f"Yes in {one}" for one in paths(search["shown"][:2])])
    page.locator("#taught-marks .corner").first.click()
    expect_photos(page, "#taught-marks", [f"Yes in {search['shown'][1]['path']}"])
    expect(page.locator("#taught")).to_contain_text("1 mark")

    click_region(page, own_scenes, search["shown"][1]["id"], "#specimen")
    page.get_by_label("Category name").fill("mum's horses")
    button(page, "Teach").click()
    expect(page.locator("#toast")).to_contain_text("already means")
    expect(page.locator("#taught li")).to_have_count(1)


def test_teaching_goes_on_without_a_photo_that_has_left(scene_index, serve, visit, tmp_path):
    root = shutil.copytree(scene_index.root, tmp_path / "photos")
    folder = Index.build(root, index=shutil.copytree(scene_index.folder, tmp_path / "index")).folder
    served = serve(root, folder)
    search = served.start(where="mostly tree")
    page = visit(f"{served.address}#view=inspect&search={search['id']}")
    for at in (1, 0):
        page.locator("#strip button").nth(at).click()
        click_region(page, served, search["shown"][at]["id"], "#specimen")
    (root / search["shown"][0]["path"]).unlink()
    served.http.post("/api/indexing")
    eventually(lambda: served.get("/status")["photos"] == 39)
    page.reload()
    expect(page).not_to_have_url(re.compile("photo="))
    page.get_by_label("Category name").fill("wood pile")
    button(page, "Teach").click()
    expect(page.locator("#taught")).to_contain_text("Wood pile")
    visit.expect_refusals(404)


def test_a_download_that_is_refused_says_so(colours, visit):
    page, downloads = visit(colours.address), []
    page.on("download", lambda one: downloads.append(one))
    page.locator("#round .face").first.click()
    button(page, "Save or export").click()
    page.route("**/export/zip*", lambda route: route.fulfill(status=503, json={"error": "no way"}))
    page.get_by_text("The original files").click()
    expect(page.locator("#toast")).to_have_text("No way")
    assert downloads == []
    visit.expect_refusals(503)


def test_an_old_bookmark_says_what_to_do(colours, visit):
    page = visit(colours.address)
    page.goto(re.sub(r"token=[^#]*", "token=old", colours.address))
    expect(page.locator("#waiting")).to_contain_text("This address is out of date")
    expect(page.locator("#waiting code")).to_have_text("cbir serve")
    visit.expect_refusals(401)


def test_marks_that_were_not_sent_outlast_a_reload(colours, visit):
    page = visit(colours.address)
    page.route("**/marks", lambda route: route.fulfill(status=503, json={"error": "away"}))
    for at in (0, 1):
        page.locator("#round .face").nth(at).click()
    expect(page.locator("#toast")).to_have_text("Away")
    chosen = names(page, "#round")[:2]
    page.evaluate("""() => {
        const [key] = Object.keys(localStorage).filter((one) => one.startsWith("marks"));
        const gone = {9999: {grade: "relevant", token: 1}};
        localStorage[key] = JSON.stringify({...JSON.parse(localStorage[key]), ...gone});
    }""")
    page.unroute_all()
    page.reload()
    expect(page.locator("#tray .tile")).to_have_count(2)
    assert sorted(names(page, "#tray")) == sorted(chosen)
    settled(page)
    visit.expect_refusals(404)
    visit.expect_refusals(503)


def test_mark_all_in_a_stale_tab_leaves_the_other_tabs_marks(colours, visit):
    page = visit(colours.address)
    search = stored(colours, page)
    colours.change(search, "marks", marks={search["shown"][0]["id"]: "irrelevant"})
    page.locator("#mark-all").dispatch_event("click")
    expect(page.locator("#found-count")).to_have_text("19")
    assert stored(colours, page)["grades"][str(search["shown"][0]["id"])] == "irrelevant"
    visit.expect_refusals(409)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_a_contrast_of_four_and_a_half(scenes, visit, scheme):
    page = visit(scenes.address)
    page.emulate_media(color_scheme=scheme)
    page.get_by_text("How it searches").click()
    button(page, "Mark all").click()
    settled(page)
    faint = page.evaluate(FAINT_TEXTS)
    dialogs = "Filter", "Searches", "Save or export"
    for name in ("Map", "Paint", "Inspect", "Copies", "Find", *dialogs):
        button(page, name).click()
        expect(page.locator("dialog[open]")).to_have_count(int(name in dialogs))
        settled(page)
        faint += page.evaluate(FAINT_TEXTS)
        page.keyboard.press("Escape")
    page.locator("#tray .face").first.click()
    expect(button(page, "Relevant")).to_have_attribute("aria-pressed", "true")
    assert faint + page.evaluate(FAINT_TEXTS) == []
