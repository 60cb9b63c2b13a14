"""What the cases on self-organizing maps share."""

import torch
from torch import Tensor

from benchmarks.bench import median_seconds
from cbir.models import TSSOM
from cbir.training.loop import fit

EPOCHS = 10  # of every peer
FINAL_SIGMA = 0.7
VECTORS_SCORED = 3000


def timed_tssom(vectors: Tensor, side: int, times: int) -> tuple[float, Tensor]:
    """The median seconds of `cbir.training.fit` for the whole tree, and the bottom codebook."""
    fit(TSSOM(vectors.shape[1], [4]), vectors[:100], accelerator="cpu")  # Lightning's late imports
    som = TSSOM(vectors.shape[1], [level for level in (4, 16, 64, 256) if level <= side])
    return median_seconds(lambda: fit(som, vectors, accelerator="cpu"), times), som.codebook


def map_errors(vectors: Tensor, codebook: Tensor, side: int) -> str:
    """For the first vectors, which are in random order, each compared with every unit."""
    blocks = vectors[:VECTORS_SCORED].split(250)
    found = [torch.cdist(block, codebook).topk(2, largest=False) for block in blocks]
    units = torch.cat([block.indices for block in found])
    steps = torch.stack([units // side, units % side]).diff(dim=2).abs().amax(dim=(0, 2))
    distances = torch.cat([block.values[:, 0] for block in found])
    return f"error {distances.mean():.2f}, topographic {(steps > 1).float().mean():.3f}"
