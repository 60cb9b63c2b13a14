"""Sketches, region matches and sentences on 60,000 photos, beside a FAISS flat scan.

The photos' labelled regions are repeated, with noise on the memberships, to make up the number.
"""

import copy
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import torch

from benchmarks.bench import Bench, Row, median_seconds
from cbir.api import Index
from cbir.indexing.collection import Collection
from cbir.indexing.search_models import search_model
from cbir.regions.layout import CELLS, GEOMETRY, MEMBERSHIPS, RELATIONS
from cbir.retrieval import Anchor
from cbir.retrieval.semantic import GridMetric, RegionChoice, RegionMetric, Sentence, Target
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sketch import Composition
from cbir.sources.items import UNKNOWN_STAMP, Photo
from cbir.store import Store
from cbir.store.photos import put_photos
from cbir.store.shards import add_shard, name_stage

COUNT = 60_000


def repeated(source: Collection, count: int, folder: Path) -> Collection:
    store, contents, noise = Store(folder), np.arange(count), np.random.default_rng(0)
    copies, stages = -(-count // len(source)), (CELLS, MEMBERSHIPS, GEOMETRY, RELATIONS)
    with store.writing() as index:
        put_photos(index, (Photo(0, str(n), UNKNOWN_STAMP, n, n) for n in range(count)))
        for name in stages:
            lengths = None
            if name in (MEMBERSHIPS, GEOMETRY):
                values, each = source.joined(name, source.every_row())
                lengths = np.tile(each.numpy(), copies)[:count]
            else:
                values = source.vectors(name)
            rows = np.concatenate([values.numpy()] * copies)
            rows = rows[: count if lengths is None else lengths.sum()]
            if name == MEMBERSHIPS:
                rows ^= noise.integers(0, 8, rows.shape, np.uint8)
            name_stage(index, name, name, source.settings(name))
            add_shard(index, name, contents, lengths, [rows], rows)
    return Collection(store, {name: name for name in stages}, {}, search_model)


def run(bench: Bench) -> Iterator[Row]:
    flat = faiss.IndexFlatL2(645)
    vectors = np.random.default_rng(0).random((COUNT, 645), np.float32)
    flat.add(vectors)

    with tempfile.TemporaryDirectory() as folder:
        source = Index.build(
            bench.data / "corel1k", "full", bench.work / "corel1k-index"
        ).collection
        collection = repeated(source, COUNT, Path(folder))
        photos, rows = LabelledPhotos.of(collection), torch.arange(COUNT)
        rows_of_paint = [[name] * 5 for name in ("sky", "sky", "water", "sand", "sand")]
        sketch = Target(canvas=rows_of_paint).layout(None, photos.categories, collection.device)
        photo, three = photos.layout(0), RegionChoice(largest=3)
        anchors: dict[str, Anchor] = {
            "5x5 sketch": Composition(photos, [(sketch, GridMetric(), 1)]),
            "5x5 sketch, cosine": Composition(photos, [(sketch, GridMetric(distance="cosine"), 1)]),
            "5x5 photo": Composition(photos, [(photo, GridMetric(), 1)]),
            "three regions, comparable": Composition(photos, [(photo, RegionMetric(three), 1)]),
            "three regions, all": Composition(photos, [(photo, RegionMetric(three, "all"), 1)]),
            "five terms, one relation": Sentence(
                "sky at top and water next to sand and not road or mostly trees"
            ),
        }

        def best(anchor: Anchor) -> None:
            """Of a copy, since a sketch remembers its scores."""
            copy.copy(anchor).score(collection, rows).topk(12)

        for name, anchor in anchors.items():
            first, then = (median_seconds(partial(best, anchor), times) for times in (1, 21))
            scan = median_seconds(partial(flat.search, vectors[:1], 12), 21)
            peer, note = "FAISS flat scan, 645 values", f"the first takes {1000 * first:.0f} ms"
            yield Row(f"{name}, {COUNT:,} photos", then, peer, scan, note, as_cost=True)
