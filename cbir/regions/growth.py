"""Region growing from the peaks of the edges' distance transform."""

import numpy as np
from scipy import ndimage

from cbir.models.kernels import Doubles, Floats, Ids, Mask, kernel

# The largest colour differences between a new pixel and the boundary pixel that reaches it, and
# between it and the region's mean.
BOUNDARY_GATE = 7.0
MEAN_GATE = 13.0
# A pixel this far from any edge becomes a seed if the gates kept every deeper one from reaching it.
OPEN_DEPTH = 2
MIN_PIXELS = 4
# Speckle too fine for a seed to grow in is a region of its own if it fills a square this wide.
SPECKLE_SIDE = 7
LEFTOVER_GATES = (6.0, 10.0, 16.0, 28.0, np.inf)

FREE, WALL, FRAME = -1, -2, -3


def find_seeds(edges: Mask) -> Ids:
    """(H, W) -> (S, 2) rows and columns, by falling chessboard distance from edges and frame."""
    wide = ndimage.distance_transform_cdt(np.pad(~edges, 1), "chessboard")
    depth = deepest = wide[1:-1, 1:-1]
    for down, right in np.ndindex(3, 3):  # quicker than `ndimage.maximum_filter`
        deepest = np.maximum(deepest, wide[down:, right:][: len(depth), : depth.shape[1]])
    peaks = ~edges & (depth == deepest)
    chosen = np.flatnonzero(peaks | (depth >= OPEN_DEPTH))
    order = np.argsort(-depth.take(chosen).astype(np.int16), kind="stable")
    return np.stack(np.divmod(chosen[order].astype(np.int32), edges.shape[1]), 1)


def grow_regions(colour: Floats, edges: Mask) -> Ids:
    """Colour (3, H, W) and edges (H, W) -> 4-connected regions (H, W), numbered from 0.

    Each seed in turn floods as far as the gates allow, and never across an edge. The pixels left
    over, edges among them, then join the adjacent region that is nearest in colour.
    """
    # A frame lets the kernels take flat indices and check no bounds.
    labels = np.pad(np.where(edges, WALL, FREE).astype(np.int32), 1, constant_values=FRAME)
    flat, stride = labels.reshape(-1), labels.shape[1]
    colours = np.pad(colour, ((0, 0), (1, 1), (1, 1))).reshape(3, -1)
    steps = np.array([-stride, -1, 1, stride])
    rows, columns = find_seeds(edges).T
    seeds = (rows + 1) * stride + columns + 1
    means, queue = np.empty((len(flat), 3)), np.empty_like(flat)
    count = _flood(colours, flat, steps, seeds, BOUNDARY_GATE, MEAN_GATE, means, queue)

    inner = labels[1:-1, 1:-1]
    patches, patch_count = ndimage.label(ndimage.minimum_filter(inner < 0, SPECKLE_SIDE))
    if patch_count:
        speckled = patches > 0
        ids = patches[speckled] - 1
        sums = np.transpose([np.bincount(ids, plane[speckled]) for plane in colour])
        means[count : count + patch_count] = sums / np.bincount(ids)[:, None]
        inner[speckled] = count + ids

    for gate in LEFTOVER_GATES:
        leftovers = np.flatnonzero((flat == FREE) | (flat == WALL))
        _adopt(colours, flat, steps, np.concatenate([leftovers, leftovers[::-1]]), means, gate)
    return inner.copy()


@kernel()
def _flood(
    colours: Floats,
    labels: Ids,
    steps: Ids,
    seeds: Ids,
    boundary_gate: float,
    mean_gate: float,
    means: Doubles,
    queue: Ids,
) -> int:
    """Fills in `labels` and `means`, and returns the number of regions."""
    region = 0
    for seed in seeds:
        if labels[seed] != FREE:
            continue
        labels[seed], queue[0] = region, seed
        for channel in range(3):
            means[region, channel] = colours[channel, seed]
        done, size = 0, 1
        while done < size:
            boundary = queue[done]
            done += 1
            for step in steps:
                pixel = boundary + step
                if labels[pixel] != FREE:
                    continue
                to_boundary = to_mean = 0.0
                for channel in range(3):
                    to_boundary += (colours[channel, pixel] - colours[channel, boundary]) ** 2
                    to_mean += (colours[channel, pixel] - means[region, channel]) ** 2
                if to_boundary <= boundary_gate**2 and to_mean <= mean_gate**2:
                    labels[pixel], queue[size] = region, pixel
                    size += 1
                    for channel in range(3):
                        change = colours[channel, pixel] - means[region, channel]
                        means[region, channel] += change / size
        if size >= MIN_PIXELS:
            region += 1
        else:
            for member in range(size):
                labels[queue[member]] = WALL  # too few pixels: leave them over, and unseeded
    return region


@kernel()
def _adopt(
    colours: Floats, labels: Ids, steps: Ids, leftovers: Ids, means: Doubles, gate: float
) -> None:
    for pixel in leftovers:
        if labels[pixel] >= 0:
            continue
        nearest = gate**2
        for step in steps:
            region = labels[pixel + step]
            if region >= 0:
                distance = 0.0
                for channel in range(3):
                    distance += (colours[channel, pixel] - means[region, channel]) ** 2
                if distance < nearest:
                    nearest, labels[pixel] = distance, region
