"""TS-SOM training beside fastersom, on Edge Histograms of crops of real photos.

python -m benchmarks.tssom --photos DIR [--sides 64 256]
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from benchmarks.crops import crop_vectors
from cbir.descriptors import EdgeHistogram
from cbir.models import TSSOM


def ours(vectors: np.ndarray, side: int) -> tuple[float, float, np.ndarray, np.ndarray]:
    from cbir.training import fit

    som = TSSOM(vectors.shape[1], [level for level in (4, 16, 64, 256) if level <= side])
    started = time.perf_counter()
    fit(som, vectors, accelerator="cpu")
    return (
        time.perf_counter() - started,
        _peak_gigabytes(),
        som.codebook.numpy(),
        som(torch.from_numpy(vectors)).numpy(),
    )


def peer(vectors: np.ndarray, side: int) -> tuple[float, float, np.ndarray]:
    import fastersom

    som = fastersom.BatchSOM(side, side, 10, sigma_final=0.7, random_state=0, device="cpu")
    started = time.perf_counter()
    som.fit(vectors)
    return time.perf_counter() - started, _peak_gigabytes(), np.asarray(som.weights_)


def _peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def errors(vectors: Tensor, codebook: Tensor, side: int) -> tuple[float, float]:
    """Quantisation and topographic error, by comparing each vector with every unit."""
    found = [torch.cdist(block, codebook).topk(2, largest=False) for block in vectors.split(100)]
    units = torch.cat([block.indices for block in found])
    steps = torch.stack([units // side, units % side]).diff(dim=2).abs().amax(dim=(0, 2))
    distances = torch.cat([block.values[:, 0] for block in found])
    return distances.mean().item(), (steps > 1).float().mean().item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True, help="a folder of JPEG files")
    parser.add_argument("--sides", type=int, nargs="+", default=[64, 256], choices=[16, 64, 256])
    parser.add_argument("--count", type=int, default=60_000)
    args = parser.parse_args()
    vectors = crop_vectors(args.photos, EdgeHistogram(), args.count).float()

    print(f"{args.count:,} x 80, {torch.get_num_threads()} threads; each run in a fresh process")
    print(f"{'':20}{'seconds':>9}{'peak GB':>9}{'quantisation':>14}{'topographic':>13}")
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        for side in args.sides:
            *our_cost, our_codebook, found = pool.submit(ours, vectors.numpy(), side).result()
            *peer_cost, codebook = pool.submit(peer, vectors.numpy(), side).result()
            for name, (seconds, peak), units in (
                ("cbir", our_cost, our_codebook),
                ("fastersom", peer_cost, codebook),
            ):
                quantisation, topographic = errors(vectors, torch.from_numpy(units), side)
                title = f"{side}x{side} {name}"
                print(f"{title:20}{seconds:9.2f}{peak:9.2f}{quantisation:14.3f}{topographic:13.3f}")
            by_tree = (torch.from_numpy(our_codebook[found]) - vectors).norm(dim=1).mean()
            ratio = peer_cost[0] / our_cost[0]
            print(f"{ratio:.1f} times as fast; quantisation error by tree search {by_tree:.3f}")


if __name__ == "__main__":
    main()
