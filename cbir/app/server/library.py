"""The folder that is being served: its latest snapshot, and the indexing that renews it."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import TypeVar

import torch

from cbir.api import Index
from cbir.app.server.background import BackgroundIndexing
from cbir.app.server.replies import Indexing
from cbir.app.server.snapshot import Snapshot
from cbir.errors import CbirError
from cbir.progress import printable, say
from cbir.retrieval.semantic.preparing import prepare_regions
from cbir.retrieval.words import with_words
from cbir.store import DamagedIndex
from cbir.store.exclusions import amend_excluded
from cbir.store.locating import located
from cbir.store.repair import suspecting_damage
from cbir.store.search_setup import SearchSetup
from cbir.toolkit import Toolkit

SECONDS_BETWEEN_LOOKS = 1.0
# Until indexing ends, each snapshot trains maps of its own. So they get this share of the time,
# unless the photos have multiplied.
SHARE_FOR_SNAPSHOTS, GROWTH = 0.1, 3

Result = TypeVar("Result")


@contextmanager
def _one_thread() -> Iterator[None]:
    """While indexing fills the cores, several threads would mostly wait for one another."""
    cores = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(cores)


class Library:
    def __init__(
        self,
        root: Path,
        index_folder: str | None = None,
        descriptors: str | None = None,
        weights: str | None = None,
        toolkit: Toolkit | None = None,
    ) -> None:
        self.source, self.store = located(root, index_folder)
        self.toolkit = toolkit or Toolkit()
        self.damaged = False  # if so, the next indexing checks every byte
        self.descriptors, self.weights = descriptors, weights
        self.store.exists()  # another program's file, or a newer index, is refused now
        self.snapshot: Snapshot | None = None  # None until there is a photo to show
        self.opened = Event()  # set once the index has been read, or found to be missing
        self._run: BackgroundIndexing | None = None
        self._keeper: Thread | None = None
        self._error: str | None = None
        self._lock, self._closed = Lock(), False
        self._ranker, self._labeller = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        for worker in (self._ranker, self._labeller):
            worker.submit(torch.get_num_threads).result()  # a thread keeps what it first reads

    def in_turn(self, work: Callable[[], Result]) -> Result:
        """One ranking already uses every core, and methods do not guard their caches."""
        is_busy = self._run and not self._run.finished(within=0)
        return self._ranker.submit(_one_thread()(work) if is_busy else work).result()

    def label_meanwhile(self, snapshot: Snapshot) -> None:
        """Labels the photos with the categories as they now are, before a search waits for that."""
        self._labeller.submit(prepare_regions, snapshot.collection)

    def start(self, rescan: bool = False) -> None:
        """Opens the index, and updates it if it is behind the folder or `rescan` is set."""
        with self._lock:
            if not (self._keeper and self._keeper.is_alive()):
                self._run = self._error = None
                self._keeper = Thread(target=self._keep_up, args=(rescan,))
                self._keeper.start()

    def add_words(self, index: Index) -> None:
        if self.indexing().running:
            raise CbirError("words can be added when the indexing that is under way has ended")
        self.descriptors = ",".join(with_words(index.presets))
        self.start(rescan=True)

    def exclude(self, more: Sequence[str], fewer: Sequence[str] = ()) -> None:
        """Takes effect with the next indexing."""
        if (more or fewer) and self.indexing().running:
            raise CbirError("that can be changed when the indexing that is under way has ended")
        amend_excluded(self.store, more, fewer)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._run:
            self._run.stop()
        for worker in (self._ranker, self._labeller):
            worker.shutdown(wait=False, cancel_futures=True)

    def indexing(self) -> Indexing:
        running = bool(self._keeper and self._keeper.is_alive())
        news = self._run.news if self._run else {}
        return Indexing.model_validate(news | {"running": running, "error": self._error})

    def _keep_up(self, rescan: bool) -> None:
        try:
            if not rescan:
                self._open()
            index = self.snapshot and self.snapshot.index
            if rescan or self.weights or not index or index.is_behind(self.descriptors):
                self._index()
            # The index remembers these, and a rescan must not undo a later `cbir index`.
            self.descriptors = self.weights = None
        except (CbirError, OSError) as error:
            self.damaged |= isinstance(error, DamagedIndex)
            self._error = printable(str(error))
            say(f"error: {error}")
        except Exception as error:
            self._error = f"it failed with {type(error).__name__}; the server's log says more"
            raise

    def _open(self) -> None:
        try:
            self._take_snapshot()
        except DamagedIndex:
            self.damaged = True
        finally:
            self.opened.set()

    def _index(self) -> None:
        with self._lock:
            if self._closed:
                return
            options, self.damaged = (self.descriptors, self.weights, self.damaged), False
            run = self._run = BackgroundIndexing(
                self.source.root, self.store.folder, *options, self.toolkit
            )
        with _one_thread():
            self._follow(run)
        if not self._closed:
            self._take_snapshot()
            if "error" in run.news:
                raise CbirError(run.news["error"])

    def _follow(self, run: BackgroundIndexing) -> None:
        taken_at, due = 0, 0.0
        while not run.finished(within=SECONDS_BETWEEN_LOOKS):
            started, done = time.monotonic(), run.news.get("done", 0)
            if not self._closed and self._awaits_other_descriptors():
                with suppress(DamagedIndex):
                    self._take_snapshot()
            if self._closed or done == taken_at or (started < due and done < GROWTH * taken_at):
                continue
            with suppress(DamagedIndex):
                if self._take_snapshot(if_grown=True):
                    taken_at = done
            due = started + (time.monotonic() - started) / SHARE_FOR_SNAPSHOTS

    def _awaits_other_descriptors(self) -> bool:
        """Whether a descriptor has been asked for, or finished, since the snapshot."""
        with suppress(DamagedIndex):
            setup, index = SearchSetup.read(self.store), self.snapshot and self.snapshot.index
            return bool(setup and index and list(setup.awaited) != index.awaited)
        return False

    def _take_snapshot(self, if_grown: bool = False) -> bool:
        if (setup := SearchSetup.read(self.store)) is None:
            return False
        index = Index(*located(self.source.root, self.store.folder), setup, self.toolkit)
        if len(index) <= (len(self.snapshot.index) if self.snapshot and if_grown else 0):
            return False
        with suspecting_damage(self.store):
            self.snapshot = Snapshot(index)
        return True
