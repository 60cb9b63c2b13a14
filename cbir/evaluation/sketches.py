"""Sketches, scored against masks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from cbir.datasets.masks import Entry, LabelScheme, read_mask
from cbir.indexing.collection import Collection
from cbir.regions.overlay import WITHIN
from cbir.retrieval.semantic import Target
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos
from cbir.retrieval.semantic.sketch import CLEAR, Composition, Metric

SAMPLES_PER_CELL = 24


def paint_from_mask(
    mask: np.ndarray, scheme: LabelScheme, brushes: Sequence[str], side: int
) -> list[list[str]]:
    """A canvas whose cells hold the category that fills most of each, or else are clear."""
    cells = scheme.positive[mask].reshape(
        side, -1, side, mask.shape[1] // side, len(scheme.categories)
    )
    shares = cells.mean(axis=(1, 3)) * np.isin(scheme.categories, brushes)
    # Road is painted as road, and not as the tarmac that the same pixels may also be.
    shares -= 1e-6 * np.isin(scheme.categories, list(WITHIN))
    return [
        [scheme.categories[cell.argmax()] if cell.max() > 0.5 else CLEAR for cell in row]
        for row in shares
    ]


def rank_sketches(
    collection: Collection,
    root: Path,
    entries: Sequence[Entry],
    scheme: LabelScheme,
    metric: Metric,
    side: int,
) -> dict[str, int]:
    """For each photo whose sketch is at least half painted, its place among `entries`, from 1.

    Photos that tie with it count as coming before it.
    """
    photos = LabelledPhotos.of(collection)
    rows = torch.tensor(
        [collection.row_of_path(entry.image) for entry in entries], device=collection.device
    )
    ranks = {}
    for number, entry in enumerate(entries):
        mask = read_mask(root / entry.mask, (side * SAMPLES_PER_CELL,) * 2, scheme, any_shape=True)
        canvas = paint_from_mask(mask, scheme, photos.categories, side)
        if 2 * sum(cell != CLEAR for row in canvas for cell in row) >= side**2:
            scores = Composition.of(photos, [Target(canvas=canvas)], metric).score(collection, rows)
            ranks[entry.image] = int((scores >= scores[number]).sum())
    return ranks
