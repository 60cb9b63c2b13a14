"""Our regions beside scikit-image's felzenszwalb: the accuracy they allow, and their CPU time.

python -m benchmarks.segmentation --regions DIR --photos DIR [--split val]
"""

import argparse
import csv
import math
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.segmentation import felzenszwalb

from cbir.regions.properties import RegionProperties
from cbir.regions.segmentation import Segmenter

UNLABELLED = 0
# The best of eleven pairs tried on training photos, at about our region count.
SIGMA = 0.8
MIN_SIZE = 280
SEARCH_PHOTOS = 60
COUNT_TOLERANCE = 0.02

Segment = Callable[[np.ndarray], np.ndarray]


def read(path: Path, mode: str | None = "RGB") -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image.convert(mode) if mode else image)


def as_batch(photo: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(photo).permute(2, 0, 1)[None]


def our_regions(photo: np.ndarray) -> np.ndarray:
    return Segmenter()(as_batch(photo))[0, 0].numpy()


def score(segment: Segment, examples: list[tuple[np.ndarray, np.ndarray]]) -> tuple[float, float]:
    """The mean region count, and the pixel accuracy when each region takes its majority label."""
    regions = correct = labelled = 0
    for photo, mask in examples:
        ids, known = segment(photo).astype(np.intp), mask != UNLABELLED
        count = int(ids.max()) + 1
        votes = np.bincount(ids[known] * 256 + mask[known], minlength=count * 256)
        regions += count
        correct += int(votes.reshape(count, 256).max(1).sum())
        labelled += int(known.sum())
    return regions / len(examples), correct / labelled


def matched_peer(
    examples: list[tuple[np.ndarray, np.ndarray]], target: float, sigma: float, min_size: int
) -> tuple[float, float, float]:
    """The scale that gives `target` regions a photo, and its `score`. A sample gets it close."""
    scale = 100.0
    for chosen in examples[:: max(1, len(examples) // SEARCH_PHOTOS)], examples:
        for _ in range(6):
            peer = partial(felzenszwalb, scale=scale, sigma=sigma, min_size=min_size)
            count, accuracy = score(peer, chosen)
            found = scale, count, accuracy
            if math.isclose(count, target, rel_tol=COUNT_TOLERANCE):
                break
            scale *= (count / target) ** 1.8  # the count falls about as the root of the scale
    return found


def milliseconds(photos: list[np.ndarray], peer: Segment) -> np.ndarray:
    """CPU time a photo of segmenting, describing and the peer. They take turns, to share noise."""
    segmenter, properties = Segmenter(), RegionProperties()
    clocks = []
    for photo in [photos[0], *photos]:  # the first compiles the kernels
        pixels, started = as_batch(photo), time.process_time()
        segmentation, segmented = segmenter(pixels), time.process_time()
        properties(pixels, segmentation)
        described = time.process_time()
        peer(photo)
        clocks.append((started, segmented, described, time.process_time()))
    return 1000 * np.diff(clocks[1:]).mean(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--regions", type=Path, required=True, help="a folder with manifest.csv")
    parser.add_argument("--photos", type=Path, required=True, help="a folder of JPEG files to time")
    parser.add_argument("--split", choices=("train", "val", "test"), default="test")
    parser.add_argument("--timed", type=int, default=100, metavar="N", help="photos to time")
    parser.add_argument("--sigma", type=float, default=SIGMA, help="of felzenszwalb")
    parser.add_argument("--min-size", type=int, default=MIN_SIZE, help="of felzenszwalb")
    args = parser.parse_args()
    root = args.regions.expanduser()
    files = sorted(args.photos.expanduser().rglob("*"))
    paths = [path for path in files if path.suffix.lower() in (".jpg", ".jpeg")]
    if not paths or args.timed < 1:
        parser.error(f"no JPEG files to time in {args.photos}")
    if not (root / "manifest.csv").is_file():
        parser.error(f"no manifest.csv in {root}")
    with (root / "manifest.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == args.split]
    if not rows:
        parser.error(f"no {args.split} photos in {root}")

    torch.set_num_threads(1)
    examples = [(read(root / row["image"]), read(root / row["mask"], None)) for row in rows]
    count, accuracy = score(our_regions, examples)
    scale, peer_count, peer_accuracy = matched_peer(examples, count, args.sigma, args.min_size)
    print(f"{len(rows)} {args.split} photos, each region given its majority label")
    print(f"{'':16}{'regions':>10}{'accuracy':>10}")
    print(f"{'cbir':16}{count:10.1f}{accuracy:10.4f}")
    settings = f"scale {scale:.0f}, sigma {args.sigma}, min_size {args.min_size}"
    print(f"{'felzenszwalb':16}{peer_count:10.1f}{peer_accuracy:10.4f}   {settings}")

    photos = [read(path) for path in paths[:: max(1, len(paths) // args.timed)][: args.timed]]
    peer = partial(felzenszwalb, scale=scale, sigma=args.sigma, min_size=args.min_size)
    segmenting, describing, peer_time = milliseconds(photos, peer)
    print(f"\n{len(photos)} photos, CPU ms a photo on one thread")
    print(f"{'segmentation':16}{segmenting:10.1f}\n{'properties':16}{describing:10.1f}")
    print(f"{'felzenszwalb':16}{peer_time:10.1f}")
    print(f"both together are {peer_time / (segmenting + describing):.1f} times as fast")


if __name__ == "__main__":
    main()
