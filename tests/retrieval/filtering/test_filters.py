import os
from datetime import date

import numpy as np
import pytest

from cbir import CbirError, Index
from cbir.retrieval import (
    Adaptive,
    LinearSVM,
    NearestNeighbours,
    PicSOM,
    QueryBatch,
    RandomOrder,
    Rocchio,
    Round,
    Search,
    VectorQuantisation,
    Verdict,
)
from cbir.retrieval.filtering import Filter
from cbir.retrieval.filtering.facets import cameras, months, sub_folders
from cbir.retrieval.filtering.reading import reading_of
from tests.library import DESCRIPTORS, PARIS, SHOTS, write_library, write_shot
from tests.photos import clusters, collection_of

PATHS = list(SHOTS)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = write_library(tmp_path_factory.mktemp("Pictures"))
    return Index.build(root, DESCRIPTORS, tmp_path_factory.mktemp("index"))


def shown(session):
    return sorted(PATHS.index(hit.path) for hit in session.next(50))


@pytest.mark.parametrize(
    ("parts", "passing"),
    [
        ({"taken": 2019}, [1, 2, 3, 4, 5]),
        ({"taken": "summer 2019"}, [2, 3, 4]),
        ({"taken": "..2018"}, [0]),
        ({"taken": date(2020, 2, 29)}, [6]),
        ({"taken": "undated"}, [7]),
        ({"taken": "1990"}, []),
        ({"within": "2019"}, [2, 3, 4, 5]),
        ({"within": ["ski", "2019/Paris [day 1]"]}, [0, 1, 2, 3]),
        ({"within": "IMG_*"}, [5]),
        ({"without": "private"}, [0, 1, 2, 3, 5, 7]),
        ({"within": "2019", "without": "Private", "taken": "2019-07.."}, [3, 5]),
        ({"camera": "5d canon"}, [0, 1]),
        ({"near": (*PARIS, 17.5)}, [2]),  # Versailles is 17.9 km away
        ({"near": "48.8566, 2.3522, 18.5km"}, [2, 3]),
        ({"near": "-16.8,-179.99,5"}, [4]),
    ],
    ids=str,
)
def test_a_filter_worked_by_hand(index, parts, passing):
    assert shown(index.session(**parts)) == passing


@pytest.mark.parametrize(
    "parts",
    [
        {"within": "2091"},
        {"near": "48,2"},
        {"near": (91, 0, 1)},
        {"near": "nan,0,1"},
        {"camera": 5},
    ],
    ids=str,
)
def test_a_mistaken_filter_is_refused(index, parts):
    with pytest.raises(CbirError):
        index.session(**parts)


def test_photos_by_date(index):
    assert [hit.path for hit in index.session().by_date()] == PATHS
    assert [hit.path for hit in index.session(taken=2019).by_date(2, offset=1)] == PATHS[2:4]


def test_a_filter_is_saved_and_marks_outside_it_stay(index):
    session = index.session()
    session.mark(PATHS[0])
    session.filter(taken="2019-07", without="Private")
    session.save("July")
    resumed = index.resume("July")
    assert (resumed.found, shown(resumed)) == (PATHS[:1], [3])
    resumed.filter(taken=None)
    assert shown(resumed) == [1, 2, 3, 5, 7]


def test_counts_heed_the_other_parts_of_the_filter(index):
    collection, chosen = index.collection, Filter(within=("/2019",), taken="2019-07..")
    assert months(collection, chosen) == {"2019-06": 1, "2019-07": 1, "2019-08": 1, "2019-09": 1}
    assert cameras(collection, chosen) == {"iPhone 8": 2}
    top = [("2018", 0, True), ("2019", 3, True), ("Private", 1, False), ("scans", 0, True)]
    assert sub_folders(collection, chosen, "") == top


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("beach in 2019", ("beach", "2019", [])),
        ("snow, November to February 2020", ("snow", "2019-11..2020-02", [])),
        ("Beach, summer 2019", ("Beach", "2019-06..2019-08", [])),
        ("July 2019 dog on left", ("dog on left", "2019-07", [])),
        ("photos from 2018 to 2019", ("", "2018..2019", [])),
        ("beach in 2019, not Private", ("beach", "2019", ["Private"])),
        ("beach not in scans before 2019", ("beach", "..2018", ["scans"])),
        ("not Private", ("", None, ["Private"])),
        ("beach, not Private, not in ski", ("beach", None, ["Private", "ski"])),
        ("beach in 2018-2019", ("beach", "2018..2019", [])),
        ("beach between 2018 and 2020", ("beach", "2018..2020", [])),
        ("beach june to august 2019", ("beach", "2019-06..2019-08", [])),
        ("beach in 2018 and 2020", None),
        ("beach not in July 2019", None),
        ("beach except 2017", None),
        ("beach not before 2019", None),
        ("snow not ski", None),
        ("dog not Cat", None),
        ("class of 2019", None),
        ("1000 cranes", None),
    ],
)
def test_dates_and_folders_in_words(index, text, reading):
    assert reading_of(text, index.collection) == reading


@pytest.mark.parametrize("pattern", ["7?.png", "*7.png", "*[0-7].png"])
def test_every_method_fills_its_rounds_within_a_filter(tmp_path, pattern):
    collection = collection_of(tmp_path, {"a": clusters(1500, 8), "b": clusters(1500, 4, seed=1)})
    chosen = Filter(within=(pattern,))
    passing = set(collection.ids[chosen.passes(collection)].tolist())
    methods = (
        Adaptive,
        PicSOM,
        VectorQuantisation,
        Rocchio,
        LinearSVM,
        NearestNeighbours,
        RandomOrder,
    )
    for method in (make(collection) for make in methods):
        for examples in ({}, {10: Verdict.RELEVANT}):
            marks = {}
            for _ in range(4):
                search = Search(examples, filter=chosen, rounds=(Round(marks=marks),))
                rows = method.rank(QueryBatch.of([search], collection), 40).rows[0].numpy()
                photos = set(collection.ids[rows[rows >= 0]].tolist())
                assert photos <= passing - marks.keys()
                assert len(photos) == min(40, len(passing) - len(marks)), method
                marks |= {one: Verdict(1 if one % 6 == 4 and examples else -1) for one in photos}


def test_a_narrow_filter_ranks_as_the_whole_does(tmp_path):
    collection = collection_of(tmp_path, {"a": clusters(600, 8)})
    chosen, method = Filter(within=("*7.png",)), Adaptive(collection)
    whole, narrow = (
        method.rank(QueryBatch.of([Search({1: Verdict.RELEVANT}, filter=one)], collection), 599)
        for one in (Filter(), chosen)
    )
    expected = whole.rows[0][np.isin(whole.rows[0], np.arange(7, 600, 10))]
    assert narrow.rows[0, :10].tolist() == expected[:10].tolist()


def test_details_follow_renames_new_tags_and_sidecars(tmp_path):
    file = write_shot(tmp_path / "photos/a.jpg", 0)
    write_shot(tmp_path / "photos/b.jpg", 1)
    os.utime(file, (1e9, 1e9))

    def taken(name):
        return Index.build(tmp_path / "photos", "color_layout").details(name).taken

    assert taken("a.jpg") is None
    file = file.rename(file.with_name("2017-03-04 party.jpg"))
    assert taken(file.name) == "2017-03-04"
    sidecar = file.with_suffix(".xmp")
    sidecar.write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF'
        ' xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description'
        ' xmlns:exif="http://ns.adobe.com/exif/1.0/" exif:DateTimeOriginal="2016-01-02T03:04:05"/>'
        "</rdf:RDF></x:xmpmeta>"
    )
    assert taken(file.name) == "2016-01-02T03:04:05"
    sidecar.unlink()
    assert taken(file.name) == "2017-03-04"
    write_shot(file, 0, "2015:05:06 07:08:09")
    assert taken(file.name) == "2015-05-06T07:08:09"


def test_an_index_without_details_reads_the_headers(tmp_path, monkeypatch):
    built = Index.build(write_library(tmp_path / "photos"), "color_layout")
    with built.store.writing() as catalogue:
        catalogue.db.execute("DELETE FROM details")
        catalogue.delete("settings", "name", ["details"])
    opened = Index.open(built.root)
    assert shown(opened.session(taken="2019-07")) == [3]
    assert opened.is_behind()
    monkeypatch.setattr("cbir.indexing.describe.decode", None)
    assert not Index.build(built.root).is_behind()
    (built.root / PATHS[3]).unlink()
    assert Index.open(built.root).details(PATHS[3]).camera == "iPhone 8"


@pytest.mark.parametrize("method", ["adaptive", "picsom", "svm"])
def test_a_filter_that_nothing_passes_gives_an_empty_round(index, method):
    session = index.session(like=PATHS[0], unlike=PATHS[1], method=method, taken=1999)
    assert session.next(5) == session.sure() == []
    assert (session.estimate().high, session.probabilities().sum()) == (0, 0)
