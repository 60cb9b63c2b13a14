"""Indexes of any size, written straight from vectors. Their paths lead to real photos by links."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from benchmarks.bench import Bench
from benchmarks.crops import crop_sources, crop_vectors
from cbir.api import Index
from cbir.indexing.collection import Collection
from cbir.photos.details import Details
from cbir.photos.thumbnails import THUMBNAIL
from cbir.regions.layout import CELLS, GEOMETRY, MEMBERSHIPS, RELATIONS
from cbir.regions.parts import PART_CODES, PART_MAP
from cbir.sources.folder import Folder
from cbir.sources.items import Photo
from cbir.store import Store
from cbir.store.details import put_details
from cbir.store.photos import put_photos
from cbir.store.search_setup import SearchSetup
from cbir.store.shards import add_shard, name_stage

MIXING = 0.35
PHOTOS_PER_SHARD = 50_000
MOST_WITH_THUMBNAILS = 60_000

Outputs = Callable[[Tensor], Tensor | Sequence[Tensor]]  # of a stage, for some rows


def photos_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}-photos")


def opened(folder: Path) -> Index:
    return Index.open(photos_of(folder), folder)


def _write(
    folder: Path,
    source: Path,
    paths: Sequence[str],
    stages: Mapping[str, Outputs],
    descriptors: Sequence[str],
    like: Collection | None = None,
    presets: str = "mpeg7",
) -> None:
    """The first part of each path is a link to `source`."""
    root, store = photos_of(folder), Store(folder)
    root.mkdir(parents=True, exist_ok=True)
    for link in {path.partition("/")[0] for path in paths} - {one.name for one in root.iterdir()}:
        (root / link).symlink_to(source)
    contents = np.random.default_rng(0).permutation(len(paths))  # as hashes, in no order
    keys = {name: like.stages[name] if like else name for name in stages}
    with store.writing() as index:
        index.set("root", str(root.resolve()))
        files = zip(paths, map(Folder(root).stamp, paths), contents.tolist(), strict=True)
        put_photos(index, (Photo(0, path, stamp, c, c) for path, stamp, c in files if stamp))
        put_details(index, {row + 1: _made_up_details(row) for row in range(len(paths))})
        for name, outputs in stages.items():
            name_stage(index, keys[name], name, like and like.settings(name))
            for rows in torch.arange(len(paths)).split(PHOTOS_PER_SHARD):
                made = outputs(rows)
                blocks = [one.numpy() for one in ([made] if isinstance(made, Tensor) else made)]
                lengths = None if isinstance(made, Tensor) else np.array([*map(len, blocks)])
                add_shard(index, keys[name], contents[rows], lengths, blocks, blocks[0])
    SearchSetup([presets], list(descriptors), keys, True).write(store)


def _made_up_details(row: int) -> Details:
    """Twenty years of photos, evenly spread."""
    return Details(f"{2005 + row % 20}-{1 + row // 20 % 12:02d}-01T12:00:00", width=192, height=128)


def mixed(vectors: Tensor, rows: Tensor) -> Tensor:
    """A real vector plus a part of the difference of two others, which keeps their covariance."""
    generator = torch.Generator().manual_seed(int(rows[0]))
    plus, minus = torch.randint(len(vectors), (2, len(rows)), generator=generator)
    real = vectors.float()
    made = (real[plus] - real[minus]).mul_(MIXING).add_(real[rows % len(real)])
    if not vectors.is_floating_point():
        made = made.round_().clamp_(*real.aminmax())
    return made.to(vectors.dtype)


def grey_thumbnail() -> Tensor:
    file = io.BytesIO()
    Image.new("L", (12, 8), 128).save(file, "JPEG")
    return torch.tensor(list(file.getvalue()), dtype=torch.uint8)


def untrained_index(source_photos: Path, count: int, folder: Path, presets: str = "full") -> Path:
    """`count` photos with some descriptors, mixed from real ones. Kept between runs.

    Photo i stands for the source's row i modulo its size, and has that photo's regions.
    """
    if SearchSetup.read(Store(folder)):
        return folder
    real = Index.build(source_photos, presets)
    source, size, names = real.collection, len(real), real.paths
    stages: dict[str, Outputs] = {n: partial(mixed, source.vectors(n)) for n in real.descriptors}

    def repeated(entries: Sequence[Tensor], rows: Tensor) -> list[Tensor]:
        return [entries[row % len(entries)] for row in rows.tolist()]

    for name in (MEMBERSHIPS, GEOMETRY, THUMBNAIL):
        stages[name] = partial(repeated, source.entries(name, range(size)))
    if count > MOST_WITH_THUMBNAILS:
        stages[THUMBNAIL] = partial(repeated, [grey_thumbnail()])
    for name in source.stages.keys() & {CELLS, RELATIONS, PART_MAP, PART_CODES}:
        stages[name] = partial(lambda values, rows: values[rows % size], source.vectors(name))
    paths = [f"{row // size}/{names[row % size]}" for row in range(count)]
    _write(folder, real.root, paths, stages, real.descriptors, source, presets)
    return folder


def trained(folder: Path) -> Path:
    opened(folder).prepare()
    return folder


def large_index(source_photos: Path, count: int, folder: Path) -> Path:
    return trained(untrained_index(source_photos, count, folder))


def mixed_index(bench: Bench, count: int) -> Index:
    return opened(large_index(bench.data / "corel5k", count, bench.work / f"mixed-{count}"))


def crops_index(bench: Bench, count: int) -> Index:
    """The MPEG-7 vectors of up to 60,000 real crops. A crop's path leads to its photo."""
    folder = bench.work / f"crops-{count}"
    if not SearchSetup.read(Store(folder)):
        vectors, files = crop_vectors(bench), bench.photos()
        copies: dict[int, Iterator[int]] = {n: iter(range(count)) for n in range(len(files))}
        paths = [
            f"{next(copies[number])}/{files[number].relative_to(bench.data)}"
            for number in crop_sources(bench)[:count].tolist()
        ]
        stages: dict[str, Outputs] = {n: rows.__getitem__ for n, rows in vectors.items()}
        _write(folder, bench.data, paths, stages, list(vectors))
    index = opened(folder)
    index.collection.quantised("tssom")  # `prepare` would also look for copies, in thumbnails
    return index
