"""A 64x64 TS-SOM beside XPySom, torchsom and MiniSom. Each takes minutes for 60,000 vectors."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from minisom import MiniSom
from torch import Tensor
from torchsom.core import SOM
from xpysom import XPySom

from benchmarks.bench import Bench, Row, timed
from benchmarks.crops import crop_vectors
from benchmarks.maps import EPOCHS, FINAL_SIGMA, map_errors, timed_tssom

SIDE = 64
Peer = Callable[[Tensor, int], np.ndarray]  # from the vectors and the epochs to the weights


def xpysom(vectors: Tensor, epochs: int) -> np.ndarray:
    som = XPySom(SIDE, SIDE, vectors.shape[1], sigmaN=FINAL_SIGMA, random_seed=0, xp=np)
    som.train(vectors.numpy(), epochs)
    return som.get_weights()


def torchsom(vectors: Tensor, epochs: int) -> np.ndarray:
    # Its default batch of 5 vectors is six times slower.
    som = SOM(SIDE, SIDE, vectors.shape[1], epochs, batch_size=256, sigma=SIDE / 4, device="cpu")
    som.fit(vectors, verbose=False)
    return som.weights.detach().numpy()


def minisom(vectors: Tensor, epochs: int) -> np.ndarray:
    som = MiniSom(SIDE, SIDE, vectors.shape[1], sigma=SIDE / 4, random_seed=0)
    som.train(vectors.numpy(), epochs * len(vectors))
    return som.get_weights()


# With the number of vectors that each gets through in a few seconds.
PEERS: dict[str, tuple[Peer, int]] = {
    "XPySom": (xpysom, 30_000),
    "torchsom": (torchsom, 15_360),
    "MiniSom": (minisom, 1500),
}


def run(bench: Bench) -> Iterator[Row]:
    vectors = crop_vectors(bench)["edge_histogram"].float()
    seconds, codebook = timed_tssom(vectors, SIDE, times=3)
    errors = map_errors(vectors, codebook, SIDE)
    for name, (train, part) in PEERS.items():
        train(vectors[:256], 1)  # late imports and first allocations
        if bench.full:
            theirs, weights = timed(partial(train, vectors, EPOCHS))
            their_errors = map_errors(vectors, torch.tensor(weights).flatten(0, 1).float(), SIDE)
            peer, quality = name, f"{errors}; the peer's {their_errors}"
        else:
            theirs = timed(partial(train, vectors[:part], 1))[0] * EPOCHS * len(vectors) / part
            peer, quality = f"{name}, extrapolated from one epoch of {part:,}", errors
        yield Row(f"TS-SOM {SIDE}x{SIDE}, 60,000 x 80", seconds, peer, theirs, quality)
