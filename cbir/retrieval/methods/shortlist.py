"""The unseen photos that a linear model of their directions puts first."""

from collections.abc import Callable
from functools import reduce

import torch
from torch import Tensor

from cbir.indexing.directions import Directions
from cbir.indexing.inverted_file import InvertedFile
from cbir.retrieval.batch import QueryBatch
from cbir.retrieval.methods.prediction import Prediction
from cbir.retrieval.selection import NO_ROW, best_columns, positions_in_runs

NARROW_SCOPE, MOST_IN_A_NARROW_SCOPE = 0.25, 1 << 16  # so few photos get a table of their own
PHOTOS_OPENED = 8_000_000  # in an inverted file's best bins


def shortlisted(
    directions: Directions,
    queries: QueryBatch,
    slopes: Tensor,
    prediction: Callable[[], Prediction],
    expected: Tensor | None,
    count: int,
) -> Tensor:
    """(Q, C) unseen rows in ascending order, with `NO_ROW` where they run out.

    A photo's score is its product with the (Q, width) `slopes`, plus its (Q, N) `expected`. An
    inverted file has slopes of its own for each bin, from the `prediction`.
    """
    scope, size, is_whole = queries.scope, len(queries.collection), False
    is_flat = expected is not None and not slopes.any()  # as before any mark
    if scope and 0 < scope.count <= min(NARROW_SCOPE * size, MOST_IN_A_NARROW_SCOPE):
        taken = scope.kept(
            directions, lambda: directions.take(scope.rows), scope.count * slopes.shape[1]
        )
        rows, rough = scope.rows.expand(len(queries), -1), directions.products(slopes, taken)
    elif (inverted_file := directions.inverted_file) and not is_flat:
        rows, rough = _looked_up(directions, inverted_file, queries, prediction(), expected, count)
    else:
        rows = torch.arange(size, device=slopes.device).expand(len(queries), -1)
        rough = slopes.new_zeros(rows.shape) if is_flat else directions.products(slopes)
        is_whole = True
    if expected is not None:
        rough += expected if is_whole else expected.gather(1, rows.clamp(min=0))
    unwanted = queries.seen if is_whole else queries.has_seen(rows)
    rough.masked_fill_(unwanted, -torch.inf)
    wanted = min(count, rough.shape[1])
    # Thousands of photos may be equally true to a sentence, and `topk` would take any of them.
    best = (
        rough.topk(wanted, sorted=False).indices
        if expected is None
        else best_columns(rough, wanted)
    )
    best = best.sort(dim=1).values
    return rows.gather(1, best).masked_fill(unwanted.gather(1, best), NO_ROW)


def _looked_up(
    directions: Directions,
    inverted_file: InvertedFile,
    queries: QueryBatch,
    prediction: Prediction,
    expected: Tensor | None,
    count: int,
) -> tuple[Tensor, Tensor]:
    """(Q, R) ascending rows, padded with `NO_ROW`, and their products."""
    table, scope, size = directions.table, queries.scope, len(queries.collection)
    wanted = 2 * count + queries.rows.shape[1]  # some will have been seen, or have left

    def showable() -> Tensor:
        """(entries,): 0, or -inf for a photo that has left or lies out of scope."""
        if scope:
            return scope.kept(table, lambda: _by_entry(directions, ~scope.hidden).log(), 4 * size)
        kept = queries.collection.derived.kept
        return kept(table, lambda: (table.rows >= 0).float().log(), 4 * size)

    lines = []
    for line in range(len(queries)):
        score = prediction.tangents(line, inverted_file.centres, inverted_file.deviations)
        anchors = (
            None if expected is None else expected[line].index_select(0, table.rows.clamp(min=0))
        )
        opened = PHOTOS_OPENED * size // max(1, scope.count if scope else size)
        # The anchors' best may lie in any bin, and so may the photos that can be shown.
        every = len(table.rows)
        first_try = bool(scope), min(opened, every) if anchors is None else every
        for is_masked, opened in dict.fromkeys([first_try, (True, every)]):
            terms = [one for one in (anchors, showable() if is_masked else None) if one is not None]
            bonus = reduce(torch.add, terms) if terms else None
            entries, products = inverted_file.best(score, wanted, opened, bonus)
            if (table.rows[entries] >= 0).sum() >= wanted - count:
                break
        found, rows = _with_copies(queries, table.rows[entries].long())
        rows, order = rows.sort()
        lines.append((rows, products[found[order]]))
    padded = torch.nn.utils.rnn.pad_sequence
    # One line more, so that there is a column even if nothing was found.
    listed, scores = ([*part, part[0].new_zeros(1)] for part in zip(*lines, strict=True))
    return padded(listed, True, NO_ROW)[:-1], padded(scores, True)[:-1]


def _by_entry(directions: Directions, chosen: Tensor) -> Tensor:
    """1 for each entry that has one of the (N,) chosen rows, and else 0."""
    table = directions.table
    return torch.zeros(len(table.rows)).index_fill_(0, table.entries[chosen].long(), 1)


def _with_copies(queries: QueryBatch, firsts: Tensor) -> tuple[Tensor, Tensor]:
    """For the first rows of some contents, pairs of a position among those and each of its rows."""
    contents = torch.from_numpy(queries.collection.contents)
    lengths = (firsts != NO_ROW).long()
    repeated = (contents[(firsts + 1).clamp(max=len(contents) - 1)] == contents[firsts]) & (
        lengths > 0
    )
    ends = torch.searchsorted(contents, contents[firsts[repeated]], right=True)
    lengths[repeated] = ends - firsts[repeated]
    found, positions = positions_in_runs(lengths)
    return found, firsts[found] + positions
