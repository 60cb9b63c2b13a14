"""Sketches, region matches and sentences on 60,000 photos, beside a FAISS flat scan.

python -m benchmarks.meaning --photos DIR

The photos' labelled regions are repeated, with noise on the memberships, to make up the number.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import faiss
import numpy as np
import torch

from cbir.api import Index
from cbir.data.discovery import Stamp
from cbir.indexing.collection import Collection
from cbir.indexing.search_models import search_model
from cbir.regions.layout import CELLS, GEOMETRY, MEMBERSHIPS, RELATIONS
from cbir.retrieval import Anchor
from cbir.retrieval.semantic import GridMetric, RegionChoice, RegionMetric, Sentence, Target
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sketch import Composition
from cbir.store import Store
from cbir.store.photos import Photo, put_photos
from cbir.store.shards import add_shard, name_stage


def repeated(source: Collection, count: int, folder: Path) -> Collection:
    store, contents, noise = Store(folder), np.arange(count), np.random.default_rng(0)
    copies, stages = -(-count // len(source)), (CELLS, MEMBERSHIPS, GEOMETRY, RELATIONS)
    with store.writing() as index:
        put_photos(index, {str(n): Photo(None, Stamp(0, 0, 0, 0), n) for n in range(count)})
        for name in stages:
            lengths = None
            if name in (MEMBERSHIPS, GEOMETRY):
                values, each = source.joined(name)
                lengths = np.tile(each.numpy(), copies)[:count]
            else:
                values = source.vectors(name)
            rows = np.concatenate([values.numpy()] * copies)
            rows = rows[: count if lengths is None else lengths.sum()]
            if name == MEMBERSHIPS:
                rows ^= noise.integers(0, 8, rows.shape, np.uint8)
            name_stage(index, name, name, source.settings(name))
            add_shard(index, name, contents, lengths, [rows], rows)
    return Collection(store, {name: name for name in stages}, (), search_model)


def milliseconds(work: Callable[[], object], times: int) -> float:
    spent = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        spent.append(time.perf_counter() - started)
    return 1000 * median(spent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--count", type=int, default=60_000)
    args = parser.parse_args()
    flat = faiss.IndexFlatL2(645)
    vectors = np.random.default_rng(0).random((args.count, 645), np.float32)
    flat.add(vectors)

    with tempfile.TemporaryDirectory() as folder:
        source = Index.build(args.photos, "full").collection
        collection = repeated(source, args.count, Path(folder))
        photos, rows = LabelledPhotos.of(collection), torch.arange(args.count)
        rows_of_paint = [[name] * 5 for name in ("sky", "sky", "water", "sand", "sand")]
        sketch = Target(canvas=rows_of_paint).layout(None, photos.categories, collection.device)
        photo, three = photos.layout(0), RegionChoice(largest=3)
        anchors: dict[str, Anchor] = {
            "5x5 sketch": Composition([(sketch, GridMetric(), 1)]),
            "5x5 sketch, cosine": Composition([(sketch, GridMetric(distance="cosine"), 1)]),
            "5x5 photo": Composition([(photo, GridMetric(), 1)]),
            "three regions, comparable": Composition([(photo, RegionMetric(three), 1)]),
            "three regions, all": Composition([(photo, RegionMetric(three, "all"), 1)]),
            "five terms, one relation": Sentence(
                "sky at top and water next to sand and not road or mostly trees"
            ),
        }

        def best(anchor: Anchor) -> None:
            anchor.score(collection, rows).topk(12)

        print(f"{args.count:,} photos, {torch.get_num_threads()} threads; medians of 21, in ms")
        print(f"{'':28}{'first':>8}{'then':>8}{'scan':>8}{'x scan':>8}")
        for name, anchor in anchors.items():
            first, then = (milliseconds(partial(best, anchor), times) for times in (1, 21))
            scan = milliseconds(partial(flat.search, vectors[:1], 12), 21)
            print(f"{name:28}{first:8.1f}{then:8.1f}{scan:8.1f}{then / scan:8.2f}")


if __name__ == "__main__":
    main()
