"""Folding, exporting and listing copies, through Python."""

import os
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

from cbir import CbirError, Index
from tests.library import DESCRIPTORS, textured, write_copy, write_library, write_shot
from tests.photos import retag, write_picture

BEST, SMALL, TWIN, TURNED = "2018/ski/1.jpg", "mail/small.jpg", "backup/1.jpg", "mail/turned.jpg"


@pytest.fixture
def root(tmp_path):
    root = write_library(tmp_path / "Pictures")
    write_copy(root / BEST, root / SMALL)
    write_copy(root / BEST, root / TURNED, lambda image: image.resize((210, 140)).rotate(180))
    (root / "backup").mkdir()
    shutil.copy(root / BEST, root / TWIN)
    return root


@pytest.fixture
def index(root):
    return Index.build(root, DESCRIPTORS)


def paths(hits):
    return {hit.path for hit in hits}


def test_copies_are_folded_on_request(index):
    assert len(index.session().next(50)) == 11
    assert paths(index.session().next(50, fold=True)) == set(index.paths) - {SMALL, TWIN}
    assert paths(index.session(within="mail", fold=True).next(50)) == {SMALL, TURNED}
    assert paths(index.session(like=SMALL, fold=True).next(50)).isdisjoint({BEST, TWIN})


def test_one_mark_covers_the_copies(index):
    session = index.session(fold=True)
    session.mark(SMALL)
    assert session.paths("best") == [BEST]
    assert session.paths("all") == [BEST, TWIN, SMALL]
    session.filter(without="backup")
    assert session.paths("all") == [BEST, SMALL]
    session.mark(irrelevant=SMALL)
    assert session.found == []


def test_a_copy_is_shown_when_the_best_has_gone(index):
    (index.root / BEST).unlink()
    assert TWIN in paths(index.session(fold=True).next(50))


def test_a_mark_outlives_the_deletion_of_the_spare_copy_that_held_it(index):
    session = index.session(within="mail", fold=True)
    session.mark(SMALL)
    session.save("Ski")
    for path in index.spare_copies():
        (index.root / path).unlink()
    resumed = Index.build(index.root).resume("Ski")
    assert (resumed.found, resumed.missing) == ([BEST], [])


def test_only_certain_or_reviewed_copies_are_spare(index):
    (group,) = index.duplicates()
    assert dict(zip(group.paths, group.kinds, strict=True)) == {
        BEST: "best", TWIN: "certain", SMALL: "certain", TURNED: "edited"
    }  # fmt: skip
    assert index.spare_copies() == [TWIN, SMALL]
    index.review_copies(keep=[BEST, TWIN], spare=TURNED)
    assert Index.open(index.root).spare_copies() == [SMALL, TURNED]


def test_the_last_copy_is_never_spare(index):
    index.review_copies(keep=BEST, spare=[TURNED, TWIN, SMALL])
    index.review_copies(keep=TURNED, spare=BEST)
    assert index.spare_copies() == [BEST]
    (index.root / TURNED).unlink()
    assert index.spare_copies() == []
    with pytest.raises(CbirError, match="keep at least one"):
        index.review_copies(keep=[], spare=BEST)


def test_a_file_that_changed_since_is_not_spare_and_makes_none_so(index):
    for path in (BEST, TWIN):
        textured(99).save(index.root / path)
    assert index.spare_copies() == []


def test_what_a_copy_alone_holds_keeps_it(root):
    with Image.open(root / BEST) as image:
        image.resize((180, 120)).save(
            root / "pages.tif", save_all=True, append_images=[textured(9)]
        )
    shutil.copy(root / BEST, root / "shot.dng")
    write_copy(root / BEST, root / "Photos.photoslibrary/originals/1.png")
    index = Index.build(root, DESCRIPTORS)
    assert len(index.session().copies(BEST)) == 6
    assert index.spare_copies() == [TWIN, SMALL]
    with pytest.raises(CbirError, match="RAW"):
        index.review_copies(keep=BEST, spare="shot.dng")


def with_notes(path, image):
    image.save(path, quality=92, xmp=b"<dc:subject>Granny</dc:subject>")


def with_trailer(path, image):
    image.save(path, quality=92)
    path.write_bytes(path.read_bytes() + b"MotionPhoto_Data" + bytes(range(256)))


def with_video(path, image):
    image.save(path, quality=92)
    path.with_suffix(".MOV").touch()


def with_position(path, image):
    image.save(path, quality=92, exif=Image.open(write_shot(path, 0, position=(10, 10))).getexif())


def from_long_ago(path, image):
    image.save(path, quality=92)
    os.utime(path, (1e9, 1e9))


def with_alpha(path, image):
    image.convert("RGBA").save(path, "PNG")


def with_16_bits(path, image):
    tifffile.imwrite(path, np.asarray(image).astype(np.uint16) * 257)


@pytest.mark.parametrize(
    "write",
    [with_notes, with_trailer, with_video, with_position, from_long_ago, with_alpha, with_16_bits],
)
def test_a_smaller_copy_with_something_of_its_own_is_not_spare(root, write):
    write(root / "own.jpg", Image.open(root / BEST).resize((180, 120)))
    index = Index.build(root, DESCRIPTORS)
    assert "own.jpg" in index.session().copies(BEST)
    assert index.spare_copies() == [TWIN, SMALL]


def test_a_bloated_copy_does_not_make_the_cameras_file_spare(root):
    with Image.open(root / BEST) as image:
        image.save(root / "bloated.png", exif=image.getexif())
    assert BEST not in Index.build(root, DESCRIPTORS).spare_copies()


@pytest.mark.parametrize("size", [(120, 80), (360, 240), (960, 640)])
def test_a_reduced_copy_is_spare_and_the_original_of_an_enlarged_one_is_not(tmp_path, size):
    grain = Image.fromarray(np.random.default_rng(0).integers(256, size=(160, 240, 3), dtype="u1"))
    (root := tmp_path / "photos").mkdir()
    (original := Image.blend(textured(0), grain, 0.25)).save(root / "original.png")
    original.resize(size, Image.Resampling.BICUBIC).save(root / "copy.png")
    index = Index.build(root, DESCRIPTORS)
    assert [group.kinds for group in index.duplicates()] == [["best", "certain"]]
    assert index.spare_copies() == (["copy.png"] if size < original.size else [])


def test_new_metadata_on_either_file_keeps_both(tmp_path):
    first = write_picture(tmp_path / "two/a.png", 0)
    shutil.copy(first, tmp_path / "two/b.png")
    index = Index.build(tmp_path / "two", DESCRIPTORS)
    assert index.spare_copies() == ["b.png"]
    retag(first)
    assert index.spare_copies() == Index.build(index.root).spare_copies() == []


def test_a_link_to_the_spare_copy_is_no_copy(index):
    for path in (BEST, TWIN):
        (index.root / path).unlink()
        (index.root / path).symlink_to(index.root / SMALL)
    assert index.spare_copies() == []


def test_different_pictures_cannot_be_reviewed_as_copies(index):
    with pytest.raises(CbirError, match="not in one group"):
        index.review_copies(BEST, "Private/1.jpg")


def test_a_copy_that_was_only_shown_takes_over_a_mark(index):
    session = index.session()
    session.mark(SMALL)
    session.next(50)
    session.save("Ski")
    (index.root / SMALL).unlink()
    resumed = Index.build(index.root).resume("Ski")
    resumed.save()
    assert (len(resumed.found), resumed.missing, resumed.paths()) == (1, [], [BEST])


def test_a_rejected_copy_is_not_exported(index):
    session = index.session()
    session.mark(SMALL, BEST)
    assert (session.paths("best"), session.paths("all")) == ([TWIN], [TWIN, SMALL])
