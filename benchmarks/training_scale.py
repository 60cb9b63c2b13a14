"""Training at 100,000 and 1,000,000 perturbed real vectors, with each model's default size."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.bench import Bench, Row, in_own_process, peak_gigabytes, timed
from benchmarks.crops import crop_vectors, perturbed
from cbir.models import QUANTISERS
from cbir.training import run_passes

FEW, MANY = 100_000, 1_000_000
DEEP_WIDTH = 384


def real_vectors(bench: Bench, width: int) -> Tensor:
    """Color Layouts, Edge Histograms, or MPEG-7 values in the shape and type of a deep vector."""
    described = crop_vectors(bench)
    if width != DEEP_WIDTH:
        return next(vectors for vectors in described.values() if vectors.shape[1] == width)
    names = "edge_histogram", "color_layout", "region_shape", "color_structure", "dominant_color"
    joined = torch.cat([described[name] for name in names], dim=1)[:, :width].float()
    return F.normalize((joined - joined.mean(0)) / (joined.std(0) + 1), dim=1).half()


def cost(bench: Bench, kind: str, count: int, width: int) -> tuple[float, float]:
    """The seconds to train and to place the vectors, and the process's peak gigabytes."""
    vectors = perturbed(real_vectors(bench, width), count)
    model = QUANTISERS[kind].sized_for(count, width)
    return timed(lambda: run_passes(model, vectors).place(vectors))[0], peak_gigabytes()


def run(bench: Bench) -> Iterator[Row]:
    for width in (12, 80, DEEP_WIDTH) if bench.full else (12,):
        for kind in QUANTISERS:
            (short, small), (long, large) = (
                in_own_process(cost, bench, kind, count, width) for count in (FEW, MANY)
            )
            memory = f"peak {large:.2f} GB, and {small:.2f} GB for {FEW:,}"
            name, peer = f"training and placing {kind}, {MANY:,} x {width}", f"ten times {FEW:,}"
            yield Row(name, long, peer, short * MANY / FEW, memory, as_cost=True)
