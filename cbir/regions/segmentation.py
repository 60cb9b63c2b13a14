"""Segmentation by edges, region growing and texture, after section 2 of Town and Sinclair."""

import numpy as np
import torch
from torch import Tensor, nn

from cbir.models.kernels import Bytes, Floats, Mask
from cbir.regions.edges import find_maxima, link_edges
from cbir.regions.growth import grow_regions
from cbir.regions.merging import MAX_REGIONS, merge_regions
from cbir.regions.planes import cache_sized_chunks, require_rgb_batch, to_lab
from cbir.regions.resampling import enlarge_along_colours, resample_nearest, shrink, size_of_area
from cbir.regions.ridges import describe_surroundings, find_ridges
from cbir.regions.tally import Tally

# Larger photos are segmented at this many pixels, so one set of thresholds serves every size.
WORKING_AREA = 192 * 128
# Shading changes lightness within a surface far more than it changes hue.
CHROMA_WEIGHT = 1.25


class Segmenter(nn.Module):
    """uint8 sRGB (B, 3, H, W) -> uint8 (B, 3, H, W): region ids, edges and ridges.

    A photo's ids run from 0 to R - 1, largest region first, with none empty and R at most 255.
    Edges are 0 or 1. Ridges are 0 for none, or 1 to 4 for vertical, rising, horizontal and falling.
    The dense steps run on the input's device. Between them, a batch visits the CPU once for the
    sequential ones: hysteresis, region growing, the clustering of ridges, and merging.

    The paper gives no thresholds: those of every step are ours, chosen on training photos.
    """

    algorithm = "Segmenter"
    stored = False

    def forward(self, pixels: Tensor) -> Tensor:
        require_rgb_batch(pixels)
        maps = [_segment(photos) for photos in cache_sized_chunks(pixels)]
        return torch.cat(maps) if maps else torch.empty_like(pixels)


def _segment(rgb: Tensor) -> Tensor:
    shape, small = rgb.shape[2:], rgb
    if shape.numel() > WORKING_AREA:
        small = shrink(rgb, size_of_area(shape, WORKING_AREA))
    colour = to_lab(small)
    colour[:, 1:] *= CHROMA_WEIGHT
    ridges = find_ridges(colour[:, 0])
    dense = colour, *find_maxima(colour), ridges, describe_surroundings(colour, ridges)

    found = np.stack(list(map(_find_regions, *(planes.cpu().numpy() for planes in dense))))
    labels, edges = torch.from_numpy(found).to(rgb.device).unbind(1)

    if small is not rgb:
        labels = enlarge_along_colours(labels, small, rgb)
        edges, ridges = resample_nearest(edges, shape), resample_nearest(ridges, shape)
    return torch.stack([_largest_first(labels), edges, ridges], 1)


def _find_regions(
    colour: Floats, maxima: Mask, strength: Floats, ridges: Bytes, surroundings: Floats
) -> Bytes:
    """The sequential steps, for one photo: its region ids and its edges, (2, H, W)."""
    edges = link_edges(maxima, strength)
    labels = merge_regions(grow_regions(colour, edges), colour, strength, ridges, surroundings)
    return np.stack([labels, edges])


def _largest_first(labels: Tensor) -> Tensor:
    tally = Tally.of(labels, [MAX_REGIONS] * len(labels))
    order = tally.counts().view(len(labels), -1).argsort(dim=1, descending=True, stable=True)
    return tally.spread(order.argsort(dim=1).byte().flatten())
