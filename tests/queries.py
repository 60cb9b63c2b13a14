"""Queries on the collections of `collection_of`, written in rows."""

import random

from cbir.retrieval import Example, Mark, Query, QueryBatch, Verdict


def query_of(relevant=(), irrelevant=(), skipped=()):
    """From rows. The first relevant photo is the example."""
    groups = zip((relevant[1:], irrelevant, skipped), (1, -1, 0), strict=True)
    log = tuple(Mark(row + 1, Verdict(verdict)) for rows, verdict in groups for row in rows)
    return Query(tuple(Example(row + 1) for row in relevant[:1]), log=log)


def random_marks(seed):
    draw = random.Random(seed)
    rows = draw.sample(range(600), draw.randint(20, 90))
    return (
        [row for row in rows[5:] if row % 6 == 0] or [rows[5]],
        [r for r in rows[6:] if r % 6],
        rows[:5],
    )


def rank(method, query, count=20):
    return method.rank(QueryBatch.of([query], method.collection), count)
