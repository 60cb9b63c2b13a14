"""Words, boxes, sentences and sketches among a million photos with the `best` descriptors.

The peer scans one vector of 768 values a photo. Neither side's time includes the text network.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import faiss
import numpy as np

from benchmarks.bench import Bench, Row, in_own_process, median_seconds, timed
from benchmarks.large_index import opened, untrained_index
from cbir import Box
from cbir.retrieval import phrases
from cbir.retrieval.semantic import Sketch, Target
from cbir.retrieval.semantic.preparing import prepare_regions
from cbir.retrieval.words import prepare_words

COUNT = 1_000_000
THINGS = "dog", "bicycle", "pizza", "umbrella", "clock", "kite", "laptop", "zebra", "bench", "vase"
BY_MEANING: dict[str, dict[str, Any]] = {
    "sentence": {"where": "sky at top and water next to sand"},
    "sketch": {"sketch": Sketch([Target(canvas=["sky sky", "water sand"])])},
}


def prepared(folder: Path) -> None:
    """As `Index.prepare` does, but for the maps, which none of these searches reads."""
    index = opened(folder)
    index.method()
    prepare_regions(index.collection)
    prepare_words(index.collection)


def first_and_later(folder: Path, query: dict[str, Any]) -> tuple[float, float]:
    index = opened(folder)
    first, *later = (timed(lambda: index.session(**query).next(20))[0] for _ in range(4))
    return first, median(later)


def new_queries(folder: Path) -> dict[str, tuple[float, float]]:
    """For each kind, the median seconds to the first round of a new query, and the peer's."""
    index, flat = opened(folder), faiss.IndexFlatIP(768)
    for rows in index.collection.every_row().split(50_000):
        flat.add(index.collection.take("siglip", rows).float().numpy())
    phrases.phrase_vector = cache(phrases.phrase_vector)
    pairs = [*zip(THINGS[::2], THINGS[1::2], strict=True)]
    queries: dict[str, list[dict[str, Any]]] = {
        "words": [{"text": f"a {one}"} for one in THINGS],
        "a box": [{"like": Box(one, 0.2, 0.2, 0.7, 0.8)} for one in range(1, 11)],
        "a sentence of two things": [{"where": f"{a} at left and {b}"} for a, b in pairs],
    }
    for text in (*THINGS, *(f"a {one}" for one in THINGS)):
        phrases.phrase_vector(index.collection.modules["siglip"], text, index.collection.device)
    scan = partial(flat.search, np.ones((1, 768), np.float32), 20)

    def seconds(query: dict[str, Any]) -> float:
        return timed(lambda: index.session(**query).next(20))[0]

    return {
        kind: (median(map(seconds, each)), median_seconds(scan, 5))
        for kind, each in queries.items()
    }


def run(bench: Bench) -> Iterator[Row]:
    folder = bench.work / f"everyday-{COUNT}"
    in_own_process(untrained_index, bench.data / "coco", COUNT, folder, "best")
    in_own_process(prepared, folder)
    in_own_process(new_queries, folder)  # the peer is in memory, so let these files be too
    for kind, (ours, theirs) in in_own_process(new_queries, folder).items():
        yield Row(f"{kind}, {COUNT:,} photos", ours, "FAISS flat scan", theirs, as_cost=True)
    for kind, query in BY_MEANING.items():
        first, later = in_own_process(first_and_later, folder, query)
        note = f"later rounds take {1000 * later:.0f} ms"
        yield Row(f"the first {kind} in a process, {COUNT:,} photos", first, quality=note)
