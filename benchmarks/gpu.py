"""Every CUDA test, then indexing, training and rounds on the GPU beside plain torch.

It needs no data and no network: photos are generated, and weights that are not on disk are random.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader

from benchmarks.bench import Row, in_own_process, print_rows, timed
from benchmarks.large_index import large_index, opened
from benchmarks.random_weights import cache_with_every_model
from cbir.api import Index
from cbir.datasets.demo import write_demo
from cbir.models import LBG, TSSOM, Quantiser, siglip
from cbir.models.downloads import downloaded
from cbir.progress import say
from cbir.training import run_passes

GPU = torch.device("cuda")
SCENES, COPIES, BATCH_SIZE = 250, 8, 64
VECTORS, DIM, PEER_PASSES = 1_000_000, 80, 10
PHOTOS_SEARCHED, ROUNDS, PER_ROUND = 200_000, 10, 20


def finished(work: Callable[[], object]) -> float:
    """Seconds until the GPU has done all that `work` asked of it."""
    torch.cuda.synchronize()
    return timed(work)[0] + timed(torch.cuda.synchronize)[0]


def write_photos(folder: Path) -> list[Path]:
    """Each scene is cropped in several ways, which is quicker than painting as many."""
    write_demo(folder / "scenes", SCENES)
    (folder / "photos").mkdir()
    for file in (folder / "scenes" / "images").iterdir():
        with Image.open(file) as scene:
            for copy in range(COPIES):
                cropped = scene.resize((640, 480), box=(copy, copy, *scene.size))
                cropped.save(folder / "photos" / f"{copy}-{file.name}")
    return sorted((folder / "photos").iterdir())


def _pixels(files: list[Path]) -> Tensor:
    from torchvision.transforms.functional import pil_to_tensor

    return torch.stack([pil_to_tensor(Image.open(file).resize((224, 224))) for file in files])


def indexing_row(folder: Path, files: list[Path]) -> Row:
    from transformers import SiglipModel

    Index.build(folder / "scenes", "best")  # imports and weights, which the peer leaves out too
    ours = finished(partial(Index.build, folder / "photos", "best"))
    network = SiglipModel.from_pretrained(downloaded(siglip.SIGLIP, siglip.FILES)).vision_model
    network.to(GPU).eval()

    @torch.inference_mode()
    def loop(some: list[Path], workers: int) -> None:
        loader: DataLoader = DataLoader(some, BATCH_SIZE, num_workers=workers, collate_fn=_pixels)  # type: ignore[arg-type]
        for pixels in loader:
            network(pixels.to(GPU) / 127.5 - 1).pooler_output.cpu()

    loop(files[:BATCH_SIZE], 0)
    theirs = finished(partial(loop, files, 0))
    name, peer = f"indexing {len(files):,} photos with `best`", "transformers loop, SigLIP 2 alone"
    return Row(name, ours, peer, theirs, as_cost=True)


def exhaustive_passes(vectors: Tensor, units: int) -> None:
    """The searches and means of a batch SOM or of k-means, with no neighbourhood to smooth."""
    codebook = vectors[:units].clone()
    for _ in range(PEER_PASSES):
        best = torch.cat([torch.cdist(part, codebook).argmin(1) for part in vectors.split(16_384)])
        sums = torch.zeros_like(codebook).index_add_(0, best, vectors)
        codebook = sums / torch.bincount(best, minlength=units).clamp(min=1)[:, None]


def training_rows() -> Iterator[Row]:
    generator = torch.Generator().manual_seed(0)
    spreads = torch.arange(1, DIM + 1) ** -0.5
    vectors = (torch.randn(VECTORS, DIM, generator=generator) * spreads).to(GPU)
    models: dict[str, Callable[[], Quantiser]] = {
        "TS-SOM 256x256": lambda: TSSOM(DIM, [4, 16, 64, 256]),
        "LBG, 4,096 bins": lambda: LBG(DIM, 4096),
    }
    for name, make in models.items():
        units = len(run_passes(make(), vectors[:100_000]).codebook)
        ours = finished(partial(run_passes, make(), vectors))
        theirs = finished(partial(exhaustive_passes, vectors, units))
        yield Row(f"{name}, {VECTORS:,} x {DIM}", ours, f"{PEER_PASSES} passes of `cdist`", theirs)


def round_seconds(index: Index, method: str) -> float:
    session, seconds = index.session(like=index.paths[0], method=method), []
    for _ in range(ROUNDS):
        taken, hits = timed(partial(session.next, PER_ROUND))
        session.mark(hits[::2], hits[1::2])
        seconds.append(taken)
    return median(seconds)


def round_rows(folder: Path) -> Iterator[Row]:
    index = opened(large_index(folder / "scenes", PHOTOS_SEARCHED, folder / "large"))
    vectors = torch.cat([index.vectors(name).float() for name in index.descriptors], dim=1)

    def ridge_and_scan() -> None:
        marked, grades = vectors[:200], torch.arange(200.0, device=GPU) % 2
        weights = torch.linalg.solve(marked @ marked.T + torch.eye(200, device=GPU), grades)
        (vectors @ (weights @ marked)).topk(PER_ROUND).indices.tolist()

    theirs = median(finished(ridge_and_scan) for _ in range(ROUNDS))
    for method in ("adaptive", "picsom"):
        name = f"{method} round, {len(index):,} photos"
        yield Row(name, round_seconds(index, method), "ridge regression and a scan", theirs)


def all_rows(folder: Path) -> list[Row]:
    rows = []
    for make in (
        lambda: [indexing_row(folder, write_photos(folder))],
        training_rows,
        partial(round_rows, folder),
    ):
        for row in make():
            say("  " + " | ".join(filter(None, row.cells())))
            rows.append(row)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--no-tests", action="store_true")
    given = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: torch finds no CUDA GPU")
    tests = [sys.executable, "-m", "pytest", "-q", "-m", "cuda", "--ignore=tests/app/server"]
    failed = not given.no_tests and subprocess.run(tests, cwd=Path(__file__).parents[1]).returncode
    with tempfile.TemporaryDirectory() as folder:
        cache = cache_with_every_model(Path(folder, "weights"))
        os.environ.update(HF_HUB_CACHE=str(cache), XDG_DATA_HOME=folder)
        say(f"On {torch.cuda.get_device_name()}, with {torch.get_num_threads()} threads")
        print_rows(in_own_process(all_rows, Path(folder)))
    if failed:
        sys.exit("error: some CUDA tests failed")


if __name__ == "__main__":
    main()
