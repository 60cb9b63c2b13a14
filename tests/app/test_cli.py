import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from cbir import Index
from tests.photos import COLOURS, write_photo

OFFLINE = ["--descriptors", "mpeg7"]
ODD_NAMES = ["a b.png", 'it\'s "x", y.png', "日本語.png", "\udce9.png", "-n.png", "[b]$x\x1b.png"]


def test_index_reports_its_counts_and_skips(cbir, photos):
    (photos / "empty.jpg").touch()
    first = cbir("index", photos, *OFFLINE, "--json")
    assert json.loads(first.out) == {
        "version": 1,
        "images": 24,
        "added": 24,
        "changed": 0,
        "moved": 0,
        "removed": 0,
        "away": 0,
        "returned": 0,
        "excluded": 0,
        "passed_over": {},
        "skipped": [{"path": "empty.jpg", "reason": "the file is empty"}],
    }
    assert "Skipped empty.jpg: the file is empty" in first.err
    assert cbir("index", photos).out == "24 photos (no change, 1 skipped)\n"
    info = json.loads(cbir("info", photos, "--json").out)
    assert (info["images"], info["descriptors"]["edge_histogram"]) == (24, 80)
    assert "empty.jpg: the file is empty" in cbir("info", photos).out


def test_search_builds_the_index_and_prints_usable_paths(cbir, photos):
    lines = cbir(
        "search", "photos", "--like", "photos/red/0.png", "-n", 7, *OFFLINE
    ).out.splitlines()
    assert sorted(lines) == [f"photos/red/{number}.png" for number in range(1, 8)]
    hits = json.loads(cbir("search", photos, "--like", "red/0.png", "-n", 7, "--json").out)["hits"]
    assert [f"photos/{hit['path']}" for hit in hits] == lines
    details = {"taken", "camera", "latitude", "longitude", "width", "height"}
    assert set(hits[0]) == {"id", "path", "score", "probability", "box", *details}


def test_search_says_when_the_folder_has_changed(cbir, photos):
    os.utime(photos / "red", (0, 0))
    cbir("index", photos, *OFFLINE)
    assert cbir("search", photos).err == ""
    write_photo(photos / "red/new.png", 5)
    assert "has changed" in cbir("search", photos).err


def test_odd_names_work_in_every_command(cbir, tmp_path):
    root = tmp_path / "ph\udcf6tos, 'x'"
    for seed, name in enumerate(ODD_NAMES):
        write_photo(root / name, seed)
    (root / "b\udce4d\x1b.jpg").touch()
    assert "\x1b" not in cbir("index", root, *OFFLINE).err + cbir("info", root).out
    listed = cbir("search", root, "-0", "--sheet", "sheet.png").out.split("\0")
    assert sorted(listed) == sorted(["", *(f"{root}/{name}" for name in ODD_NAMES)])
    for name in ODD_NAMES:
        hits = json.loads(cbir("search", root, "--like", root / name, "--json").out)["hits"]
        assert {hit["path"] for hit in hits} == set(ODD_NAMES) - {name}
    described = cbir("describe", "--json", *(root / name for name in ODD_NAMES)).out
    assert [Path(photo["path"]).name for photo in json.loads(described)["photos"]] == ODD_NAMES


def test_a_line_break_in_a_name_never_becomes_two_paths(cbir, photos):
    write_photo(photos / "x\ny.png", 1)
    result = cbir("search", photos, "-n", 99, *OFFLINE)
    assert all(Path(line).exists() for line in result.out.splitlines())
    assert "--null" in result.err


@pytest.mark.parametrize("name", ["sheet.jpg", "sheet.png"])
def test_a_contact_sheet_shows_the_hits_and_may_be_written_again(cbir, photos, name):
    for colour in ("red", "blue"):
        cbir("search", photos, "--like", f"{colour}/0.png", "-n", 4, "--sheet", name, *OFFLINE)
        with Image.open(name) as sheet:
            assert sheet.getpixel((140, 100)) == pytest.approx(COLOURS[colour], abs=40)


@pytest.mark.parametrize("sheet", ["photos/red/1.png", "photos/new.png", "mine.png", "x.txt"])
def test_a_contact_sheet_never_replaces_a_photo(cbir, photos, tmp_path, sheet):
    write_photo(tmp_path / "mine.png", 0)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.png")}
    cbir("search", photos, "--sheet", sheet, code=1)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.png")} == before


def test_describe_goes_on_past_a_bad_file(cbir, photos):
    result = cbir(
        "describe", "gone.png", "photos/red/0.png", "--descriptors", "color_layout", code=1
    )
    path, values = result.out.splitlines()
    assert (path, len(values.split())) == ("photos/red/0.png", 13)
    assert "gone.png: No such file" in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["index", "gone"], "does not exist"),
        (["index", "photos/red/0.png"], "is a file"),
        (["index", "photos", "--descriptors", "nope"], "choose from"),
        (["index", "photos/blue", "--index", "photos/red/0.png"], "not a folder"),
        (["info", "photos"], "no index yet"),
        (["search", "photos", "--method", "nope"], "choose from"),
        (["search", "photos", "--like", "gone.png"], "cannot read gone.png"),
    ],
)
def test_bad_input_gets_one_line(cbir, photos, arguments, cause):
    result = cbir(*arguments, code=1)
    assert result.out == ""
    (line,) = result.err.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "torch"),
        (["info", "photos"], "torch"),
        (["search", "photos", "--like", "red/0.png"], "pytorch_lightning"),
        (["search", "photos", "--like", "red/0.png"], "numba"),
        (["search", "photos", "--like", "red/0.png"], "kornia"),
        (["search", "photos", "--like", "red/0.png"], "torchvision"),
    ],
)
def test_slow_imports_are_avoided(cbir, photos, arguments, unwanted):
    cbir("index", photos, *OFFLINE)
    command = [sys.executable, "-X", "importtime", "-m", "cbir", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert unwanted not in imported


def test_one_rule_says_which_file_a_name_means(cbir, photos):
    write_photo(Path("red/0.png"), 5, colour=COLOURS["blue"])
    index = Index.build(photos, "color_layout,semantic", weights="classic")
    for name, colour in (("red/0.png", "red"), ("./red/0.png", "blue")):
        result = cbir("search", photos, "--like", name, "-n", 1, "--json")
        (hit,) = index.session(name).next(1)
        assert hit.path.startswith(colour)
        assert json.loads(result.out)["hits"][0]["path"] == hit.path
        assert ("the working folder's is ./red/0.png" in result.err) == (colour == "red")
    assert cbir("teach", photos, "poppy", "--yes", "red/0.png:0").out == "poppy\n"
    assert "names no photo" in cbir("teach", photos, "poppy", "--yes", "./red/0.png:0", code=1).err


def test_a_photo_that_was_overwritten_is_not_printed(cbir, photos):
    cbir("index", photos, *OFFLINE)
    write_photo(photos / "red/1.png", 5, colour=COLOURS["blue"])
    result = cbir("search", photos, "--like", "red/0.png", "-n", 99)
    assert (len(result.out.splitlines()), "red/1.png" in result.out) == (22, False)
    assert "has changed" in result.err
