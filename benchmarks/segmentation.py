"""Our regions beside scikit-image's felzenszwalb: the accuracy they allow, and their CPU time."""

import csv
import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from skimage.segmentation import felzenszwalb

from benchmarks.bench import Bench, Row
from cbir.regions.properties import RegionProperties
from cbir.regions.segmentation import Segmenter

UNLABELLED = 0
# The best of eleven pairs tried on training photos, at about our region count.
SIGMA = 0.8
MIN_SIZE = 280
SEARCH_PHOTOS = 20
COUNT_TOLERANCE = 0.02

Segment = Callable[[np.ndarray], np.ndarray]


def read(path: Path, mode: str | None = "RGB") -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image.convert(mode) if mode else image)


def as_batch(photo: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(photo).permute(2, 0, 1)[None].contiguous()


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
    examples: list[tuple[np.ndarray, np.ndarray]], target: float
) -> tuple[Segment, float, float]:
    """The peer that gives `target` regions a photo, and its `score`. A sample gets it close."""
    scale = 100.0
    for chosen in examples[:: max(1, len(examples) // SEARCH_PHOTOS)], examples:
        for _ in range(6):
            peer = partial(felzenszwalb, scale=scale, sigma=SIGMA, min_size=MIN_SIZE)
            count, accuracy = score(peer, chosen)
            found = peer, count, accuracy
            if math.isclose(count, target, rel_tol=COUNT_TOLERANCE):
                break
            scale *= (count / target) ** 1.8  # the count falls about as the root of the scale
    return found


@torch.inference_mode()
def cpu_seconds(photos: list[np.ndarray], peer: Segment) -> np.ndarray:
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
    return np.diff(clocks[1:]).mean(0)


def run(bench: Bench) -> Iterator[Row]:
    torch.set_num_threads(1)
    torch.empty(30 << 20, dtype=torch.uint8)  # as in `in_parallel`, so that glibc keeps its pages
    root, every = bench.data / "regions", 1 if bench.full else 20
    with (root / "manifest.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "test"][::every]
    examples = [(read(root / row["image"]), read(root / row["mask"], None)) for row in rows]
    count, accuracy = score(our_regions, examples)
    peer, peer_count, peer_accuracy = matched_peer(examples, count)
    quality = (
        f"{accuracy:.1%} of the pixels of {len(rows)} test photos with {count:.1f} regions; "
        f"the peer {peer_accuracy:.1%} with {peer_count:.1f}"
    )
    photos = [read(path) for path in bench.photos("corel1k")[:: 10 if bench.full else 30]]
    segmenting, describing, theirs = cpu_seconds(photos, peer)
    peer_name = "scikit-image's felzenszwalb"
    yield Row("segmentation of a 384x256 photo, one thread", segmenting, peer_name, theirs, quality)
    yield Row(
        "the same, and region properties", segmenting + describing, f"{peer_name} alone", theirs
    )
