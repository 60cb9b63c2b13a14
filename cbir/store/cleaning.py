"""Gives back the space of what an index no longer needs. Searches and lessons always stay."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cbir.progress import counted
from cbir.sources.folder import Folder
from cbir.store.categories import MEMBERSHIPS_STAGE
from cbir.store.compaction import drop_unused_entries
from cbir.store.copies import COPY_STAGES
from cbir.store.given import Remains, given_source
from cbir.store.models import ModelRecord, drop_models, read_models, unlisted_segments
from cbir.store.photos import PLACES, count_photos, put_photos, read_photos
from cbir.store.search_setup import SearchSetup
from cbir.store.shards import drop_stage, read_stages
from cbir.store.store import Store, Transaction


@dataclass(frozen=True)
class Clutter:
    root: str
    folder_gone: bool
    away: int
    forgotten: int  # deleted photos that no search or lesson names
    stages: dict[str, str]  # names by key
    models: list[ModelRecord]

    @classmethod
    def of(cls, store: Store) -> "Clutter":
        setup = SearchSetup.read(store)
        with store.reading() as index:
            root, stages, models = index.setting("root"), read_stages(index), read_models(index)
            away, used_last = count_photos(index, "away"), index.setting("stages") or []
            gone = {photo.id for photo in read_photos(index, "gone")}
        forgotten = len(gone.difference(photo.id for photo in store.notebook.photos()))
        # What a program gave has no folder, and cannot be made again from one.
        if root and not isinstance(given_source(store), Remains) and Folder(Path(root)).has_gone():
            return cls(root, bool(stages), away, forgotten, stages, models)
        latest = {(m.kind, m.stage): m for m in reversed(models) if m.purpose == "experiment"}
        in_use = {*used_last, *(setup.stages.values() if setup else ())}
        if setup and setup.awaited:  # what is half done stays, and so does what it will replace
            in_use |= stages.keys()
        in_use |= {model.stage for model in latest.values()}
        self_kept = (MEMBERSHIPS_STAGE, *COPY_STAGES)  # their writers drop what is outdated
        unused = {k: n for k, n in stages.items() if k not in in_use and n not in self_kept}
        old = [
            model
            for model in models
            if model.stage in unused
            or (model.purpose == "experiment" and model not in latest.values())
        ]
        old += [one for one in unlisted_segments(models) if one not in old]
        return cls(root or str(store.folder), False, away, forgotten, unused, old)

    def lines(self) -> Iterator[str]:
        if self.folder_gone:
            yield "the whole index, since its folder is missing or empty"
            return
        if self.away:
            yield f"{counted(self.away, 'photo')} whose folder is empty, as an unplugged drive's is"
        if self.forgotten:
            yield f"the names and vectors of {counted(self.forgotten, 'deleted photo')}"
        if self.stages:
            yield f"outputs that no search uses: {', '.join(sorted(set(self.stages.values())))}"
        if self.models:
            yield counted(len(self.models), "old model")


def clean(store: Store, agreed: Clutter) -> None:
    """Removes nothing but what was agreed to, whatever has happened since."""
    with store.exclusive():
        clutter, noted = Clutter.of(store), {photo.id for photo in store.notebook.photos()}
        if (clutter.folder_gone, clutter.away > agreed.away) != (agreed.folder_gone, False):
            return
        with store.writing() as index:
            _forget_photos(index, clutter.folder_gone, noted)
            drop_models(index, (model for model in clutter.models if model in agreed.models))
            for key in clutter.stages.keys() & agreed.stages.keys():
                drop_stage(index, key)
        if clutter.folder_gone and (setup := SearchSetup.read(store)):
            replace(setup, finished=False).write(store)
        drop_unused_entries(store, thorough=True)
        store.catalogue.vacuum()
    if clutter.folder_gone and not store.notebook.file.exists():
        _remove(store)


def _forget_photos(index: Transaction, all_of_them: bool, noted: set[int]) -> None:
    """Those that the notebook names keep their ids, and get them back if they return."""
    for place in PLACES if all_of_them else PLACES[1:]:
        photos = read_photos(index, place)
        put_photos(index, (photo for photo in photos if photo.id in noted), "gone")
        index.delete(place, "id", (photo.id for photo in photos if photo.id not in noted))
    if all_of_them:
        index.db.execute("DELETE FROM skipped")


def _remove(store: Store) -> None:
    store.catalogue.file.unlink()
    store.lock_file.unlink(missing_ok=True)
    with suppress(OSError):  # the user keeps files of their own there
        store.arrays.folder.rmdir()
        store.folder.rmdir()
