"""Keeps each stage's shards few, and gives back the space of photos that are gone."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from cbir.photos.spots import REGION_MAP
from cbir.photos.thumbnails import THUMBNAIL
from cbir.store.listing import positions_in, read_vector_listing
from cbir.store.models import SEGMENT, ModelRecord, drop_models, read_models, unlisted_segments
from cbir.store.photos import contents_in_use
from cbir.store.shards import Shard, add_shard, drop_shards, read_shards, read_stages
from cbir.store.store import Store, Transaction

FAN_IN = 4
SMALL_BYTES = 1 << 18
FULL_BYTES = 1 << 28
ENTRIES_PER_BLOCK = 256
PICTORIAL_STAGES = (THUMBNAIL, REGION_MAP)


def merge_small_shards(store: Store) -> None:
    """Merges shards of like size, so an entry is rewritten only a few times in its life."""
    while merges := _next_merges(store):
        with store.writing() as index:
            for stage, shards in merges.items():
                _rewrite(index, stage, shards, [np.ones(len(s.contents), bool) for s in shards])


def _next_merges(store: Store) -> dict[str, list[Shard]]:
    merges = {}
    with store.reading() as index:
        crowded = "SELECT stage FROM shards WHERE bytes < ? GROUP BY stage HAVING count(*) >= ?"
        for (stage,) in index.db.execute(crowded, (FULL_BYTES, FAN_IN)).fetchall():
            small = [shard for shard in read_shards(index, stage) if shard.bytes < FULL_BYTES]
            sizes = Counter(map(_tier, small))
            alike = defaultdict(list)  # format 1's region features are of other types
            for shard in small:
                if sizes[tier := _tier(shard)] >= FAN_IN:
                    alike[tier, index.arrays.map(shard.file, False).dtype].append(shard)
            if len(fullest := max(alike.values(), key=len, default=[])) >= FAN_IN:
                merges[stage] = fullest
    return merges


def _tier(shard: Shard) -> int:
    return max(0, int(math.log(shard.bytes / SMALL_BYTES, FAN_IN)))


def drop_unused_entries(store: Store, thorough: bool = False) -> None:
    """Rewrites the shards in which entries belong to no photo.

    One such entry is enough if it shows the photo, or if `thorough`. Otherwise it takes half.
    """
    with store.reading() as index:
        vectors, stages = read_vector_listing(index), read_stages(index)
        in_use = np.sort(contents_in_use(index)) if vectors is None else vectors.contents
        shards = [(stage, shard) for stage in stages for shard in read_shards(index, stage)]
    for stage, shard in shards:
        kept = positions_in(in_use, shard.contents) >= 0
        at_once = thorough or stages[stage] in PICTORIAL_STAGES
        if kept.mean() <= 0.5 or (at_once and not kept.all()):
            with store.writing() as index:
                _rewrite(index, stage, [shard], [kept])
    if thorough:
        with store.writing() as index:
            drop_models(
                index, [one for one in read_models(index) if _holds_others(index, one, in_use)]
            )


def _holds_others(index: Transaction, record: ModelRecord, in_use: np.ndarray) -> bool:
    """Whether a table may have entries of photos that are not in use."""
    if record.kind != SEGMENT:
        return record.kind == "directions" and "segments" not in record.settings  # of format 1
    contents = index.arrays.map_named(record.weights)["contents"]
    return bool((positions_in(in_use, contents) < 0).any())


def drop_leftovers(store: Store) -> None:
    """Frees what a writer left that was stopped while it made a table. It needs the lock."""
    with store.reading() as index:
        leftovers = unlisted_segments(read_models(index))
    if leftovers:
        with store.writing() as index:
            drop_models(index, leftovers)


def _rewrite(index: Transaction, stage: str, shards: list[Shard], kept: list[np.ndarray]) -> None:
    drop_shards(index, shards)
    pairs = list(zip(shards, kept, strict=True))
    contents = np.concatenate([shard.contents[keep] for shard, keep in pairs])
    if not len(contents):
        return
    lengths = np.concatenate([np.diff(shard.bounds)[keep] for shard, keep in pairs])
    blocks = (block for shard, keep in pairs for block in _kept_rows(index, shard, keep))
    ragged = shards[0].lengths is not None
    # Checked whole, or damage would be copied under a new checksum.
    like, *_ = [index.arrays.map(shard.file, thorough=True) for shard in shards]
    add_shard(index, stage, contents, lengths if ragged else None, blocks, like)


def _kept_rows(index: Transaction, shard: Shard, keep: np.ndarray) -> Iterator[np.ndarray]:
    for first in range(0, len(keep), ENTRIES_PER_BLOCK):
        bounds = shard.bounds[first : first + ENTRIES_PER_BLOCK + 1]
        # A mapping for each block, so that a large shard never becomes resident.
        rows = index.arrays.map(shard.file, thorough=False)[bounds[0] : bounds[-1]]
        wanted = keep[first : first + ENTRIES_PER_BLOCK]
        yield rows if wanted.all() else rows[wanted.repeat(np.diff(bounds))]
