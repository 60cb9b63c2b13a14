"""Which copies could be deleted. People will delete by this, so any doubt keeps a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from cbir.errors import CbirError
from cbir.indexing.photo_files import PhotoFiles
from cbir.photos.decoding import UnreadablePhoto, decode
from cbir.photos.details import Details, sidecar_names
from cbir.photos.enlargement import has_finer_detail
from cbir.photos.extras import holds_more_than_a_picture, notes_in
from cbir.photos.formats import has_raw_suffix
from cbir.retrieval.filtering import Filter, Scope
from cbir.sources.bundles import lies_in_bundle
from cbir.store.reviews import Review, put_reviews, read_reviews

COMPANIONS = ".mov", ".mp4", ".aae"
NANOSECONDS_OF_ONE_COPYING = 60 * 10**9  # files that were written together are in no order


def protection(files: PhotoFiles, row: int) -> str | None:
    """Why a photo is never spare, if it is not."""
    path = files.collection.path(row)
    if files.source.kind != "files":
        return "it is not a file"
    if has_raw_suffix(path):
        return "it is a RAW file"
    if lies_in_bundle(files.source.file(path).as_posix()):
        return "it belongs to a photo manager's library"
    return None


def review(files: PhotoFiles, keep: Iterable[int], spare: Iterable[int]) -> None:
    """Records that the `spare` rows are not needed, given the first of those to `keep`."""
    keep, spare, photo = list(keep), list(spare), files.collection.photo
    if not keep or set(keep) & set(spare):
        raise CbirError("keep at least one copy, and name no photo as both kept and spare")
    for row in spare:
        if reason := protection(files, row):
            raise CbirError(f"{photo(row).path} cannot be spare, since {reason}")
    pairs = [(photo(row), photo(row if row in keep else keep[0])) for row in keep + spare]
    reviews = [Review(one.id, one.content, keeper.id, keeper.content) for one, keeper in pairs]
    put_reviews(files.collection.store.notebook, reviews)


def spare_rows(files: PhotoFiles, among: Iterable[int] | None = None) -> list[int]:
    """Each has a copy that is there, is as it was indexed, and is not in this list."""
    if files.source.kind != "files":
        return []
    keepers, scope = _keepers(files), Scope.of(files.collection, Filter(), fold=True)
    given_up = {row for row, keeper in keepers.items() if keeper != row}
    spare = {
        row for row in given_up if keepers[row] not in given_up and _is_intact(files, keepers[row])
    }
    rows = np.arange(len(scope.shown_as)) if among is None else np.fromiter(among, np.int64)
    for best in np.unique(scope.shown_as[rows[scope.shown_as[rows] != rows]]).tolist():
        copies = [row for row in scope.copies(best) if row not in given_up]
        spare.update(_outdone(files, copies, kept=keepers.keys()))
    listed = (row for row in spare if _is_intact(files, row) and not protection(files, row))
    return sorted(listed, key=files.collection.path)


def _keepers(files: PhotoFiles) -> dict[int, int]:
    """For each row whose review still holds, the row that is kept in its place, or itself."""
    collection, keepers = files.collection, {}
    for one in read_reviews(collection.store.notebook):
        row, keeper = collection.rows_of_ids([one.photo, one.keeper]).tolist()
        contents = collection.contents[[row, keeper]].tolist()
        if min(row, keeper) >= 0 and contents == [one.content, one.keeper_content]:
            keepers[row] = keeper
    return keepers


def _outdone(files: PhotoFiles, copies: list[int], kept: Iterable[int]) -> Iterator[int]:
    """Those of some certain copies that have nothing which the best lacks.

    A RAW does not make its JPEG spare, since many programs cannot open it.
    """
    developed = (row for row in copies if not has_raw_suffix(files.collection.path(row)))
    if there := [row for row in developed if _is_intact(files, row)]:
        best, *others = there
        yield from (row for row in others if row not in kept and _adds_nothing(files, row, best))


def _adds_nothing(files: PhotoFiles, row: int, best: int) -> bool:
    photo, keeper = map(files.collection.photo, (row, best))
    if any(map(files.source.stamp, _companion_names(photo.path))):
        return False
    if photo.file_hash == keeper.file_hash:
        return True
    if photo.content == keeper.content:  # one was edited in place, too finely for its thumbnail
        return False
    ours, theirs = map(files.collection.details.of, (row, best))
    is_as_large = ours.width * ours.height >= theirs.width * theirs.height
    is_older = photo.stamp.modified < keeper.stamp.modified - NANOSECONDS_OF_ONE_COPYING
    may_be_the_original = is_older or (is_as_large and bool(ours.camera))
    if may_be_the_original or not _tells_no_more(ours, theirs):
        return False
    may_be_enlarged = not is_as_large and ours.camera == theirs.camera
    with (
        suppress(OSError, UnreadablePhoto),
        files.source.open(photo.path) as file,
        files.source.open(keeper.path) as kept,
    ):
        has_more_notes = not notes_in(file, photo.path) <= notes_in(kept, keeper.path)
        if has_more_notes or holds_more_than_a_picture(file, photo.path):
            return False
        side = max(ours.width, ours.height)
        return not may_be_enlarged or has_finer_detail(
            decode(kept, keeper.path, 2 * side), decode(file, photo.path, side)
        )
    return False


def _companion_names(path: str) -> list[str]:
    """Sidecars, and the video and the edits of a Live Photo."""
    stem = os.path.splitext(path)[0]  # noqa: PTH122
    suffixes = (case(one) for one in COMPANIONS for case in (str.lower, str.upper))
    return [*sidecar_names(path), *(stem + suffix for suffix in suffixes)]


def _tells_no_more(ours: Details, theirs: Details) -> bool:
    return (
        (theirs.taken or "").startswith(ours.taken or "")
        and ours.camera in (None, theirs.camera)
        and (ours.latitude, ours.longitude) in ((None, None), (theirs.latitude, theirs.longitude))
    )


def _is_intact(files: PhotoFiles, row: int) -> bool:
    """New metadata counts as a change here."""
    photo = files.collection.photo(row)
    stamp = files.source.stamp(photo.path)
    return bool(
        stamp and stamp.unchanged(photo.stamp) and not files.source.is_in_the_cloud(photo.path)
    )
