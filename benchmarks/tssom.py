"""TS-SOM training beside fastersom, on 60,000 real vectors of 12, 80 and 256 values."""

import json
from collections.abc import Iterator
from functools import partial

import fastersom
import torch
from torch import Tensor

from benchmarks.bench import Bench, Row, timed
from benchmarks.crops import crop_vectors
from benchmarks.maps import EPOCHS, FINAL_SIGMA, map_errors, timed_tssom

DESCRIPTORS = ("color_layout", "edge_histogram", "color_structure")
DEFAULT_BATCH = 8192  # fastersom's own, on a CPU
BEST_BATCH = 1024  # the fastest of 64, 256, 1,024 and 8,192


def whole_peer(vectors: Tensor, side: int) -> tuple[float, str]:
    som = fastersom.SOM(side, side, EPOCHS, sigma_final=FINAL_SIGMA, random_state=0, device="cpu")
    seconds, _ = timed(partial(som.fit, vectors))
    return seconds, map_errors(vectors, torch.from_numpy(som.weights_), side)


def extrapolated_peer(vectors: Tensor, codebook: Tensor, side: int, batch: int) -> float:
    """Its searches alone, one an epoch and one for the labels, from a part of one."""
    som = fastersom.SOM.from_weights(codebook, side, side, device="cpu", batch_size=batch)
    part = vectors[:DEFAULT_BATCH]
    seconds = min(timed(partial(som.predict, part))[0] for _ in range(2))
    return seconds * (EPOCHS + 1) * len(vectors) / len(part)


def run(bench: Bench) -> Iterator[Row]:
    described = crop_vectors(bench)
    for side in (64, 256):
        for name in DESCRIPTORS:
            vectors = described[name].float()
            dim = vectors.shape[1]
            seconds, codebook = timed_tssom(vectors, side, times=5 if dim == 80 else 3)
            # A seeded run repeats, so the errors of the last whole one still hold.
            record = bench.work / f"fastersom-{fastersom.__version__}-{name}-{side}.json"
            if bench.full or (side, dim) == (64, 80):
                peer, (theirs, their_errors) = "fastersom", whole_peer(vectors, side)
                record.write_text(json.dumps(their_errors))
            else:
                peer = "fastersom, extrapolated"
                theirs = extrapolated_peer(vectors, codebook, side, DEFAULT_BATCH)
                their_errors = json.loads(record.read_text()) if record.exists() else "see --full"
            errors = f"{map_errors(vectors, codebook, side)}; the peer's {their_errors}"
            title = f"TS-SOM {side}x{side}, 60,000 x {dim}"
            yield Row(title, seconds, peer, theirs, errors)
            if dim == 80:
                peer = f"fastersom with `batch_size={BEST_BATCH}`, extrapolated"
                yield Row(
                    title, seconds, peer, extrapolated_peer(vectors, codebook, side, BEST_BATCH)
                )
