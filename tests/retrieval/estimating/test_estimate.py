"""How many are left, the probabilities, and taking many photos at once."""

import shutil

import numpy as np
import pytest
import torch

from cbir import CbirError, Index
from cbir.retrieval import Verdict
from tests.colour_words import write_scenes, write_squares
from tests.colours import colour_index, is_red, judge, taught_red, write_colours

RED = 60


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root, folder = tmp_path_factory.mktemp("colours"), tmp_path_factory.mktemp("index")
    return colour_index(root, folder, red=RED, green=150, blue=150)


@pytest.fixture
def own(tmp_path):
    return colour_index(tmp_path / "photos", red=30, green=30, blue=30)


def test_one_clear_match_among_a_few_photos_is_a_good_one(colour_words, tmp_path):
    for seed in range(8):
        write_squares(tmp_path / f"few/{seed}.png", seed, **({} if seed else {"red": (0, 0, 1, 1)}))
    few = Index.build(tmp_path / "few", "things")
    assert [hit.path for hit in few.session(text="red").sure(0.5)] == ["0.png"]
    assert not few.session(text="blue").forecast().has_good_match


def until_done(session):
    while not session.estimate().done:
        assert judge(session, session.next(20))
    return session.estimate()


def test_it_says_little_at_first_and_done_soon_after_all_are_found(index):
    session = index.session(like="red/0.png")
    first = session.estimate()
    assert (first.found, first.done) == (1, False)
    assert first.high > 3 * first.low
    last = until_done(session)
    assert last.found == len(session.found) == RED == 1 + sum(last.finds)
    assert last.low == 0 <= last.left <= last.high < 10
    assert sum(map(len, session.rounds)) <= 3 * RED


def test_a_great_many_hopeless_items_do_not_keep_a_search_from_ending():
    vectors = torch.randn(60_000, 32, generator=torch.Generator().manual_seed(0))
    vectors[:40, :8] += 6
    session = Index.from_vectors(vectors).session(like="0")
    while not session.estimate().done and len(session.rounds) < 16:
        hits = session.next(20)
        session.mark(*([hit for hit in hits if (int(hit.path) < 40) == side] for side in (1, 0)))
    assert (session.estimate().done, len(session.found)) == (True, 40)


def test_with_nothing_sought_any_number_may_be_left(index):
    estimate = index.session().estimate()
    assert (estimate.found, estimate.low, estimate.high, estimate.done) == (0, 0, len(index), False)


def test_photos_that_were_shown_and_not_looked_at_are_still_left(index):
    session = taught_red(index)
    for _ in range(6):
        session.next(20)
    estimate = session.estimate()
    assert not estimate.done
    assert estimate.high >= RED - estimate.found


def test_a_filter_bounds_what_is_left(index):
    session = index.session(like="red/0.png", within="*/?.png")
    assert session.estimate().high <= 29
    assert until_done(session).found == 10
    probabilities = dict(zip(index.paths, session.probabilities(), strict=True))
    assert probabilities["red/10.png"] == 0
    session.filter(within=None)
    assert not session.estimate().done


def test_folded_copies_count_once(tmp_path):
    root = write_colours(tmp_path / "photos", red=12, green=30)
    shutil.copytree(root / "red", root / "red" / "again")
    session = colour_index(root).session(like="red/0.png", fold=True)
    assert until_done(session).found == 12


def test_asking_changes_nothing(index):
    asked, quiet = taught_red(index), taught_red(index)
    asked.next(5), quiet.next(5)
    asked.estimate(), asked.probabilities(), asked.sure(), asked.doubts()
    assert asked.search == quiet.search
    assert asked.next(10) == quiet.next(10)


def test_probabilities_part_the_class_from_the_rest(index):
    probabilities = taught_red(index).probabilities()
    red = np.array([*map(is_red, index.paths)])
    assert probabilities[red].min() > 0.5 > probabilities[~red].max()
    marked = [index.paths.index(path) for path in ("red/0.png", "red/3.png", "blue/3.png")]
    assert probabilities[marked].tolist() == [1, 1, 0]


def test_photos_taken_at_once_are_found_and_teach_nothing(index):
    session, twin = taught_red(index), taught_red(index)
    sheet = session.sure()
    assert len(sheet) > RED / 2
    assert all(map(is_red, sheet))
    assert [hit.score for hit in sheet] == sorted(hit.score for hit in sheet)
    assert session.sure(most=3) == sheet[-3:]

    session.accept([*sheet, "green/100.png"], wrong=sheet[0])
    assert set(session.accepted) == {"green/100.png", *(hit.path for hit in sheet[1:])}
    assert set(session.found) == {*session.accepted, *twin.found}
    assert session.rejected[-1] == sheet[0].path
    twin.mark(irrelevant=sheet[0], skipped=session.accepted)
    assert session.next(10) == twin.next(10)
    session.undo()
    assert session.search == taught_red(index).search


def test_a_photo_marked_by_hand_stays_so_when_it_is_taken_with_others(index):
    session = taught_red(index)
    session.accept(["red/1.png", "green/1.png", "red/20.png"])
    assert session.accepted == ["red/20.png"]
    assert "green/1.png" in session.rejected


def test_a_slip_is_pointed_out_until_it_is_marked_again(index):
    session = taught_red(index)
    overlooked, *others = session.next(20)
    session.mark(others, overlooked)
    session.next(1)
    session.mark("blue/100.png")
    judge(session, session.next(20))
    assert {hit.path for hit in session.doubts()} == {overlooked.path, "blue/100.png"}
    session.mark([overlooked, "blue/100.png"])
    assert session.doubts() == []
    assert overlooked.path in session.found
    assert overlooked.path in session.rounds[0]


def test_a_photo_that_goes_is_not_counted_or_offered(own):
    session = taught_red(own)
    session.save("Red")
    gone = session.sure()[0].path
    for path in (gone, "red/1.png"):
        (own.root / path).unlink()
    assert gone not in [hit.path for hit in session.sure()]
    resumed = Index.build(own.root).resume("Red")
    assert resumed.estimate().found == len(resumed.found) == 7


def test_new_photos_that_fit_are_told_once(own):
    taught_red(own).save("Red")
    assert own.resume("Red").new == []
    write_colours(own.root, 100, red=3, green=5)
    (own.root / "red/20.png").rename(own.root / "red/moved.png")
    later = Index.build(own.root)
    assert len(later.resume("Red", visit=False).arrivals()) == 3
    assert sorted(hit.path for hit in later.resume("Red").new) == [
        f"red/{number}.png" for number in (100, 101, 102)
    ]
    assert later.resume("Red").new == own.resume("Red").new == later.resume("Red").new == []


def test_a_finished_search_is_open_again_when_more_photos_come(own):
    session = own.session(like="red/0.png")
    until_done(session)
    session.save("Red")
    write_colours(own.root, 100, red=20, green=20)
    estimate = Index.build(own.root).resume("Red").estimate()
    assert not estimate.done
    assert estimate.low <= 20 <= estimate.high


@pytest.mark.parametrize("least", [-0.1, 1.5, float("nan"), "high"])
def test_a_probability_lies_between_0_and_1(index, least):
    with pytest.raises(CbirError, match="probability"):
        taught_red(index).sure(least)


def test_files_that_were_deleted_since_indexing_are_not_left_to_find(own):
    for number in range(10, 30):
        (own.root / f"red/{number}.png").unlink()
    assert until_done(taught_red(own)).found == 10


def test_the_sheet_has_the_photos_of_a_skipped_round_and_may_be_empty(index):
    session = taught_red(index)
    session.next(40)
    session.next(5, Verdict.SKIPPED)
    assert len(session.sure()) == session.forecast().count_of(0.8) > 40
    before = session.search
    session.accept([])
    assert session.search == before


def test_a_search_goes_on_without_its_words(colour_words, tmp_path):
    index = Index.build(write_scenes(tmp_path / "scenes"), "things")
    index.session(text="red").save("bare")
    index.session("xr--/0.png", text="red").save("marked")
    write_squares(index.root / "new.png", 99)
    later = Index.build(index.root, "color_layout")
    assert [later.resume(name).estimate().found for name in ("bare", "marked")] == [0, 1]
