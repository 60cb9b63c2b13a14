"""All that can be asked of a search without changing it."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cbir.errors import CbirError, require_count, require_number
from cbir.exports.files import replace_file
from cbir.exports.lists import as_table
from cbir.exports.sidecars import write_sidecars
from cbir.indexing.hits import Hits
from cbir.indexing.photo_files import Box, Condition, Hit, PhotoName, PhotoNames
from cbir.photos.boxes import CROPPING_SIDE, cut_out
from cbir.retrieval.anchors import Anchors
from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.context import BYTES_A_PICTURE, SearchContext, best_rows
from cbir.retrieval.estimating import Estimate, Forecast
from cbir.retrieval.estimating.forecast import GOOD, SURE
from cbir.retrieval.filtering import Filter
from cbir.retrieval.findings import Copies, paths_of
from cbir.retrieval.given_vectors import unpacked
from cbir.retrieval.keeping import VECTOR, Kept
from cbir.retrieval.matches import match_boxes
from cbir.retrieval.method import Method
from cbir.retrieval.search import DEFAULT_METHOD, Example, Round, Search, Verdict
from cbir.retrieval.search_file import SUFFIX, SearchFile
from cbir.retrieval.words import has_parts
from cbir.sources.paths import PathName, user_path
from cbir.sources.source import require_files
from cbir.store.repair import suspecting_damage

CARRIED_BYTES = 16 << 20

Carried = dict[Example, tuple[dict[str, Tensor], Verdict]]


class SearchView:
    """A photo is named by a hit, an id or a path."""

    def __init__(self, context: SearchContext, kept: Kept | None = None) -> None:
        self.context, self.collection = context, context.collection
        self.kept = kept or Kept(self.collection)
        self.search = self.kept.search
        self.stale: set[int] = set()  # the ids of photos whose files were found to have changed

    @property
    def weights(self) -> dict[str, float]:
        """How much each descriptor counted in the last round."""
        return dict(self.search.rounds[-1].weights)

    @property
    def found(self) -> list[str]:
        """The paths of the relevant photos that are there."""
        return self.paths("marked")

    def paths(self, copies: Copies = "best") -> list[str]:
        """`found`, with each photo as it was "marked", as its "best" certain copy, or as "all"."""
        rows = self.collection.rows_of_ids(self.present(self.search.found())).tolist()
        rejected = set(self.collection.rows_of_ids(self.search.graded(Verdict.IRRELEVANT)).tolist())
        return paths_of(self.context.files, self.search.filter, rows, copies, rejected)

    def copies(self, photo: PhotoName) -> list[str]:
        """The paths of an indexed photo and its certain copies, the best first."""
        return paths_of(
            self.context.files, self.search.filter, self.context.files.rows([photo]), "all"
        )

    @property
    def missing(self) -> list[str]:
        """The last known paths of the relevant photos that are not."""
        found = self.search.found()
        there = set(self.present(found))
        return [self.kept.path(photo) for photo in found if photo not in there]

    @property
    def notes(self) -> list[str]:
        """What the search goes on without, such as a category that was deleted."""
        chosen = self.search.filter
        unmatched = chosen.unmatched(self.collection, chosen.within + chosen.without)
        notes = self.anchors().notes + [
            f"no photo matches {one} in its filter" for one in unmatched
        ]
        try:
            self._carried(self.search)
        except CbirError as error:
            notes.append(f"this search goes on without what it brought from a file: {error}")
        unfit = dict.fromkeys(self._unfit_vectors(self.search).values())
        return notes + [f"this search goes on without a vector, since {why}" for why in unfit]

    @property
    def rejected(self) -> list[str]:
        """The paths of the photos that are marked irrelevant, the latest last."""
        return [*map(self.kept.path, self._graded(Verdict.IRRELEVANT))]

    @property
    def accepted(self) -> list[str]:
        """Those of `found` that were taken many at once."""
        return [*map(self.kept.path, self._graded(Verdict.ACCEPTED))]

    @property
    def rounds(self) -> list[list[str]]:
        """The paths that each round showed. `mark` corrects any of them."""
        return [[*map(self.kept.path, self.present(one.shown))] for one in self.search.rounds]

    def present(self, photos: Iterable[Example]) -> list[int]:
        """Those of the ids whose files hold their pictures now."""
        ids = [photo for photo in photos if isinstance(photo, int)]
        rows = self.collection.rows_of_ids(ids).tolist()
        return [photo for photo, row in zip(ids, rows, strict=True) if self._is_there(photo, row)]

    def by_date(self, count: int | None = None, offset: int = 0) -> list[Hit]:
        """The photos that pass the filter, from the earliest to the undated. Changes nothing."""
        order, hidden = self.collection.details.by_date, self.search.scope(self.collection).hidden
        rows = order[~hidden.numpy(force=True)[order]][require_count("offset", offset, 0) :]
        hits = (self._shown_hit(self.search, row, 0) for row in rows.tolist())
        most = None if count is None else require_count("the number of photos", count)
        return Hits(islice(filter(None, hits), most))

    def peek(self, count: int) -> list[Hit]:
        """The ranking as it was before the open round's marks. Changes nothing."""
        return self._best(self.search.with_open_round(shown=(), marks={}), count)[0]

    def locate(self, photos: PhotoNames) -> list[Box | None]:
        """Where in each indexed photo its match lies, if the index has parts and can tell."""
        rows = self.context.files.rows(photos)
        if not (rows and has_parts(self.collection)):
            return [None] * len(rows)
        chosen, method = (
            torch.tensor(rows, device=self.collection.device),
            self.context.method(DEFAULT_METHOD),
        )
        queries = self.queries(replace(self.search, where="", text="", targets=()), method)
        boxes = match_boxes(chosen, self.anchors(), queries, method)
        paths = map(self.collection.path, chosen.tolist())
        return [Box(path, *box) if box else None for path, box in zip(paths, boxes, strict=True)]

    def forecast(self, search: Search | None = None) -> Forecast:
        """An open round that has no mark yet counts as not shown."""
        search = search or self.search
        if search.rounds[-1].marks.keys().isdisjoint(search.rounds[-1].shown):
            search = search.with_open_round(shown=(), chances=())
        if search.text and "text" in Anchors(search, self.collection, self._describe).errors:
            search = replace(search, text="")
        gone = self.collection.ids[sorted(self.context.files.gone)].tolist()
        unseen = replace(search, rounds=(Round(tuple(gone)), *search.rounds))
        queries = self._queries(unseen if gone else search, has_parts(self.collection))
        return Forecast(search, queries, self.context.adaptive)

    def estimate(self) -> Estimate:
        """How many photos are still to find, and whether 90% have been found."""
        with suspecting_damage(self.collection.store):
            return self.forecast().estimate()

    def probabilities(self) -> np.ndarray:
        """That each photo is wanted, in the order of `index.paths`. Changes nothing."""
        with suspecting_damage(self.collection.store):
            return self.forecast().all_probabilities()

    def sure(self, least: float = SURE, most: int | None = None) -> list[Hit]:
        """The ungraded photos of at least this probability, which is their score, least sure first.

        Of more than `most`, the surest are given.
        """
        least = require_number("the probability", least, 0, 1)
        most = None if most is None else require_count("the number of photos", most)
        rows, forecast = (
            self._ungraded(~self.search.scope(self.collection).hidden.numpy(force=True)),
            self.forecast(),
        )
        rows = np.union1d(rows, forecast.evidence.record.unjudged)
        return self._likeliest(rows, forecast.probabilities(rows), least, most)[::-1]

    def doubts(self) -> list[Hit]:
        """The marks that look wrong, worst first. To mark a photo again settles it."""
        doubts, files = self.forecast().doubts(), self.context.files
        return Hits(files.hit(files.row_of(one), doubts[one]) for one in self.present(doubts))

    def arrivals(self) -> list[Hit]:
        """The ungraded photos that fit the search and are new since its last visit, best first."""
        if self.collection.newest_id <= self.kept.newest_seen:
            return []
        ids, scope = self.collection.ids, self.search.scope(self.collection)
        is_new = (ids > self.kept.newest_seen) & ~scope.hidden.numpy(force=True)
        is_new[scope.shown_as[ids <= self.kept.newest_seen]] = False  # a new copy of an old photo
        if not len(rows := self._ungraded(is_new)):
            return []
        return self._likeliest(rows, self.forecast().probabilities(rows), GOOD)

    def export(self, file: PathName) -> None:
        """Writes the words and the marks' vectors to a file that another index can resume."""
        path = user_path(file)
        if self.context.files.source.surrounds(path):
            raise CbirError(f"{file} is inside the photo folder, where nothing is written")
        if path.exists() and path.suffix != SUFFIX:
            raise CbirError(f"{file} exists, and only a {SUFFIX} file is replaced")
        replace_file(path, self.as_file().to_bytes())

    def labels(self, copies: Copies = "marked", irrelevant: bool = False) -> bytes:
        """A label file of the photos found, or with `irrelevant` of all that were graded."""
        name, found = self.search.name or "found", self.paths(copies)
        if not irrelevant:
            return BOM_UTF8 + as_table("path,class", ((path, name) for path in found))
        files, chosen = self.context.files, self.search.filter
        accepted, rejected = (
            paths_of(files, chosen, files.rows(one), copies)
            for one in (self._graded(Verdict.ACCEPTED), self._graded(Verdict.IRRELEVANT))
        )
        how = dict.fromkeys(found, "marked") | dict.fromkeys(accepted, "accepted")
        rows = [(path, name, "relevant", how[path]) for path in found]
        rows += [(path, name, "irrelevant", "marked") for path in rejected if path not in how]
        return BOM_UTF8 + as_table("path,class,grade,how", rows)

    def as_file(self) -> SearchFile:
        search = replace(self.search, targets=(), filter=Filter(), fold=False)
        queries = self._queries(search, reads_boxes=has_parts(self.collection))
        return SearchFile.of(search, queries, self.context.presets)

    def write_sidecars(
        self, folder: PathName, keyword: str | None = None, copies: Copies = "all"
    ) -> list[Path]:
        """Gives the photos found a keyword, by default the search's name, in XMP under `folder`."""
        require_files(self.context.files.source)
        if keyword is None and not self.search.name:
            raise CbirError("the search has no name, so give the keyword")
        keyword = self.search.name if keyword is None else keyword
        return write_sidecars(
            self.context.files.source, self.paths(copies), keyword, user_path(folder)
        )

    def queries(self, search: Search | None = None, method: Method | None = None) -> QueryBatch:
        """A box that `method` cannot read is cut out, and stands in for its photo."""
        search = search or self.search
        if method is not None and method.needs_regions:  # which a file's marks do not bring
            search = replace(search, carried="")
        return self._queries(search, method is not None and method.reads_boxes)

    def anchors(self) -> Anchors:
        return Anchors(self.search, self.collection, self._describe)

    def _queries(self, search: Search, reads_boxes: bool) -> QueryBatch:
        boxes = search.boxes_now(self.collection)
        if cut := {p: box for p, box in boxes.items() if isinstance(p, str) or not reads_boxes}:
            examples = {p: grade for p, grade in search.examples.items() if p not in cut}
            examples |= {json.dumps([photo, box]): Verdict.RELEVANT for photo, box in cut.items()}
            seen = Round(marks={photo: Verdict.SKIPPED for photo in cut if isinstance(photo, int)})
            search = replace(search, examples=examples, rounds=(*search.rounds, seen))
        if unfit := self._unfit_vectors(search):
            search = replace(
                search, examples={p: g for p, g in search.examples.items() if p not in unfit}
            )
        carried: Carried = {}
        with suppress(CbirError):  # `notes` tells why
            carried = self._carried(search)
        search = replace(
            search, examples={n: one[1] for n, one in carried.items()} | {**search.examples}
        )
        return QueryBatch.of(
            [search],
            self.collection,
            lambda n: carried[n][0] if n in carried else self._describe(n),
        )

    def _unfit_vectors(self, search: Search) -> dict[Example, str]:
        """The examples that were given for other descriptors, with the reason."""
        unfit: dict[Example, str] = {}
        for name in search.examples:
            try:
                if isinstance(name, str) and name.startswith(VECTOR):
                    self._describe(name)
            except CbirError as error:
                unfit[name] = str(error)
        return unfit

    def _carried(self, search: Search) -> Carried:
        """The words' scores for these marks hold only while the words are the same."""

        def read() -> Carried:
            brought = SearchFile.from_bytes(self.kept.file(search.carried))
            brought.require_fit(self.collection)
            same_words = (brought.about.text, brought.about.where) == (search.text, search.where)
            marks = brought.marks(same_words and not search.targets)
            return {f"{search.carried}/{at}": mark for at, mark in enumerate(marks)}

        key = "carried", search.carried, search.text, search.where, bool(search.targets)
        return self.collection.derived.kept(key, read, CARRIED_BYTES) if search.carried else {}

    def _graded(self, grade: Verdict) -> list[int]:
        return self.present(self.search.graded(grade))

    def _ungraded(self, chosen: np.ndarray) -> np.ndarray:
        """The rows of a mask that have no grade, nor a folded copy with one."""
        graded = self.collection.rows_of_ids(self.search.indexed_examples() | self.search.grades())
        chosen[self.search.scope(self.collection).shown_as[graded[graded >= 0]]] = False
        return chosen.nonzero()[0]

    def _likeliest(
        self, rows: np.ndarray, values: np.ndarray, least: float, most: int | None = None
    ) -> list[Hit]:
        order = (-values).argsort(kind="stable")[: (values >= least).sum()]
        hits = (self._shown_hit(self.search, int(rows[at]), float(values[at])) for at in order)
        return Hits(islice(filter(None, hits), most))

    def _best(self, search: Search, count: int) -> tuple[list[Hit], dict[str, float]]:
        """Each hit is checked against its file, and one that fails gives way to the next."""
        count = min(require_count("the number of photos", count), len(self.collection))
        hits = Hits()
        passed: list[int] = []
        while True:
            asked = count + len(passed) - 2 * len(hits)  # more, the more have failed
            extended = replace(search, rounds=(*search.rounds, Round(tuple(passed))))
            with suspecting_damage(self.collection.store):
                method = self.context.method(search.method)
                ranked, weights = best_rows(method, self.queries(extended, method), asked)
            for row, score in ranked.items():
                passed.append(int(self.collection.ids[row]))
                if hit := self._shown_hit(search, row, score):
                    hits.append(hit)
                if len(hits) == count:
                    break
            if len(hits) == count or not ranked:
                return hits, weights

    def _shown_hit(self, search: Search, row: int, score: float) -> Hit | None:
        """The photo, or a folded copy if its file has gone; None if it must not be shown."""
        scope = search.scope(self.collection) if search.filter or search.fold else None
        for copy in scope.copies(row) if scope else [row]:
            photo = int(self.collection.ids[copy])
            if (not scope or scope.passing[copy]) and self._is_there(photo, copy):
                return self.context.files.hit(copy, score)
        return None

    def _describe(self, name: str) -> Mapping[str, Tensor]:
        if name.startswith(VECTOR):
            read = partial(unpacked, self.kept.file(name), self.collection)
            return self.collection.derived.kept(name, read, BYTES_A_PICTURE)
        return self.context.outputs_of(name, self._picture)

    def _picture(self, name: str) -> Image.Image:
        if not name.startswith("["):
            return self.kept.picture(name)
        photo, box = json.loads(name)
        if isinstance(photo, str):
            return cut_out(self.kept.picture(photo), box)
        files = self.context.files
        return cut_out(files.picture(files.row_of(photo), CROPPING_SIDE), box)

    def _is_there(self, photo: int, row: int) -> bool:
        if row < 0:
            return False
        condition = self.context.files.condition(row)
        if condition.problem or condition == Condition.EDITED:
            self.stale.add(photo)
        return condition.problem is None
