"""Discrete ridge features, and their clustering into textures."""

import numpy as np
import torch
from torch import Tensor

from cbir.models.kernels import Bytes, Floats, Ids, kernel
from cbir.regions.planes import opposite_neighbours, smooth

ORIENTATIONS = 4
MIN_CONTRAST = 1.5
MAX_TEXTURES = 32
# In colour units; an orientation that fills the neighbourhood counts as DENSITY_WEIGHT of them.
TEXTURE_RADIUS = 14.0
DENSITY_WEIGHT = 40.0


def find_ridges(lightness: Tensor) -> Tensor:
    """Pixels lighter, or darker, than both their neighbours along some direction: (B, H, W).

    0 is no ridge; 1 to 4 is a vertical, rising, horizontal or falling one. A step is not a ridge.
    """
    ridges = torch.zeros_like(lightness, dtype=torch.uint8)
    best = torch.full_like(lightness, MIN_CONTRAST)
    neighbours = opposite_neighbours(lightness)
    for direction, (before, after) in enumerate(neighbours):
        crest, trough = lightness - before.maximum(after), before.minimum(after) - lightness
        # A line has contrast in three directions, but only one of them is square to its length.
        ahead, behind = neighbours[(direction + 2) % ORIENTATIONS]
        contrast = crest.maximum(trough) - (2 * lightness - ahead - behind).abs() / 8
        ridges = ridges.maximum((contrast > best).byte() * (direction + 1))
        best = best.maximum(contrast)
    return ridges


def describe_surroundings(colour: Tensor, ridges: Tensor) -> Tensor:
    """The colour and each orientation's density around every second pixel: (B, 7, H / 2, W / 2)."""
    kinds = torch.arange(1, ORIENTATIONS + 1, dtype=torch.uint8, device=ridges.device)
    densities = (ridges[:, None] == kinds[:, None, None]).byte().float() * DENSITY_WEIGHT
    return smooth(smooth(smooth(torch.cat([colour, densities], 1), stride=2)), reach=2)


def cluster_ridges(ridges: Bytes, surroundings: Floats) -> Ids:
    """The texture of each ridge pixel of one photo, in raster order, below MAX_TEXTURES."""
    rows, columns = np.nonzero(ridges)
    features = np.ascontiguousarray(surroundings[:, rows // 2, columns // 2].T)
    textures = np.empty(len(features), np.int32)
    centres = np.zeros((len(surroundings), MAX_TEXTURES), np.float32)
    _leader_clustering(
        features, TEXTURE_RADIUS, centres, np.zeros(MAX_TEXTURES, np.int32), textures
    )
    return textures


@kernel()
def _leader_clustering(
    features: Floats, radius: float, centres: Floats, sizes: Ids, textures: Ids
) -> None:
    """Leader clustering: a feature moves the nearest centre within `radius`, or founds one."""
    count, distances = 0, np.empty(len(sizes))
    for index in range(len(features)):
        distances[:] = 0
        for axis in range(len(centres)):
            value = features[index, axis]
            for texture in range(len(sizes)):  # the unused ones too, which suits vector units
                distances[texture] += (value - centres[axis, texture]) ** 2
        nearest, least = 0, np.inf
        for texture in range(count):
            if distances[texture] < least:
                nearest, least = texture, distances[texture]
        if least > radius**2 and count < len(sizes):
            nearest = count
            count += 1
        textures[index] = nearest
        sizes[nearest] += 1
        for axis in range(len(centres)):
            change = features[index, axis] - centres[axis, nearest]
            centres[axis, nearest] += change / sizes[nearest]
