"""What the first release wrote opens whole. write_format_1.py made the archive."""

import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
import stat
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import torch

from cbir import Index
from cbir.categories.taught import taught_categories
from cbir.config import pipeline_of, search_config
from cbir.indexing.stages import PIXELS, Pipeline
from cbir.store import UnwritableIndex, database
from cbir.store.locating import indexes_folder
from tests.app.server.serving import Served, paths
from tests.library import textured
from tests.photos import write_classes

FILES = ("cbir.sqlite", "cbir-notebook.sqlite")


@pytest.fixture
def answers(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return json.loads((tmp_path / "answers.json").read_text())


def versions():
    with closing(sqlite3.connect(":memory:")) as db:
        for number, name in enumerate(FILES):
            db.execute(f"ATTACH 'index/{name}' AS file{number}")
        return [db.execute(f"PRAGMA file{n}.user_version").fetchone()[0] for n in range(2)]


def assert_whole(answers):
    index = Index.open("photos", "index")
    assert dict(zip(index.paths, index.collection.ids.tolist(), strict=True)) == answers["ids"]
    assert [hit.path for hit in index.session(where="patch").next(10)] == answers["patch"]
    assert index.searches == ["Changed", "Paint", "Rounds"]
    changed = index.resume("Changed")
    # That release took the picture that replaced 0007.jpg for the one that was marked.
    assert changed.found == ["0004.jpg", "moved.jpg", "0006.jpg"]
    assert changed.missing == ["0007.jpg", "0008.jpg"]


def test_it_opens_whole_and_nothing_is_described_again(answers, monkeypatch):
    run = Pipeline.run

    def from_stored_outputs(pipeline, wanted, supplied):
        assert PIXELS not in supplied
        return run(pipeline, wanted, supplied)

    monkeypatch.setattr(Pipeline, "run", from_stored_outputs)
    assert_whole(answers)
    assert Index.open("photos", "index").vectors("semantic").tolist() == answers["vectors"]
    assert versions() == [2, 2]
    assert {stat.S_IMODE(Path("index", name).stat().st_mode) for name in FILES} == {0o600}
    built = Index.build("photos", index="index", verify=True)
    assert built.update.summary() == "29 photos (no change, 1 skipped)"
    assert_whole(answers)


def test_a_photo_from_outside_is_described_before_the_regions_are_labelled_again(answers):
    session = Index.open("photos", "index").session(like="deleted.jpg", where="patch")
    assert len(session.next(5)) == 5


def test_the_page_is_given_the_same_searches(answers, tmp_path):
    with closing(Served(tmp_path / "photos", tmp_path / "index")) as served:
        listed = served.get("/searches")["searches"]
        for key in ("id", "name", "changed", "about", "found", "round"):
            assert [one[key] for one in listed] == [one[key] for one in answers["listed"]]
        for old, ranking in zip(answers["searches"], answers["rankings"], strict=True):
            now = served.get(f"/searches/{old['id']}")
            for target in now["targets"]:
                assert target.pop("absent") is None
                assert not target["photo"] or target["photo"].pop("copies") == 1
            for photo in now["examples"]:
                assert photo.pop("copies") == 1
            if old["name"] in ("Paint", "Rounds"):
                same = old.keys() - {"revision", "shown", "weights", "grades", "found", "lost"}
                assert {key: now[key] for key in same} == {key: old[key] for key in same}
                assert set(paths(now["found"])) >= set(paths(old["found"])) - {"0007.jpg"}
                again = served.get(f"/searches/{old['id']}/ranking", count=5)["photos"]
                assert len(set(paths(again)) & set(paths(ranking["photos"]))) >= 4
            assert now["notes"] == []


def test_a_lesson_goes_on_and_finds_a_photo_that_returns(answers, tmp_path):
    (tmp_path / "deleted.jpg").rename(tmp_path / "photos/back.jpg")
    index = Index.build("photos", index="index")
    assert "back.jpg" in index.resume("Changed").found
    index.teach("patch", [("0020.jpg", 0)])
    (category,) = taught_categories(index.collection)
    rows = index.collection.rows_of_ids(spot.photo for spot, _ in category.record.marks)
    assert [index.paths[row] for row in rows] == [
        "0000.jpg", "0001.jpg", "back.jpg", "0002.jpg", "0020.jpg",
    ]  # fmt: skip


def test_old_and_new_region_features_are_read_and_merged_side_by_side(answers, tmp_path):
    for seed in range(6):
        textured(seed, (48, 32)).save(tmp_path / f"photos/new-{seed}.png")
        index = Index.build("photos", index="index")
    entries = index.collection.entries("region_properties", range(len(index)))
    assert [one.dtype for one in entries].count(torch.int8) == 6
    assert [one.dtype for one in entries].count(torch.float16) == 29
    assert len(index.session(where="patch").next(35)) == 35


def migrate_until(statement):
    connect, statements = database.Database._connect, iter(range(10**6))

    def count(sql):
        if not sql.startswith(("SELECT", "--")) and next(statements) == statement:
            os.kill(os.getpid(), signal.SIGKILL)

    def traced(file):
        db = connect(file)
        db.execute("PRAGMA cache_size = 1")
        db.set_trace_callback(count)
        return db

    database.Database._connect = staticmethod(traced)
    Index.open("photos", "index").searches  # noqa: B018


def test_a_migration_that_is_killed_loses_nothing(answers):
    processes, seen = multiprocessing.get_context("forkserver"), set()
    processes.set_forkserver_preload(["cbir.api", "pytest", "tests.app.server.serving"])
    for statement in range(5, 10**4, 12):
        process = processes.Process(target=migrate_until, args=(statement,))
        process.start()
        process.join()
        if not process.exitcode:
            break
        assert process.exitcode == -signal.SIGKILL
        seen.add(tuple(versions()))
    assert {(1, 1), (2, 1)} <= seen
    assert_whole(answers)


def test_one_that_cannot_be_written_is_read_as_it_is(answers, monkeypatch):
    def refuse(self):
        raise UnwritableIndex("it is read-only")

    monkeypatch.setattr(database.Database, "writing", refuse)
    assert_whole(answers)
    assert versions() == [1, 1]


def test_no_stored_key_rests_on_the_name_of_a_class():
    config = search_config(["full", "siglip", "timm"])
    pipeline = pipeline_of(config)
    names = {kind: kind.__name__ for kind in (type(one.module) for one in pipeline.stages.values())}
    try:
        for kind in names:
            kind.__name__ = "Renamed"
        assert pipeline_of(config).stored_keys == pipeline.stored_keys
    finally:
        for kind, name in names.items():
            kind.__name__ = name


def test_indexing_another_folder_leaves_it_as_it_is(answers, tmp_path):
    old = shutil.copytree("index", indexes_folder() / "old") / FILES[0]
    before = old.read_bytes()
    Index.build(write_classes(tmp_path / "others", 1), "color_layout")
    assert old.read_bytes() == before
