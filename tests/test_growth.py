"""Large indexes in small: segments, the inverted file, and maps that take in new photos."""

import numpy as np
import pytest
import torch

from cbir import Index
from cbir.indexing import directions, inverted_file, search_models, tables
from cbir.indexing.directions import Directions
from cbir.models.sign_products import estimate_products
from cbir.retrieval.methods import shortlist
from cbir.store import compaction
from cbir.store.models import SEGMENT, read_models
from cbir.store.repair import repair_arrays
from tests.photos import clusters

VECTORS = clusters(6000, 40)
NAMES = [f"{number % 6}/{number}" for number in range(len(VECTORS))]


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(tables, "PHOTOS_WORTH_STORING", 100)
    monkeypatch.setattr(tables, "BYTES_PER_SEGMENT", 41 * 2000)
    monkeypatch.setattr(directions, "PHOTOS_SCANNED_WHOLE", 1000)
    monkeypatch.setattr(inverted_file, "PHOTOS_PER_BIN", 100)
    monkeypatch.setattr(shortlist, "PHOTOS_OPENED", 2000)
    monkeypatch.setattr(search_models, "PHOTOS_PER_CHUNK", 1700)
    monkeypatch.setattr("cbir.retrieval.methods.adaptive.LEAST_SHORTLIST", 100)
    monkeypatch.setattr(inverted_file, "READ_FOR_EACH_BEST", 4)


def index_of(positions, folder="index"):
    return Index.from_vectors(VECTORS[positions], folder, [NAMES[at] for at in positions])


def segment_files(index):
    with index.store.reading() as catalogue:
        return {one.weights for one in read_models(catalogue, SEGMENT)}


def test_new_photos_leave_the_old_segments_as_they_are(monkeypatch):
    before = segment_files(index_of(range(5000)))
    encoded, encode = [], Directions.encode
    monkeypatch.setattr(
        Directions,
        "encode",
        lambda self, one: encoded.append(len(one["vectors"])) or encode(self, one),
    )
    after = segment_files(index_of(range(30, 5200)))
    assert (len(before), len(after), before < after, encoded) == (3, 4, True, [200])


@pytest.mark.parametrize("seed", range(3))
def test_after_any_changes_the_table_and_the_maps_are_those_of_the_photos(seed):
    random, present = np.random.default_rng(seed), np.arange(3000)
    for _ in range(5):
        gone = random.choice(present, random.choice([0, 5, 600]))
        present = np.union1d(np.setdiff1d(present, gone), random.choice(6000, 150))
        index = Index.open(index_of(present.tolist()).folder)
        table, vectors = index.method().directions, index.vectors()
        gaps = table.take(torch.arange(len(index))).int() - table.encode({"vectors": vectors})
        assert gaps.abs().max() <= 1
        assert len(segment_files(index)) == len(table.table.segments) <= 5
        tree = index.collection.quantised("tssom")["vectors"]
        for kept, fresh in zip(tree.levels, tree.model.place(vectors), strict=True):
            assert (kept.units == fresh.units).float().mean() > 0.999
            assert (kept.labels == fresh.labels).float().mean() > 0.99
            assert (kept.members == fresh.members).float().mean() > 0.9


@pytest.mark.parametrize("only", [{}, {"without": "2"}, {"within": ["0", "1"]}, {"within": "1"}])
def test_the_inverted_file_finds_what_scoring_everything_finds(only):
    index_of(range(5500))
    index, scanned = index_of(range(100, 6000)), Index.open("index")
    assert index.method().directions.inverted_file
    scanned.method().directions.inverted_file, scanned.method().shortlist = None, len(scanned)
    (session, other), overlaps = (one.session(like="2/200", **only) for one in (index, scanned)), []
    for _ in range(5):
        other.search = session.search
        expected, hits = other.next(20), session.next(20)
        overlaps.append(len({hit.id for hit in expected} & {hit.id for hit in hits}) / 20)
        session.mark(hits[:7], hits[7:])
    assert np.mean(overlaps) >= 0.9


def test_the_inverted_file_gives_every_copy_once():
    index = Index.from_vectors(torch.cat([VECTORS[:2000], VECTORS[:1].expand(30, -1)]))
    session = index.session(like="0")
    hits = session.next(20) + session.next(10)
    assert sorted(int(hit.path) for hit in hits) == [*range(2000, 2030)]
    assert len({hit.id for hit in hits + session.next(3000)}) == 2029


def test_estimates_are_the_products_with_what_the_codes_stand_for():
    vectors, probe = clusters(500, 70), clusters(1, 70, seed=3)[0]
    codes = inverted_file.fitted_codes(vectors)
    bins, signs, sizes = codes(vectors)
    centres = codes.codebook.bins[bins]
    stood_for = centres + sizes[:, None] * codes.spreads * (vectors - centres).sign()
    queries = codes.queries(probe.expand(500, -1))
    runs, estimates = (np.arange(500), np.ones(500, int)), np.empty(500, np.float32)
    arrays = (one.numpy() for one in (centres @ probe, *queries))
    estimate_products(signs.numpy(), sizes.numpy(), *runs, *arrays, estimates)
    errors = torch.from_numpy(estimates) - stood_for @ probe
    assert errors.std() < 0.2 * ((stood_for - centres) @ probe).std()


def test_a_view_that_the_index_has_left_behind_still_searches_and_stores_nothing():
    index_of(range(3000))
    old = Index.open("index")
    files = segment_files(new := index_of(range(2000, 6000)))
    assert {hit.path[0] for hit in old.session(like="2/2").next(10)} == {"2"}
    assert segment_files(new) == files


def test_a_lost_segment_is_made_again():
    index = index_of(range(5000))
    expected = index.session(like="2/2").next(10)
    (index.store.arrays.folder / min(segment_files(index))).unlink()
    repair_arrays(index.store)
    assert Index.open("index").session(like="2/2").next(10) == expected


def test_cleaning_leaves_nothing_of_an_item_that_has_gone():
    gone = set(index_of(range(5000)).collection.contents.tolist())
    index = index_of(range(3, 5000))
    gone -= set(index.collection.contents.tolist())
    compaction.drop_unused_entries(index.store, thorough=True)
    segments = Index.open("index").method().directions.table.segments
    assert len(gone) == 3
    assert gone.isdisjoint(torch.cat([one["contents"] for one in segments]).tolist())


def test_a_marked_item_that_returns_has_its_id_and_its_mark():
    index_of(range(300)).session(like="1/7").save("seven")
    assert index_of(range(8, 400)).resume("seven").missing == ["1/7"]
    assert index_of(range(400)).resume("seven").found == ["1/7"]


def test_an_index_too_large_for_maps_is_browsed_and_searched_without_them(monkeypatch):
    monkeypatch.setattr(search_models, "MOST_MAPPED", 1000)
    session = (index := index_of(range(3000))).session()
    first = session.next(20)
    session.mark(first[0])
    assert {hit.path[0] for hit in session.next(10)} == {first[0].path[0]}
    with index.store.reading() as catalogue:
        assert not read_models(catalogue, "tssom")


def test_items_that_have_left_do_not_crowd_out_the_others():
    index_of(range(6000))
    index = index_of([at for at in range(6000) if at % 6 != 2 or at < 120])
    assert (index.method().directions.table.rows < 0).sum() == 980
    hits = index.session(like="2/2").next(25)
    assert [hit.path[0] == "2" for hit in hits] == [True] * 19 + [False] * 6


def test_an_interrupted_table_leaves_no_segments_behind(monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(tables, "_numbered", None)
        for _ in range(2):
            with pytest.raises(TypeError):
                index_of(range(5000))
    assert len(segment_files(Index.open("index"))) == 3
    assert len(segment_files(index_of(range(5000)))) == 3


def test_given_vectors_mend_their_damaged_index_and_keep_the_marks():
    (index := index_of(range(300))).session(like="1/7").save("seven")
    with index.store.reading() as catalogue:
        (index.store.arrays.folder / read_models(catalogue, "items")[0].weights).write_bytes(b"")
    assert index_of(range(5, 300)).resume("seven").found == ["1/7"]
