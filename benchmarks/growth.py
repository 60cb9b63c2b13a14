"""Adding 1,000 photos to 10,000 and to a million, beyond an update that finds nothing new.

The old photos are empty files with made-up MPEG-7 vectors, the descriptors that cost least.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.bench import Bench, Row, in_own_process, timed
from benchmarks.large_index import PHOTOS_PER_SHARD, grey_thumbnail, mixed, photos_of
from cbir.api import Index
from cbir.photos.details import Details
from cbir.photos.thumbnails import THUMBNAIL
from cbir.retrieval.duplicates.ledger import Ledger
from cbir.retrieval.duplicates.outlines import SIDE
from cbir.sources.items import Photo
from cbir.store.copies import OUTLINES_STAGE
from cbir.store.details import put_details
from cbir.store.photos import put_photos
from cbir.store.shards import add_shard

ADDED, REAL = 1000, 500


def grown(bench: Bench, count: int, folder: Path) -> None:
    """A real index of a few photos, and as many made-up ones as bring it to `count`."""
    (root := photos_of(folder)).mkdir(parents=True)
    for file in bench.photos("corel1k")[::2][:REAL]:
        shutil.copy(file, root)
    index, random = Index.build(root, "mpeg7", folder), np.random.default_rng(0)
    real, contents = index.collection, random.integers(1 << 62, size=count - REAL) - (1 << 61)
    paths = [f"{number // 1000}/{number}.jpg" for number in range(len(contents))]
    for path in paths:
        (root / path).parent.mkdir(exist_ok=True)
        (root / path).touch()
    with index.store.writing() as catalogue:
        files = zip(paths, map(index.source.stamp, paths), contents.tolist(), strict=True)
        put_photos(catalogue, (Photo(0, path, stamp, c, c) for path, stamp, c in files if stamp))
        put_details(
            catalogue, dict.fromkeys(range(REAL + 1, count + 1), Details(width=1, height=1))
        )
        for rows in torch.arange(len(contents)).split(PHOTOS_PER_SHARD):
            for name in real.descriptors:
                block = mixed(real.vectors(name), rows).numpy()
                add_shard(catalogue, real.stages[name], contents[rows], None, [block], block)
            grey = grey_thumbnail().numpy()
            lengths, blocks = np.full(len(rows), len(grey)), [np.tile(grey, len(rows))]
            add_shard(catalogue, real.stages[THUMBNAIL], contents[rows], lengths, blocks, grey)
    ledger = Ledger(Index.open(root, folder).collection, OUTLINES_STAGE, SIDE)
    with ledger.recording():  # or all would look like copies of one grey picture
        for content in contents.tolist():
            ledger.add(content, random.integers(256, size=(1, 8, 8), dtype=np.uint8))
    Index.build(root, index=folder)


def update_seconds(folder: Path) -> float:
    return timed(partial(Index.build, photos_of(folder), index=folder))[0]


def adding_seconds(bench: Bench, count: int) -> tuple[float, float]:
    """Of an update that finds nothing, and what the new photos add to that."""
    if not (folder := bench.work / f"grown-{count}").exists():
        in_own_process(grown, bench, count, folder)
    if (new := photos_of(folder) / "new").exists():
        shutil.rmtree(new)
        in_own_process(update_seconds, folder)
    unchanged = in_own_process(update_seconds, folder)
    new.mkdir()
    for file in bench.photos("coco")[:ADDED]:
        shutil.copy(file, new)
    return unchanged, in_own_process(update_seconds, folder) - unchanged


def run(bench: Bench) -> Iterator[Row]:
    (_, small), (unchanged, large) = (adding_seconds(bench, n) for n in (10_000, 1_000_000))
    name, note = f"adding {ADDED:,} photos to 1,000,000", f"finding nothing takes {unchanged:.0f} s"
    yield Row(name, large, "adding them to 10,000", small, note, as_cost=True)
