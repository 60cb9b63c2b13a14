"""The five flows, in a browser."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from cbir import Index
from tests.app.server.browsing import (
    button,
    click_region,
    double_click,
    download,
    expect_photos,
    names,
    stored,
    stroke,
)
from tests.app.server.serving import paths
from tests.photos import write_photo

SEND_FILE = """([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], "outside.png"));
    dispatchEvent(kind === "drop" ? new DragEvent(kind, {dataTransfer: data})
        : Object.assign(new Event(kind), {clipboardData: data}));
}"""


def test_find(colours, visit):
    page = visit(colours.address)
    first = names(page, "#round")
    reds = [name for name in first if name.startswith("red/")]
    for name in reds:
        button(page, name).first.click()
    button(page, "Next round").click()
    page.locator("body:not(.busy)").wait_for()
    page.locator("#next").dispatch_event("click", {"detail": 2})  # a slow double click's end
    page.locator("body:not(.busy)").wait_for()
    expect(page.locator("#round-title")).to_have_text("Round 2")
    assert all(name.startswith("red/") for name in names(page, "#round")[: 20 - len(reds)])
    assert names(page, "#tray") == reds[::-1]
    assert list(stored(colours, page)["grades"].values()).count("irrelevant") == 20 - len(reds)
    expect(page.get_by_label("Method")).to_be_hidden()
    page.get_by_text("How it searches").click()
    expect(page.locator("#feedback button")).to_contain_text(["Color layout", "Edge histogram"])
    expect(page.locator("#feedback-note")).to_be_hidden()

    second = names(page, "#round")
    for key in ("ArrowRight", "ArrowRight", "Space", "ArrowDown", "s", "v"):
        page.keyboard.press(key)
    expect(page.locator("#viewer-path")).to_have_text(second[6])
    expect(page.locator("#viewer-photo")).to_have_attribute("src", re.compile("/large"))
    page.keyboard.press("Escape")
    page.keyboard.press("n")
    expect(page.locator("#round-title")).to_have_text("Round 3")
    grades = stored(colours, page)["grades"]
    assert [grades[str(colours.id_of(second[at]))] for at in (0, 1, 6)] == [
        "irrelevant", "relevant", "skipped",
    ]  # fmt: skip
    page.keyboard.press("a")
    expect(page.locator("#found-count")).to_have_text(str(len(reds) + 21))
    page.keyboard.press("u")
    page.keyboard.press("u")
    expect_photos(page, "#round", second)
    expect(page.locator("#round [aria-pressed=true]")).to_have_count(1)
    page.get_by_label("Method").select_option("picsom")
    expect(page.locator("#round [aria-pressed=true]")).to_have_count(0)
    assert stored(colours, page)["method"] == "picsom"

    button(page, "See all that were found").click()
    double_click(page, page.locator("#found-photos .face").last)
    expect_photos(page, "#tray", [second[1], *reds[:0:-1]])
    page.keyboard.press("Escape")
    page.locator("#tray .face").first.click()
    button(page, "More like this").click()
    expect(page.locator("#query")).to_have_text("Like this")
    assert paths(stored(colours, page)["examples"]) == [second[1]]


def test_find_by_a_dropped_or_pasted_picture(colours, visit):
    page = visit(colours.address)
    for seed, kind in enumerate(("drop", "paste")):
        outside = write_photo(Path("outside.png").absolute(), seed)
        page.evaluate(SEND_FILE, [kind, list(outside.read_bytes())])
        expect(page.locator("#query")).to_have_text("Your picture")
        assert names(page, "#round") == [hit.path for hit in colours.index.session(outside).next()]
        button(page, "Remove: Your picture").click()
        expect(page.locator("#query")).to_be_empty()
    button(page, "Next round").click()
    expect(page.locator("#round-title")).to_have_text("Round 2")
    page.evaluate(SEND_FILE, ["drop", list(b"no picture")])
    expect(page.locator("#toast")).to_contain_text("Cannot read outside.png")
    assert stored(colours, page)["round"] == 2
    visit.expect_refusals(400)
    button(page, "Paint").click()
    expect(page.locator("#no-regions")).to_contain_text("--weights classic")


def test_map(colours, visit):
    page = visit(colours.address)
    button(page, "Map").click()
    page.get_by_label("Arranged by").select_option("edge_histogram")
    labels = colours.get("/maps/edge_histogram/0")["labels"]
    expect(page.locator(".unit").nth(15)).to_have_attribute("data-id", str(labels[3][3]))
    expect(page.locator(".unit")).to_have_count(16)

    page.locator("#map-frame").hover()
    for _ in range(4):
        page.mouse.wheel(0, -150)
    expect(page.locator("#map-level")).to_have_text("16 × 16 units")  # noqa: RUF001
    button(page, "Zoom out").click()
    left = page.locator("#mosaic").bounding_box()["x"]
    page.mouse.move(500, 400)
    page.mouse.down()
    page.mouse.move(540, 400, steps=2)
    page.mouse.up()
    assert page.locator("#mosaic").bounding_box()["x"] == pytest.approx(left + 40, abs=1)

    for unit in page.locator(".unit[style*='--side: 16']:not(.empty)").all():
        box = unit.bounding_box()
        if 100 < box["x"] < 700 and 200 < box["y"] < 600:
            break
    page.mouse.click(box["x"] + 10, box["y"] + 10)
    number = unit.get_attribute("data-unit")
    members = paths(colours.get(f"/maps/edge_histogram/1/{number}")["photos"])
    expect_photos(page, "#unit", members)
    page.locator("#unit .face").first.click()
    expect(page.locator(".unit.chosen")).to_have_css("--strength", "1")
    assert paths(stored(colours, page)["found"]) == members[:1]


def test_paint(scenes, visit):
    page = visit(scenes.address)
    button(page, "Paint").click()

    def expect_results(offset=0):
        page.locator("body:not(.busy)").wait_for()
        search = stored(scenes, page)
        ranking = scenes.get(f"/searches/{search['id']}/ranking", offset=offset)
        expect_photos(page, "#results", paths(ranking["photos"]))
        return search

    stroke(page, "Sky", 0.05)
    stroke(page, "Water", 0.95)
    stroke(page, "Don\N{RIGHT SINGLE QUOTATION MARK}t care", 0.5)
    rows = [set(row.split()) for row in expect_results()["targets"][0]["canvas"]]
    assert [rows[at] for at in (0, 8, 15, 29)] == [{"sky"}, {"."}, {"?"}, {"water"}]
    button(page, "Undo").click()
    assert "?" not in "".join(expect_results()["targets"][0]["canvas"])
    button(page, "Next 12").click()
    expect_results(12)

    button(page, "Start from a photo").click()
    page.locator("#picker-photos button").first.click()
    button(page, "Pick region").click()
    picked = click_region(page, scenes, expect_results()["targets"][1]["photo"]["id"], "#beneath")
    button(page, "Avoid").click()
    page.get_by_role("slider", name="Weight").fill("0.5")
    page.get_by_label("Metric").select_option("region_match")
    search = expect_results()
    assert (search["targets"][1]["regions"], search["targets"][1]["weight"]) == ([picked], -0.5)
    assert search["metric"] == "region_match"

    page.get_by_role("combobox", name="Words").fill("not roa")
    page.get_by_role("option", name="not road").click()
    page.keyboard.press("Enter")
    expect(page.locator("#query")).to_contain_text("not road")
    page.reload()
    expect(page.locator("#targets button")).to_have_text(["Seek", "Avoid"])
    page.get_by_role("combobox", name="Words").fill("skye")
    page.keyboard.press("Enter")
    expect(page.locator("#words-note")).to_contain_text("did you mean 'sky'")
    assert expect_results()["where"] == "not road"


def test_inspect_and_teach(own_scenes, visit):
    search = own_scenes.start(where="mostly tree")
    photo = search["shown"][0]["id"]
    page = visit(f"{own_scenes.address}#view=inspect&search={search['id']}")
    expect(page.locator("#legend")).to_contain_text("Tree")
    number = click_region(page, own_scenes, photo, "#specimen")
    page.get_by_label("Category name").fill("Tall Thing")
    button(page, "Teach").click()
    expect(page.locator(f"[data-region='{number}']")).to_have_accessible_name(re.compile("tall"))

    button(page, "Paint").click()
    expect(button(page, "Tall thing")).to_be_visible()
    page.get_by_role("combobox", name="Words").fill("tall")
    expect(page.locator("#offers li")).to_contain_text(["tall thing", "Add words"])
    page.keyboard.press("Escape")
    button(page, "Inspect").click()
    double_click(page, button(page, "Delete tall thing"))
    page.locator("body:not(.busy)").wait_for()
    assert "tall_thing" in json.dumps(own_scenes.get("/status"))
    button(page, "Delete tall thing: click again to confirm").click()
    expect(page.locator("#taught")).to_be_empty()
    assert "tall_thing" not in json.dumps(own_scenes.get("/status"))


def test_keep(serve, visit, photos, cbir):
    markup = "<img src=x onerror=alert(1)>.png"
    write_photo(photos / markup, 1)
    before = serve(photos, Index.build(photos, "color_layout", "index").folder)
    search = before.start(examples=[before.id_of(markup)])
    page = visit(f"{before.address}#search={search['id']}")
    chosen = names(page, "#round")[:2]
    for name in chosen:
        button(page, name).first.click()
    button(page, "Save or export").click()
    page.get_by_label("Search name").fill("<b>mine</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#name-note")).to_contain_text("Saved")
    page.reload()
    expect(page.locator("#round-title")).to_have_text("<b>mine</b> · Round 1")
    expect(page.locator("#round [aria-pressed=true]")).to_have_count(2)
    page.close()
    before.stop()

    (photos / chosen[0]).rename(photos / "moved.png")
    after = serve(photos, Index.build(photos, index="index").folder)
    page, found = visit(after.address), [markup, "moved.png", chosen[1]]
    button(page, "Searches").click()
    page.get_by_text("<b>mine</b>").click()
    expect_photos(page, "#tray", found[::-1])
    button(page, "Save or export").click()
    page.get_by_label("Search name").fill("<i>never saved")
    for kind in ("csv", "zip", "txt"):
        shutil.copy(download(page, page.locator(f"[data-kind={kind}]").first), f"found.{kind}")
    with zipfile.ZipFile("found.zip") as archive:
        assert archive.namelist() == [one.replace("<", "_").replace(">", "_") for one in found]
    assert Path("found.txt").read_text().splitlines() == [str(photos / name) for name in found]
    settings = ["descriptors=color_layout", "method=knn", "index=index", "out=out"]
    cbir("evaluate", f"data.root={photos}", "data.labels=found.csv", *settings)
    assert (
        json.loads(Path("out/results.json").read_text())["classes"]["<i>never saved"]["size"] == 3
    )

    page.keyboard.press("Escape")
    (photos / "moved.png").unlink()
    page.locator("#tray").get_by_role("button", name="moved.png", exact=True).click()
    expect(page.locator("#viewer-problem")).to_contain_text("moved or deleted since it was indexed")

    (after.folder / "cbir-notebook.sqlite").write_bytes(b"damaged" * 1000)
    page.reload()
    expect(page.locator("#waiting")).to_contain_text("--verify")
    visit.expect_refusals(400)


def test_two_tabs_lose_no_mark(colours, visit):
    first, apart = visit(colours.address), visit(colours.address)
    second = visit(first.url)
    for page, at in ((first, 0), (apart, 1), (second, 2)):
        page.locator("#round .face").nth(at).click()
        page.locator("body:not(.busy)").wait_for()
    shown = names(first, "#round")
    assert paths(stored(colours, first)["found"]) == [shown[0], shown[2]]
    assert paths(stored(colours, apart)["found"]) == [shown[1]]
    first.locator("#next").dispatch_event("click")
    expect(first.locator("#toast")).to_contain_text("another tab")
    expect(first.locator("#tray .tile")).to_have_count(2)
    visit.expect_refusals(409)


def test_every_view_fits_a_phone_and_names_its_controls(scenes, visit):
    page = visit(scenes.address)
    page.set_viewport_size({"width": 340, "height": 700})
    for view, part in (
        ("Find", ".tile"),
        ("Map", ".unit"),
        ("Paint", "#canvas"),
        ("Inspect", "path"),
    ):
        button(page, view).click()
        page.locator(f"#{view.lower()} {part}").first.wait_for(state="attached")
        scrollbar = page.evaluate("innerWidth - document.documentElement.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") + scrollbar == 340
        tree = page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|slider|combobox|textbox|checkbox)(?! \").*", tree)
