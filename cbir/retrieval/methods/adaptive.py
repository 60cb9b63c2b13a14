"""Feedback by a Gaussian process that learns which descriptors matter to each query."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from cbir.descriptors import Prior
from cbir.errors import require_count, require_number
from cbir.indexing.collection import Collection
from cbir.indexing.directions import Directions, Shape
from cbir.indexing.search_models import is_mapped
from cbir.regions.parts import PART_CODES
from cbir.retrieval.batch import ANCHOR, QueryBatch, Ranking
from cbir.retrieval.method import Method
from cbir.retrieval.methods.floors import RandomOrder
from cbir.retrieval.methods.gaussian_process import (
    coefficients,
    fit_settings,
    kernel_of,
    left_out_errors,
)
from cbir.retrieval.methods.instances import Instances
from cbir.retrieval.methods.picsom import PicSOM
from cbir.retrieval.methods.prediction import Prediction
from cbir.retrieval.methods.prior import priors_of
from cbir.retrieval.methods.shortlist import shortlisted
from cbir.retrieval.selection import NO_ROW
from cbir.retrieval.words import has_parts, text_descriptor

MAX_MARKS, FITS_KEPT = 1024, 4
MARKS_THAT_FIT_THE_SETTINGS = 160
SIGNAL, NOISE = 0.25, 0.008
SIGNAL_DEVIATION, NOISE_DEVIATION = 0.5, 1.5
BEST_ANCHORED = 0.7  # how likely it is that the anchors' best photo is relevant
LEAST_SHORTLIST, PHOTOS_PER_SHORTLISTED = 1024, 250
# For an index with parts. The rest of a cluttered photo says little about the thing that is sought.
PARTS_PRIOR = Prior(weight=1, whitening=0, axes=255)
LINEAR = 0.07  # the variance of a linear kernel on SigLIP's vector, and of one on the parts
DOUBT_OF_IRRELEVANT, DOUBT_OF_BOXED = 0.08, 1.5  # more variance for such marks on whole photos
BEST_PART, PHOTOS_SEEN_IN_PARTS = 1.0, 256
HALF_SURE, MARKS_A_BOX_IS_WORTH = 3, 8  # with so many relevant marks, the best part counts half
FLOATS_PER_CHUNK = {"cpu": 1 << 21, "cuda": 1 << 27}


@dataclass
class Fit:
    """The process of Q queries with M marks each, and its scores for C shortlisted photos."""

    columns: Tensor  # (Q, M) of the batch
    graded: Tensor  # (Q, M)
    marked: Tensor  # (Q, M, width): the marks' directions
    rates: Tensor  # (Q, F)
    alphas: Tensor  # (Q, M)
    linear: Tensor  # (Q, width)
    expected: Tensor | None  # (Q, N): the prior mean
    listed: Tensor  # (Q, C) rows
    left_out: Callable[[], Tensor]  # (M,): for a single query, each mark's score from the others
    predicted: Tensor = field(init=False)  # (Q, C)
    best_parts: Tensor = field(init=False)  # (Q, C); NaN for a photo that was not seen in parts


class Adaptive(Method):
    """Regresses 1 for relevant and 0 for irrelevant on the photos' whitened descriptors.

    The kernel is exp(-`sharpness` x the weighted mean of the descriptors' gaps), each gap in
    standard deviations. The weights start at the prior, which `prior` amends, and `steps` steps fit
    them and the share of mistakes to each query. A weight's logarithm has the prior standard
    deviation `weight_deviation`. Linear approximations pick a `shortlist` of photos, by default
    1,024 or, of a large table on a GPU, 1 in 250, and the process scores those. Until a photo is
    relevant, the search is PicSOM's breadth-first one. If the index has parts, a linear kernel is
    added, and the best photos also gain by their best part.
    """

    def __init__(
        self,
        collection: Collection,
        sharpness: float = 0.45,
        steps: int = 2,
        weight_deviation: float = 0.5,
        shortlist: int | None = None,
        prior: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(collection)
        self.steps = require_count("steps", steps, least=0)
        self.shortlist = require_count(
            "shortlist", LEAST_SHORTLIST if shortlist is None else shortlist
        )
        priors = priors_of(collection, prior)
        self._parts_of: int | None = None  # the descriptor that the parts' weight is told under
        if has_parts(collection):
            self._parts_of = collection.descriptors.index(text_descriptor(collection))
            priors[PART_CODES] = PARTS_PRIOR
        self.directions = Directions(
            collection, {name: Shape(one.axes, one.whitening) for name, one in priors.items()}
        )
        if shortlist is None and not self.directions.inverted_file:
            self.shortlist = max(self.shortlist, len(collection) // PHOTOS_PER_SHORTLISTED)
        space, spreads = self.directions.part_space, self.directions.spreads
        self.instances = Instances(collection, space) if space else None
        self.reads_boxes = self.instances is not None
        weights = spreads.new_tensor([one.weight for one in priors.values()])
        rates = require_number("sharpness", sharpness, 1e-3, 10) * weights / weights.sum() / spreads
        self.prior = torch.cat([rates, rates.new_tensor([SIGNAL, NOISE])]).log()
        deviations = [require_number("weight_deviation", weight_deviation, 1e-3, 10)] * len(rates)
        self.deviations = rates.new_tensor([*deviations, SIGNAL_DEVIATION, NOISE_DEVIATION])
        self.linear = torch.zeros_like(self.directions.steps)
        for at in () if self._parts_of is None else (self._parts_of, -1):
            self.linear[self.directions.columns[at]] = LINEAR
        self._thing_columns = self.linear.nonzero()[:, 0]
        self._fits: dict[Hashable, tuple[QueryBatch, Fit]] = {}

    @cached_property
    def _browser(self) -> Method:
        return (PicSOM if is_mapped(self.collection) else RandomOrder)(self.collection)

    def rank(self, queries: QueryBatch, count: int) -> Ranking:
        if queries.browsing.all():
            return self._browser.rank(queries, count)
        fit = self.fitted(queries, count)
        scores = fit.predicted if self.instances is None else _with_best_parts(queries, fit)
        weights = fit.rates * self.directions.spreads
        if self._parts_of is not None:
            weights[:, self._parts_of] += weights[:, -1]
            weights = weights[:, :-1]
        ranking = replace(queries, anchors=None).best(scores, count, fit.listed, weights)
        if (unmarked := queries.anchored & ~fit.graded.any(dim=1)).any():
            by_anchors = queries.best(torch.zeros_like(scores), count, fit.listed, weights)
            ranking = ranking.except_for(unmarked, by_anchors)
        if queries.browsing.any():
            return ranking.except_for(queries.browsing, self._browser.rank(queries, count))
        return ranking

    def fitted(self, queries: QueryBatch, count: int = 1) -> "Fit":
        """The latest fits of single queries are kept, since a round and its estimate share one."""
        sizes = max(self.shortlist, 4 * count), max(PHOTOS_SEEN_IN_PARTS, count)
        if len(queries) > 1:
            return self._fitted(queries, *sizes)
        key = queries.key, sizes
        kept = self._fits.pop(key, None) or (queries, self._fitted(queries, *sizes))
        self._fits = dict([*self._fits.items(), (key, kept)][-FITS_KEPT:])
        return kept[1]

    def predicted(self, fit: "Fit", rows: Tensor) -> Tensor:
        """(Q, R) for (Q, R) rows."""
        terms = fit.marked, fit.rates, fit.alphas, fit.linear, rows
        parts = self._chunks(len(rows), rows.shape[1] * fit.marked.shape[2])
        if fit.graded.any():
            scores = torch.cat([self._predict(*(one[part] for one in terms)) for part in parts])
        else:
            scores = torch.zeros(rows.shape, device=rows.device)
        return (
            scores if fit.expected is None else scores + fit.expected.gather(1, rows.clamp(min=0))
        )

    def _fitted(self, queries: QueryBatch, shortlist: int, seen_in_parts: int) -> "Fit":
        columns, graded = training_set(queries, MAX_MARKS)
        rows = queries.rows.gather(1, columns) * graded
        grades = targets = queries.relevant.gather(1, columns).float()
        if (expected := _expected_relevance(queries)) is not None:
            targets = grades - expected.gather(1, rows)
            expected = expected[:, : len(self.collection)]
        marked = self._encoded(queries, rows, columns)

        doubts = DOUBT_OF_IRRELEVANT * queries.irrelevant + DOUBT_OF_BOXED * queries.boxed
        doubts = doubts.gather(1, columns) * self.reads_boxes
        fits = []
        for part in self._chunks(len(queries), rows.shape[1] * max(marked.shape[1:])):
            *solved, errors = self._fit(marked[part], targets[part], graded[part], doubts[part])
            fits.append(solved)
        rates, alphas, linear, slopes = (torch.cat(column) for column in zip(*fits, strict=True))
        prediction = partial(self._prediction, marked, rates, alphas, linear)
        listed = shortlisted(self.directions, queries, slopes, prediction, expected, shortlist)
        fit = Fit(
            columns,
            graded,
            marked,
            rates,
            alphas,
            linear,
            expected,
            listed,
            lambda: (grades - errors())[0],
        )
        fit.predicted = self.predicted(fit, listed).masked_fill(listed == NO_ROW, -torch.inf)
        fit.best_parts = torch.full_like(fit.predicted, torch.nan)
        if self.instances:
            best = fit.predicted.topk(min(seen_in_parts, listed.shape[1])).indices
            for line in queries.relevant.any(dim=1).nonzero()[:, 0].tolist():
                scores = self.part_scores(queries, line, listed[line, best[line]].clamp(min=0))
                fit.best_parts[line, best[line]] = scores.amax(dim=1)
        return fit

    def part_scores(self, queries: QueryBatch, line: int, rows: Tensor) -> Tensor:
        """(R, PARTS), for a query that has a relevant photo, on an index with parts."""
        assert self.instances is not None
        columns, graded = training_set(queries, MAX_MARKS, slice(line, line + 1))
        weights = self.instances.fit(queries, line, columns[graded])
        return torch.cat([self.instances.parts(some) @ weights for some in rows.split(1024)])

    def _chunks(self, queries: int, floats_each: int) -> list[slice]:
        step = max(1, FLOATS_PER_CHUNK[self.collection.device.type] // floats_each)
        return [slice(first, first + step) for first in range(0, queries, step)]

    def _encoded(self, queries: QueryBatch, rows: Tensor, columns: Tensor) -> Tensor:
        """int8 (Q, M, width), for rows of the collection or from outside."""
        size = len(self.collection)
        encoded = self.directions.take(rows.clamp(0, size - 1))
        if queries.outside:
            outside = rows >= size
            vectors = {name: queries.vectors(name, rows[outside]) for name in self.directions.names}
            encoded[outside] = self.directions.encode(vectors)
        if self.instances and (boxed := queries.boxed.gather(1, columns)).any():
            vectors = {name: queries.vectors(name, rows[boxed]) for name in self.directions.names}
            within = queries.parts_within(boxed.nonzero()[:, 0], columns[boxed])
            encoded[boxed] = self.directions.encode(vectors, within > 0)
        return encoded

    def _fit(
        self, encoded: Tensor, targets: Tensor, graded: Tensor, doubts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor, Callable[[], Tensor]]:
        """The (Q, F) rates, the marks' (Q, M) coefficients, the prediction's (Q, width) linear
        term, a linear model of all of it, and what gives the marks' errors when left out."""
        marked = encoded * self.directions.steps
        first = slice(MARKS_THAT_FIT_THE_SETTINGS)
        parts = (marked[:, first, columns] for columns in self.directions.columns)
        gaps = torch.stack([part @ part.mT for part in parts], dim=1).neg_().add_(1)
        things = marked[..., self._thing_columns] * self.linear[self._thing_columns].sqrt()
        fixed = things @ things.mT + doubts.diag_embed()
        settings = fit_settings(
            gaps,
            targets[:, first],
            graded[:, first],
            self.prior,
            self.deviations,
            self.steps,
            fixed[:, first, first],
        )
        scaled = marked * settings.rates[:, None, self.directions.owners]
        total = settings.rates.sum(dim=1)[:, None, None]
        kernel = kernel_of((scaled @ marked.mT).sub_(total))
        signal = settings.signal[:, None]
        kernel += fixed / signal[..., None]
        noise = settings.noise / settings.signal
        alphas = coefficients(kernel, targets, graded, noise)
        linear = (alphas[:, None] @ marked)[:, 0] * self.linear / signal
        # The prediction's slope where each cosine is a half, as it is about for likely photos.
        slopes = (alphas[:, None] @ scaled * (-total / 2).exp())[:, 0]
        return (
            settings.rates,
            alphas,
            linear,
            slopes + linear,
            partial(left_out_errors, kernel, alphas, noise),
        )

    def _prediction(
        self, encoded: Tensor, rates: Tensor, alphas: Tensor, linear: Tensor
    ) -> Prediction:
        scaled = encoded * (rates[:, None, self.directions.owners] * self.directions.steps)
        return Prediction(scaled, alphas, rates.sum(dim=1), linear)

    def _predict(
        self, encoded: Tensor, rates: Tensor, alphas: Tensor, linear: Tensor, rows: Tensor
    ) -> Tensor:
        directions, model = self.directions, self._prediction(encoded, rates, alphas, linear)
        vectors = torch.cat([linear[:, None], model.scaled], dim=1).mul_(directions.steps)
        step = max(256, FLOATS_PER_CHUNK[rows.device.type] // 2 // (len(rows) * encoded.shape[2]))
        scores = []
        for part in rows.clamp(min=0).split(step, dim=1):
            photos = directions.take(part)
            products = vectors @ photos.float().mT
            near = alphas[:, None] @ kernel_of(products[:, 1:].sub_(model.total[:, None, None]))
            scores.append(near + products[:, :1])
        return torch.cat(scores, dim=2)[:, 0]


def _with_best_parts(queries: QueryBatch, fit: Fit) -> Tensor:
    """The best photos gain by their best part, and the others as much as the least of those."""
    marks = queries.relevant.sum(dim=1) + MARKS_A_BOX_IS_WORTH * queries.boxed.sum(dim=1)
    least = fit.best_parts.nan_to_num(1e9).amin(dim=1, keepdim=True)
    parts = fit.best_parts.where(~fit.best_parts.isnan(), least * (marks > 0)[:, None])
    return fit.predicted + (BEST_PART * marks / (marks + HALF_SURE))[:, None] * parts


def _expected_relevance(queries: QueryBatch) -> Tensor | None:
    """(Q, N + outside): the prior mean. Anchors set it, and so stay in the score as marks come.

    It is 0 for a picture from outside, unless that brings its own anchor.
    """
    if queries.anchors is None:
        return None
    brought = [float(one.get(ANCHOR, torch.nan)) for one in queries.outside]
    anchors = (
        torch.cat(
            [queries.anchors, queries.anchors.new_tensor(brought).expand(len(queries), -1)], dim=1
        )
        if brought
        else queries.anchors
    )
    below_the_best = anchors.nan_to_num(-1e9).amax(dim=1, keepdim=True) - anchors
    return (BEST_ANCHORED * (1 - below_the_best) * queries.anchored[:, None]).nan_to_num_(0)


def training_set(
    queries: QueryBatch, most: int, lines: slice = slice(None)
) -> tuple[Tensor, Tensor]:
    """(Q, M) columns of the batch, and whether each is graded.

    The first relevant photos alternate with the latest irrelevant ones, so that any leading part
    holds both what defines the search and what it has lately got wrong.
    """
    relevant, irrelevant = queries.relevant[lines], queries.irrelevant[lines]
    graded = relevant | irrelevant
    later = irrelevant.flip(1).cumsum(dim=1).flip(1)
    turn = torch.where(relevant, 2 * relevant.cumsum(dim=1), 2 * later + 1)
    width = min(max(1, int(graded.sum(dim=1).max())), most)
    kept = turn.masked_fill(~graded, 1 << 40).topk(width, largest=False).indices
    return kept, graded.gather(1, kept)
