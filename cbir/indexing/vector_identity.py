"""Which of the vectors that are given now are items that an index had before."""

import os
from collections.abc import Sequence

import numpy as np
import xxhash

from cbir.sources.items import Photo
from cbir.store.listing import VectorListing


def ids_by_name(hashes: np.ndarray, old: VectorListing | None, gone: Sequence[Photo]) -> np.ndarray:
    """For the hash of each name, the id that had that name, or 0."""
    known = np.array([xxhash.xxh3_64_intdigest(os.fsencode(one.path)) for one in gone], np.uint64)
    ids = np.array([one.id for one in gone], np.int64)
    if old is not None:
        rows = old.arrays["rows_by_position"][old.arrays["name_order"]]
        known, ids = np.append(old.arrays["name_hashes"], known), np.append(old.ids[rows], ids)
    return np.append(ids, 0)[_paired(known, hashes)]


def ids_by_content(
    contents: np.ndarray, old: VectorListing | None, gone: Sequence[Photo]
) -> np.ndarray:
    """For each content, the id that had it, or 0. Equal vectors go by their positions first."""
    ids, known = np.array([(one.id, one.content) for one in gone], np.int64).reshape(-1, 2).T
    positions = np.full(len(gone), -1)
    if old is not None:
        ids, known = np.append(old.ids, ids), np.append(old.contents, known)
        positions = np.append(old.arrays["positions"], positions)
    stayed = np.flatnonzero((positions >= 0) & (positions < len(contents)))
    stayed = stayed[contents[positions[stayed]] == known[stayed]]
    found = np.zeros(len(contents), np.int64)
    found[positions[stayed]] = ids[stayed]
    ids, known, others = np.delete(ids, stayed), np.delete(known, stayed), found == 0
    found[others] = np.append(ids, 0)[_paired(known, contents[others])]
    return found


def _paired(known: np.ndarray, sought: np.ndarray) -> np.ndarray:
    """For the k-th sought value of a kind, the position of the k-th known one, or -1."""
    pairs = np.full(len(sought), -1)
    if len(known):
        by_value, order = known.argsort(kind="stable"), sought.argsort(kind="stable")
        known, sought = known[by_value], sought[order]
        at = known.searchsorted(sought) + np.arange(len(sought)) - sought.searchsorted(sought)
        fits = (at < len(known)) & (known.take(at, mode="clip") == sought)
        pairs[order[fits]] = by_value[at[fits]]
    return pairs
