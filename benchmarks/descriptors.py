"""CPU time of the MPEG-7 descriptors on one thread, beside Pillow's decoding of the same photos.

python -m benchmarks.descriptors --photos DIR
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from cbir import descriptors

MPEG7 = (
    descriptors.ScalableColor,
    descriptors.ColorStructure,
    descriptors.ColorLayout,
    descriptors.DominantColor,
    descriptors.EdgeHistogram,
    descriptors.RegionShape,
)
DECODE = "JPEG decode"


def same_shape_batches(paths: list[Path], batch_size: int) -> Iterator[list[Path]]:
    by_size = defaultdict(list)
    for path in paths:
        with Image.open(path) as image:
            by_size[image.size].append(path)
    for group in by_size.values():
        for first in range(0, len(group), batch_size):
            yield group[first : first + batch_size]


def decode(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def measure(paths: list[Path], batch_size: int, planar: bool) -> dict[str, float]:
    """Process CPU seconds for each step. They take turns, so that noise falls on all alike."""
    seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        started = time.process_time()
        yield
        seconds[name] += time.process_time() - started

    modules = [descriptor() for descriptor in MPEG7]
    for batch in same_shape_batches(paths, batch_size):
        with timed(DECODE):
            images = [decode(path) for path in batch]
        stacked = np.stack([np.asarray(image) for image in images]).transpose(0, 3, 1, 2)
        if planar:
            with timed("planar copy"):
                stacked = np.ascontiguousarray(stacked)
        pixels = torch.from_numpy(stacked)
        for module in modules:
            with timed(type(module).__name__), torch.inference_mode():
                module(pixels)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True, help="a folder of JPEG files")
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth photo")
    parser.add_argument("--planar", action="store_true", help="copy to contiguous (B, 3, H, W)")
    args = parser.parse_args()
    if args.batch_size < 1 or args.every < 1:
        parser.error("--batch-size and --every must be at least 1")
    files = sorted(args.photos.expanduser().rglob("*"))
    paths = [path for path in files if path.suffix.lower() in (".jpg", ".jpeg")][:: args.every]
    if not paths:
        parser.error(f"no JPEG files in {args.photos}")

    torch.set_num_threads(1)
    seconds = measure(paths, args.batch_size, args.planar)
    seconds["all six"] = sum(seconds.values()) - seconds[DECODE]
    print(f"{len(paths)} photos in batches of {args.batch_size}, CPU time on one thread")
    print(f"{'':16}{'ms a photo':>12}{'x decode':>10}")
    for name, spent in seconds.items():
        print(f"{name:16}{1000 * spent / len(paths):12.3f}{spent / seconds[DECODE]:10.2f}")


if __name__ == "__main__":
    main()
