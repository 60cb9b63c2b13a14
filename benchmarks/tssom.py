"""TS-SOM training beside fastersom, on 60,000 real vectors of 12, 80 and 256 values."""

import json
from collections.abc import Iterator
from functools import partial
from statistics import median

import fastersom
import torch
from torch import Tensor

from benchmarks.bench import Bench, Row, timed
from benchmarks.crops import crop_vectors
from benchmarks.maps import EPOCHS, FINAL_SIGMA, map_errors, timed_tssom

DESCRIPTORS = ("color_layout", "edge_histogram", "color_structure")
PEER_BATCH = 8192  # fastersom's own, on a CPU


def whole_peer(vectors: Tensor, side: int) -> tuple[float, str]:
    som = fastersom.SOM(side, side, EPOCHS, sigma_final=FINAL_SIGMA, random_state=0, device="cpu")
    seconds, _ = timed(partial(som.fit, vectors))
    return seconds, map_errors(vectors, torch.from_numpy(som.weights_), side)


def extrapolated_peer(vectors: Tensor, codebook: Tensor, side: int) -> float:
    """Its searches alone, one an epoch and one for the labels, from the time of one batch."""
    som = fastersom.SOM.from_weights(codebook, side, side, device="cpu")
    search = partial(som.predict, vectors[:PEER_BATCH])
    seconds = median(timed(search)[0] for _ in range(1 if side > 64 else 5))
    return seconds * (EPOCHS + 1) * len(vectors) / PEER_BATCH


def run(bench: Bench) -> Iterator[Row]:
    described = crop_vectors(bench)
    for side in (64, 256):
        for name in DESCRIPTORS:
            vectors = described[name].float()
            dim = vectors.shape[1]
            seconds, codebook = timed_tssom(vectors, side, times=3 if dim == 80 else 1)
            # A seeded run repeats, so the errors of the last whole one still hold.
            record = bench.work / f"fastersom-{fastersom.__version__}-{name}-{side}.json"
            if bench.full or (side, dim) == (64, 80):
                peer, (theirs, their_errors) = "fastersom", whole_peer(vectors, side)
                record.write_text(json.dumps(their_errors))
            else:
                peer, theirs = "fastersom, extrapolated", extrapolated_peer(vectors, codebook, side)
                their_errors = json.loads(record.read_text()) if record.exists() else "see --full"
            errors = f"{map_errors(vectors, codebook, side)}; the peer's {their_errors}"
            yield Row(f"TS-SOM {side}x{side}, 60,000 x {dim}", seconds, peer, theirs, errors)
