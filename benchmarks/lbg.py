"""LBG beside FAISS's k-means: 4,096 bins for 60,000 real Edge Histograms."""

from collections.abc import Iterator

import faiss
import numpy as np

from benchmarks.bench import Bench, Row, median_seconds
from benchmarks.crops import crop_vectors
from cbir.models import LBG
from cbir.training.loop import fit

BINS, ITERATIONS = 4096, 25


def distortion(vectors: np.ndarray, codebook: np.ndarray) -> float:
    """The mean squared distance to the nearest of all bins."""
    return float(faiss.knn(vectors, codebook, 1)[0].mean())


def run(bench: Bench) -> Iterator[Row]:
    described = crop_vectors(bench)
    others = ["color_layout", "color_structure"] if bench.full else []
    for name in ["edge_histogram", *others]:
        yield compared(described[name].float().numpy(), times=3 if bench.full else 1)


def compared(vectors: np.ndarray, times: int) -> Row:
    dim = vectors.shape[1]
    fit(LBG(dim, 2), vectors[:100], accelerator="cpu")  # Lightning's late imports
    lbg = LBG(dim, BINS)
    seconds = median_seconds(lambda: fit(lbg, vectors, accelerator="cpu"), times=3)
    peer = faiss.Kmeans(dim, BINS, niter=ITERATIONS, seed=0, min_points_per_centroid=1)
    theirs = median_seconds(lambda: peer.train(vectors), times)
    assert peer.centroids is not None
    ours, peers = distortion(vectors, lbg.codebook.numpy()), distortion(vectors, peer.centroids)
    quality = f"distortion {ours:.1f}, {ours / peers - 1:+.1%} of the peer's"
    name = f"LBG, {BINS:,} bins, 60,000 x {dim}"
    return Row(name, seconds, f"FAISS k-means, {ITERATIONS} iterations", theirs, quality)
