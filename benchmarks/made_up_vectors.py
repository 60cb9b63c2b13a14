"""Millions of vectors that are as hard to search as real ones, with real ones planted among them.

The real ones are SigLIP's for COCO's photos, along their principal axes. The photos of some rare
classes are set aside, and the others are clustered. A distractor is a random blend of two clusters'
centres, plus Gaussian noise with the full covariance that photos have about their centre.
"""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.bench import Bench
from cbir.api import Index
from cbir.models import LBG
from cbir.training import run_passes

CLUSTERS, PER_BLOCK = 128, 1 << 16
RARE = range(20, 45)  # photos in a class


@dataclass(frozen=True)
class Planted:
    file: Path  # of float16 (count, dim); the real vectors are the first
    classes: dict[str, list[int]]  # the photos' positions, for the rare classes not tuned on
    nearest: tuple[float, float]  # median cosine to the nearest real photo: of others, of made-up


def planted(bench: Bench, count: int, dim: int = 256) -> Planted:
    index = Index.open_or_build(bench.data / "coco", descriptors="best")
    positions = {path: row for row, path in enumerate(index.paths)}
    classes = defaultdict(set)
    with (bench.data / "coco/classes.csv").open(newline="") as labels:
        for row in csv.DictReader(labels):
            if row["grade"] == "relevant":
                classes[row["class"]].add(positions[row["path"]])
    rare = {name: sorted(rows) for name, rows in sorted(classes.items()) if len(rows) in RARE}
    real = index.vectors("siglip").float()
    real -= real.mean(dim=0)
    real = real @ torch.linalg.svd(real, full_matrices=False).Vh[:dim].T
    common = np.setdiff1d(np.arange(len(real)), np.concatenate([*rare.values()]))
    codebook = run_passes(LBG(dim, CLUSTERS), real[common])
    bins = codebook(real[common])
    residuals = real[common] - codebook.bins[bins]
    variances, axes = torch.linalg.eigh(residuals.T @ residuals / (len(common) - CLUSTERS))
    real, centres = real @ axes, codebook.bins[bins] @ axes  # now the noise has no correlation
    generator = torch.Generator().manual_seed(0)

    def distractors(count: int) -> Tensor:
        first, second = centres[torch.randint(len(centres), (2, count), generator=generator)]
        shares = torch.rand(count, 1, generator=generator) ** 3 / 2
        noise = torch.randn(count, dim, generator=generator).mul_(variances.sqrt())
        return F.normalize(first.lerp_(second, shares).add_(noise))

    real, file = F.normalize(real), bench.work / f"planted-{count}x{dim}.npy"
    among_real = (real @ real.T).fill_diagonal_(0).amax(dim=1).median().item()
    among_made_up = (distractors(len(real)) @ real.T).amax(dim=1).median().item()
    if not file.exists():
        unfinished = file.with_suffix(".part")
        vectors = np.lib.format.open_memmap(unfinished, "w+", np.float16, (count, dim))
        vectors[: len(real)] = real.half()
        for first in range(len(real), count, PER_BLOCK):
            vectors[first : first + PER_BLOCK] = distractors(min(PER_BLOCK, count - first)).half()
        vectors.flush()
        unfinished.rename(file)
    reported = {name: rare[name] for name in sorted(classes)[1::2] if name in rare}
    return Planted(file, reported, (among_real, among_made_up))
