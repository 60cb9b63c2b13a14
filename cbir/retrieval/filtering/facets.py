"""How many photos each folder, month and camera has, among those that pass the rest of a filter."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np

from cbir.indexing.collection import Collection
from cbir.retrieval.filtering.filter import Filter
from cbir.sources.patterns import folded


def folders_of(collection: Collection) -> tuple[list[str], np.ndarray]:
    """The folders that hold photos themselves, and each row's position in that list."""

    def read() -> tuple[list[str], np.ndarray]:
        numbers: dict[bytes, int] = {}
        folders = (path.rpartition(b"/")[0] for path in collection.listing.paths())
        rows = np.fromiter((numbers.setdefault(one, len(numbers)) for one in folders), np.int64)
        return [*map(os.fsdecode, numbers)], rows

    return collection.derived.kept("folders", read)


def sub_folders(collection: Collection, chosen: Filter, parent: str) -> list[tuple[str, int, bool]]:
    """The path of each folder in `parent`, its photos at any depth, and whether it has folders."""
    (folders, numbers), prefix = folders_of(collection), parent and f"{parent}/"
    passing = replace(chosen, within=(), without=()).passes(collection)
    counts: Counter[str] = Counter()
    nested = set()
    for folder, count in zip(folders, np.bincount(numbers, passing).tolist(), strict=True):
        if folder and folder.startswith(prefix):
            name, deeper, _ = folder.removeprefix(prefix).partition("/")
            counts[prefix + name] += int(count)
            if deeper:
                nested.add(prefix + name)
    return [(path, counts[path], path in nested) for path in sorted(counts, key=folded)]


def months(collection: Collection, chosen: Filter) -> dict[str, int]:
    """The photos in each month, in order: "2019-07", "2019" for a bare year, "" if undated."""
    passing = replace(chosen, taken="").passes(collection)
    found = np.unique(collection.details.records["taken"][passing].astype("S7"), return_counts=True)
    return {month.decode(): int(count) for month, count in zip(*found, strict=True)}


def cameras(collection: Collection, chosen: Filter) -> dict[str, int]:
    """The number of photos from each camera, the most first."""
    names, numbers = collection.details.cameras
    counts = np.bincount(numbers, replace(chosen, camera="").passes(collection))
    return {names[at]: int(counts[at]) for at in (-counts).argsort() if names[at] and counts[at]}
