"""`cbir.Index`: a folder of photos that can be searched."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from threading import Lock
from typing import Any
from weakref import proxy

import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import Dataset

from cbir.categories.taught import drop_unused_memberships
from cbir.categories.teaching import SAMPLE, RegionName, lesson_of, teach_index
from cbir.config import build, descriptor_classes, preset_names, search_config
from cbir.errors import CbirError, require_count
from cbir.indexing import details
from cbir.indexing.collection import Collection
from cbir.indexing.describe import Sampling, describe_photo
from cbir.indexing.directions import is_worth_storing
from cbir.indexing.given import source_and_store
from cbir.indexing.photo_files import Box, PhotoFiles, PhotoName, PhotoNames, each_name
from cbir.indexing.search_models import is_mapped, search_model
from cbir.indexing.stages import Pipeline
from cbir.indexing.update import Update, update, updating
from cbir.indexing.vectors import GivenVectors
from cbir.photos.decoding import LONG_SIDE, as_decoded, read_photo
from cbir.photos.details import Details
from cbir.planning import (
    describing,
    labelled_with,
    new_stages,
    pipeline_for,
    plan,
    reduced,
    sampling_while_downloading,
    tell_changes,
    with_weights,
    without_stages,
)
from cbir.progress import counted, say
from cbir.regions.classifier import RegionClassifier
from cbir.regions.features import MAP, PATCHES, PROPERTIES
from cbir.regions.layout import CELLS, MEMBERSHIPS
from cbir.regions.parts import PART_CODES, PART_MAP
from cbir.retrieval import Method, Session
from cbir.retrieval.context import SearchContext
from cbir.retrieval.copy_groups import CopyGroup, copy_groups
from cbir.retrieval.duplicates import update_certain_copies
from cbir.retrieval.early_words import EarlyWords
from cbir.retrieval.filtering import Filter
from cbir.retrieval.keeping import Kept
from cbir.retrieval.search import DEFAULT_METHOD
from cbir.retrieval.search_file import SearchFile
from cbir.retrieval.semantic import Sketch, load_sketch
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.language import category_called, new_category
from cbir.retrieval.semantic.preparing import prepare_regions
from cbir.retrieval.semantic.sketch_file import with_name
from cbir.retrieval.semantic.words import confusable_with
from cbir.retrieval.spares import review, spare_rows
from cbir.retrieval.words import EARLY_WORDS, prepare_words, require_words, with_words
from cbir.sources.folder import Folder
from cbir.sources.paths import PathName, user_path
from cbir.sources.source import Source
from cbir.store import Store, UnwritableIndex
from cbir.store.categories import categories_edition, drop_category, read_categories
from cbir.store.exclusions import LeftOut, amend_excluded, read_left_out
from cbir.store.given import Remains, given_source, record_origin
from cbir.store.locating import default_folder, given, given_folder, located, stores_above
from cbir.store.repair import repair_arrays, repair_databases, suspecting_damage
from cbir.store.search_setup import SearchSetup
from cbir.store.searches import Header, NoSuchSearch, list_searches
from cbir.toolkit import Toolkit, presets_and_modules

__all__ = ["Box", "Index"]

Device = str | torch.device
Descriptors = str | nn.Module | Sequence[str | nn.Module] | Mapping[str, nn.Module] | None


class Index:
    """The photos as they were when it was built or opened. Later updates do not change them.

    In each constructor, `index` is the folder that holds the index; by default it lies in the
    user's data directory. `device` is "auto", "cpu" or "cuda". `config_dir` holds descriptors and
    methods of your own.
    """

    def __init__(self, source: Source, store: Store, setup: SearchSetup, toolkit: Toolkit) -> None:
        self.source, self.store, self._setup, self.toolkit = source, store, setup, toolkit
        self.root, self.folder = source.root, store.folder
        self.update: Update | None = None  # what `build` found
        self._config = search_config(setup.presets, config_dir=toolkit.config_dir)
        classes = descriptor_classes(self._config) | dict(toolkit.modules)
        descriptors = {name: classes.get(name) for name in setup.descriptors}
        self._methods: dict[str, Method] = {}
        self._categories_edition: object = None
        self._reloading = Lock()
        with suspecting_damage(store):
            device = toolkit.device
            self.collection = Collection(store, setup.stages, descriptors, search_model, device)
        self.files = PhotoFiles(self.collection, source)
        for name, key in setup.awaited.items():
            if hasattr(classes.get(name), "encode_text"):
                describe = partial(Index._describe_row, proxy(self), name)
                early = EarlyWords(
                    self.collection.weakly(), key, classes[name], describe, setup.problem
                )
                self.collection.derived.replace(EARLY_WORDS, early)
        self.reload_categories()

    @classmethod
    def build(
        cls,
        root: PathName | Iterable[PathName] | Dataset,
        descriptors: Descriptors = None,
        index: PathName | None = None,
        weights: PathName | None = None,
        *,
        wait: bool = True,
        verify: bool = False,
        exclude: PathName | Iterable[PathName] = (),
        unexclude: PathName | Iterable[PathName] = (),
        slow_ones_last: bool = False,
        device: Device = "auto",
        config_dir: PathName | None = None,
    ) -> "Index":
        """Creates the index or brings it up to date. It remembers `descriptors` and `weights`.

        `root` is a folder, a list of files or a dataset of pictures. A descriptor may be a module.
        It also remembers the folders and patterns to `exclude`, until `unexclude` names them.
        If another process is writing, this waits, or with `wait=False` raises `IndexBusy`.
        With `verify`, every byte of the index is checked, and what is damaged is made again.
        With `slow_ones_last`, others can search all the photos before SigLIP has seen them.
        """
        presets, modules = presets_and_modules(descriptors)
        toolkit = Toolkit.of(device, config_dir, modules)
        source, store = source_and_store(root, index)
        if isinstance(source, Remains) and not (presets or weights or exclude or unexclude):
            if verify:
                repair_databases(store)
                with store.exclusive(wait):
                    repair_arrays(store, thorough=True)
            unchanged = cls.open(store.folder, device=device, config_dir=config_dir)
            unchanged.update = Update(len(unchanged))
            return unchanged
        if verify:
            repair_databases(store)
        before = SearchSetup.read(store)
        setup, pipeline = plan(before, presets, weights, toolkit)  # a wrong name creates no index
        more, fewer = ([*map(source.pattern, each_name(one))] for one in (exclude, unexclude))
        with updating(source, store, wait, more), suspecting_damage(store):
            record_origin(store, source)
            amend_excluded(store, more, fewer)
            if (earlier := SearchSetup.read(store)) != before:  # another writer came first
                setup, pipeline = plan(earlier, presets, weights, toolkit)
            if verify:
                repair_arrays(store, thorough=True)
            new = new_stages(pipeline, earlier)
            slow = [name for name in new if getattr(pipeline.stages[name].module, "slow", False)]
            usable, problems = with_weights(
                pipeline, [name for name in new if name not in slow], setup
            )
            first = None
            if (
                slow_ones_last
                and slow
                and (quick := without_stages(usable, slow, setup)).descriptors
            ):
                sampled = labelled_with(usable, quick.stages, setup)
                sampling = sampling_while_downloading(sampled, slow, setup)
                first = cls._updated(
                    source, store, reduced(setup, quick, problems), sampled, toolkit, sampling
                )
            usable, later = with_weights(usable, slow, setup)
            setup = reduced(setup, usable, problems + later)
            built = cls._updated(source, store, setup, usable, toolkit)
        if earlier and earlier.stages != built._setup.stages:
            tell_changes(earlier, built._setup, store.notebook)
        if built.lack:
            say(f"{built.lack}. The next `cbir index` or `cbir serve` tries again.")
        built.update, built._pipeline = (first or built).update, describing(pipeline, setup)
        return built

    @classmethod
    def from_vectors(
        cls,
        vectors: Any,
        index: PathName | None = None,
        names: Any = None,
        pictures: Any = None,
        *,
        device: Device = "auto",
        config_dir: PathName | None = None,
    ) -> "Index":
        """From an (N, D) array, tensor or `.npy` file, or from several of those in a dict.

        An item's path is its name, by default its position. `pictures` are files or images to show.
        """
        toolkit, items = Toolkit.of(device, config_dir), GivenVectors(vectors, names, pictures)
        store = Store(given_folder(items.fingerprint) if index is None else user_path(index))
        with store.exclusive():
            setup = items.write(store)
            del items  # with tens of millions, what follows needs the memory
            built = cls(given_source(store) or Remains(store, "vectors"), store, setup, toolkit)
            built.prepare()
        return built

    @classmethod
    def _updated(
        cls,
        source: Source,
        store: Store,
        setup: SearchSetup,
        pipeline: Pipeline,
        toolkit: Toolkit,
        sampling: Sampling | None = None,
    ) -> "Index":
        """Searches go on with a finished setup until the new one is whole."""
        if not (earlier := SearchSetup.read(store)) or not earlier.finished:
            setup.write(store)
        found = update(source, store, pipeline, sampling=sampling)
        built = cls(source, store, replace(setup, finished=True), toolkit)
        built.prepare()
        built._setup.write(store)
        built.update = found
        return built

    @property
    def awaited(self) -> list[str]:
        """The descriptors that were asked for and are not computed for every photo yet."""
        return list(self._setup.awaited)

    @property
    def has_early_words(self) -> bool:
        """Whether words are answered from estimates, because their descriptor is awaited."""
        return self.collection.derived.get(EARLY_WORDS) is not None

    @property
    def lack(self) -> str | None:
        """What searches go without because a download failed, and why."""
        problem = self._setup.problem
        return problem and f"Searches go without {', '.join(self.awaited)} for now: {problem}"

    @property
    def presets(self) -> list[str]:
        return list(self._setup.presets)

    def prepare(self) -> None:
        """Trains and stores what searches need, so that the first does not wait for it."""
        for name in self.descriptors if is_mapped(self.collection) else ():
            search_model(self.collection, "tssom", name, writer=True)
        update_certain_copies(self.files)
        if is_worth_storing(self.collection):
            self.method()
        prepare_regions(self.collection)
        prepare_words(self.collection)

    @staticmethod
    def exists(root: PathName, index: PathName | None = None) -> bool:
        return SearchSetup.read(located(root, index)[1]) is not None

    @classmethod
    def open(
        cls,
        root: PathName,
        index: PathName | None = None,
        *,
        device: Device = "auto",
        config_dir: PathName | None = None,
    ) -> "Index":
        """Opens the index as it stands, without looking for changes in the folder.

        One that was not made from a folder is opened by its own folder.
        """
        source, store = located(root, index)
        setup = SearchSetup.read(store)
        if setup is None:
            raise CbirError(
                f"{source.root} has no index yet; `cbir index` or `Index.build` makes one"
            )
        return cls(source, store, setup, Toolkit.of(device, config_dir))

    @classmethod
    def open_or_build(
        cls,
        root: PathName,
        index: PathName | None = None,
        descriptors: str | Sequence[str] | None = None,
        **tools: Any,
    ) -> "Index":
        """Builds only if the index is missing, unfinished, moved or of other descriptors."""
        Folder.named(root).require()
        setup = SearchSetup.read(located(root, index)[1])
        if setup is None or (descriptors and preset_names(descriptors) != setup.presets):
            return cls.build(root, descriptors, index, **tools)
        opened = cls.open(root, index, **tools)
        if opened._is_whole():
            return opened
        try:
            return cls.build(root, index=index, wait=not len(opened), **tools)
        except UnwritableIndex as error:
            if not len(opened):
                raise
            say(f"Searching the {counted(len(opened), 'photo')} indexed so far: {error}")
            return opened

    @classmethod
    def above(
        cls,
        folder: PathName,
        index: PathName | None = None,
        descriptors: str | None = None,
        **tools: Any,
    ) -> "tuple[Index, str] | None":
        """For a folder without an index, one above that has its photos, and its path there."""
        for root, store in (
            () if given(folder, index) else stores_above(Folder.named(folder), index)
        ):
            with suppress(CbirError):  # another folder's index may be damaged or newer
                opened, under = (
                    cls.open(root, store.folder, **tools),
                    user_path(folder).relative_to(root),
                )
                fits = descriptors is None or preset_names(descriptors) == opened.presets
                if (
                    fits
                    and opened._setup.finished
                    and Filter(under=under.as_posix()).passes(opened.collection).any()
                ):
                    return opened, under.as_posix()
        return None

    def __len__(self) -> int:
        return len(self.collection)

    def __repr__(self) -> str:
        return f"Index({str(self.root)!r}, photos={len(self)}, descriptors={self.descriptors})"

    @property
    def descriptors(self) -> list[str]:
        return self.collection.descriptors

    @property
    def paths(self) -> list[str]:
        """Relative to the folder, in the order of the rows of `vectors`."""
        return self.collection.paths()

    def vectors(self, descriptor: str | None = None) -> Tensor:
        """An index with one descriptor needs no name for it."""
        if descriptor is None and len(self.descriptors) == 1:
            (descriptor,) = self.descriptors
        if not isinstance(descriptor, str) or descriptor not in self.descriptors:
            raise CbirError(f"the index has {', '.join(self.descriptors)}, and no {descriptor!r}")
        return self.collection.vectors(descriptor).clone()

    def details(self, photo: PhotoName) -> Details:
        """When, where and with what an indexed photo was taken, and its size."""
        return self.collection.details.of(self.files.row_named(photo))

    @property
    def left_out(self) -> LeftOut:
        """What is excluded, and what the last update passed over or skipped."""
        return read_left_out(self.store)

    def duplicates(self, other: "Index | None" = None, *, bursts: bool = False) -> list[CopyGroup]:
        """The copies of each picture, or with `other` the pictures that both indexes have."""
        if not isinstance(other, Index | None):
            raise CbirError(f"photos are compared with another Index, not with {other!r:.60}")
        with suspecting_damage(self.store):
            return copy_groups(self.files, None if other is None else other.files, bursts)

    def review_copies(self, keep: PhotoNames, spare: PhotoNames = ()) -> None:
        """Records which copies of one picture are to be kept, and which are not needed."""
        kept, spares = self.files.rows(keep), self.files.rows(spare)
        named = {self.collection.path(row) for row in kept + spares}
        groups = partial(
            self.collection.derived.kept, "copies", lambda: self.duplicates(bursts=True)
        )
        if kept and spares and not any(named <= {*one.paths} for one in groups()):
            raise CbirError(f"{', '.join(sorted(named)[:5])} are not in one group of copies")
        review(self.files, kept, spares)

    def spare_copies(self) -> list[str]:
        """The copies that are certain or were reviewed as spare. It never names a RAW file."""
        return [self.collection.path(row) for row in spare_rows(self.files)]

    def _is_whole(self) -> bool:
        with self.store.reading() as catalogue:
            moved = (
                catalogue.setting("root") != self.source.location and self.source.kind == "files"
            )
        return self._setup.finished and not self.collection.undescribed and not moved

    def is_behind(self, descriptors: str | Sequence[str] | None = None) -> bool:
        """Whether `build` has work to do, as far as can be told without a stat of every file."""
        if self.source.kind != "files":
            return False
        others = bool(descriptors and preset_names(descriptors) != self._setup.presets)
        with self.store.reading() as catalogue:
            unfinished = bool(self.awaited) or not details.are_current(catalogue)
        return others or unfinished or not self._is_whole() or self.outdated()

    def outdated(self) -> bool:
        """Whether files were added, renamed or deleted since the last update; one stat a folder."""
        with self.store.reading() as catalogue:
            return self.source.changed_since(catalogue.setting("folders") or {})

    def session(
        self,
        like: PhotoNames = (),
        unlike: PhotoNames = (),
        method: str | None = None,
        where: str | None = None,
        sketch: Sketch | PathName | None = None,
        metric: str | None = None,
        text: str | None = None,
        *,
        within: PathName | Iterable[PathName] | None = None,
        without: PathName | Iterable[PathName] | None = None,
        taken: str | int | date | None = None,
        camera: str | None = None,
        near: str | Sequence[float] | None = None,
        fold: bool = False,
    ) -> Session:
        """A new search: from examples, a sentence, a sketch or its file, free words, or nothing.

        `metric` replaces the sketch's own. It shows only photos `within` some folders or patterns
        and `without` others, `taken` in a period, by a `camera`, or `near` (latitude, longitude,
        km). With `fold`, certain copies are one photo.
        """
        if sketch is not None and not isinstance(sketch, Sketch):
            sketch = load_sketch(sketch)
        if metric is not None:
            if sketch is None:
                raise CbirError(
                    "a metric needs a sketch; for examples, choose the method grid or region_match"
                )
            sketch = replace(sketch, metric=with_name(sketch.metric, metric))
        if text is not None:
            self.require_words()
        self.source.require()
        session = self._session()
        session.change(method=DEFAULT_METHOD if method is None else method, fold=bool(fold))
        session.filter(within=within, without=without, taken=taken, camera=camera, near=near)
        session.add_examples(like, unlike)
        session.seek(where, sketch or ..., text)
        return session

    @property
    def searches(self) -> list[str]:
        """The names of the saved searches, the page's too, from the one that changed last."""
        return list(dict.fromkeys(one.name for one in self.listed() if one.name))

    def listed(self, passing: int = 0) -> list[Header]:
        """Every search with a name, marks or paint, and the latest `passing` others."""
        with self.store.notebook.reading() as notebook:
            return list_searches(notebook, passing)

    def resume(self, name: PathName, *, visit: bool = True) -> Session:
        """The latest saved search of that name, or the one with that id in the page's address, or
        else a new one from the file that `session.export` wrote.

        With `visit`, `session.new` holds the photos that fit it and came since it was last opened.
        """
        if not isinstance(name, str | os.PathLike):
            raise CbirError(f"a search is named by a text or a file, not by {name!r:.60}")
        search_id = next((one.id for one in self.listed() if one.name == name != ""), name)
        try:
            session = self.reopen(str(search_id).encode(errors="replace").decode())
        except NoSuchSearch:
            if not (name and os.path.isfile(os.path.expanduser(name))):  # noqa: PTH111, PTH113
                known = ", ".join(map(repr, self.searches[:10])) or "none"
                raise CbirError(
                    f"no search or file is named {str(name)!r}; the saved searches are {known}"
                ) from None
            session = self.session()
            session.carry_over(SearchFile.read(user_path(name)))
        if visit:
            session.visit()
        for note in session.notes:
            say(f"Note: {note}")
        return session

    def reopen(self, search_id: str) -> Session:
        return self._session(Kept(self.collection, search_id))

    def _session(self, kept: Kept | None = None) -> Session:
        if not len(self):
            raise CbirError(f"the index of {self.root} holds no photo yet; run `cbir index`")
        self.reload_categories()
        return Session(
            SearchContext(self.files, self.method, self.describe, self.presets, self), kept
        )

    def method(self, name: str | None = None) -> Method:
        """Each is built once, and shared by the index's sessions."""
        name = DEFAULT_METHOD if name is None else name
        if not isinstance(name, str) or name not in self._methods:
            own = partial(search_config, method=name, config_dir=self.toolkit.config_dir)
            config = self._config if name == DEFAULT_METHOD else own()
            with suspecting_damage(self.store):
                self._methods[name] = build(config.method, self.collection)
        return self._methods[name]

    def require_words(self) -> None:
        if self.source.kind == "vectors":
            raise CbirError(
                "an index of vectors cannot search by words; give their vector as `like`"
            )
        folder = shlex.quote(str(self.root))
        if self.folder != default_folder(self.source):
            folder += f" --index {shlex.quote(str(self.folder))}"
        command = f"cbir index {folder} --descriptors {','.join(with_words(self.presets))}"
        require_words(self.collection, f"`{command}` adds them")

    def describe(self, photo: PathName | Image.Image) -> dict[str, Tensor]:
        """The index's descriptors for any image or its file, and its regions if it has those."""
        if isinstance(photo, Image.Image):
            image = as_decoded(photo)
        else:
            item = self.source.resolve(photo)
            image = read_photo(self.source.file(item) if isinstance(item, str) else item)
        read = (CELLS, MEMBERSHIPS, PROPERTIES, PATCHES, MAP, PART_MAP, PART_CODES)
        also = [name for name in read if name in self._setup.stages]
        return describe_photo(image, self._pipeline, [*self.descriptors, *also])

    def _describe_row(self, descriptor: str, row: int) -> Tensor:
        photo = self.files.picture(row, LONG_SIDE)
        return describe_photo(photo, self._pipeline, [descriptor])[descriptor]

    def teach(
        self,
        name: str,
        yes: Iterable[RegionName],
        no: Iterable[RegionName] = (),
        *,
        unmarked: Iterable[RegionName] = (),
        weights: PathName | None = None,
        sample: int = SAMPLE,
    ) -> str:
        """Stores a category in the index, or improves it with more marks. Returns its name.

        It is a network like those of `weights`, by default those that the index was given or
        else `dinov2`. It learns what the category is not from `sample` photos. Any earlier marks
        on the `unmarked` regions are taken back.
        """
        self.reload_categories()
        photos = LabelledPhotos.of(self.collection)
        name = new_category(name, photos.categories)
        if name in photos.built_in:
            raise CbirError(f"{name} is built in; choose another name")
        if other := confusable_with(name, photos.categories):
            say(f"Note: this is a new category beside {other}; to improve that, teach its own name")
        classifier = RegionClassifier.load(weights or self._setup.weights or "dinov2")
        with suspecting_damage(self.store):
            lesson = lesson_of(self.files, yes, no, unmarked)
            teach_index(classifier, name, self.collection, lesson, require_count("sample", sample))
        self.reload_categories()
        return name

    def searches_using(self, category: str) -> list[Header]:
        """The listed searches that have the category as a word or as paint."""
        name, listed = self._taught_name(category), self.listed(passing=-1)
        asking = (one for one in listed if one.summary.get("about"))
        return [one for one in asking if name in self.reopen(one.id).anchors().categories]

    def forget(self, category: str) -> None:
        """Removes a category that was taught. Searches that use it go on without it."""
        drop_category(self.store.notebook, self._taught_name(category))
        drop_unused_memberships(self.collection)
        self.reload_categories()

    def _taught_name(self, typed: str) -> str:
        return category_called(typed, [one.name for one in read_categories(self.store.notebook)])

    def reload_categories(self) -> None:
        """Takes in what has been taught or removed since, by anyone."""
        if MEMBERSHIPS not in self._setup.stages or not len(self):
            return
        with self._reloading:
            if (edition := categories_edition(self.store.notebook)) != self._categories_edition:
                LabelledPhotos.with_taught(self.collection)
                self._methods = {
                    n: m for n, m in list(self._methods.items()) if not m.needs_regions
                }
                self._categories_edition = edition

    @cached_property
    def _pipeline(self) -> Pipeline:
        pipeline = pipeline_for(self._setup.presets, self._setup.weights, self.toolkit)
        return describing(pipeline, self._setup)
