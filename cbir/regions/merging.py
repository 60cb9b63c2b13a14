"""Merging of adjacent regions that share a texture, or are too alike for their size."""

import numpy as np

from cbir.models.kernels import Bytes, Doubles, Floats, Ids, kernel
from cbir.regions.ridges import MAX_TEXTURES, cluster_ridges

MAX_REGIONS = 255

# A merger costs the pair's dissimilarity, in colour units, times a power of its share of the
# photo, over a power of its border's length relative to its size.
MAX_COST = 0.155
SIZE_POWER = 0.7
CONTACT_POWER = 0.6
BASE_DISSIMILARITY = 1.0
LIGHTNESS_WEIGHT = 0.8
BORDER_WEIGHT = 0.5
ROUGHNESS_WEIGHT = 5.0
# Dissimilarity falls by this share for regions with all their ridges in the same textures.
TEXTURE_DISCOUNT = 0.5
# Ridges a pixel, under which a region counts as only partly textured.
FULL_DENSITY = 0.2

# The columns of a region's sums over its pixels, and of a border's.
AREA, COLOUR, ROUGHNESS, RIDGES, TEXTURES = 0, 1, 4, 5, 6
LENGTH, STRENGTH = 0, 1


def merge_regions(
    labels: Ids, colour: Floats, strength: Floats, ridges: Bytes, surroundings: Floats
) -> Bytes:
    """Merges the cheapest pair until all cost too much and at most MAX_REGIONS remain.

    `colour` is (3, H, W), `surroundings` is from `describe_surroundings`, and the rest are (H, W).
    The merged regions are numbered from 0.
    """
    flat, count = labels.ravel().astype(np.intp), int(labels.max()) + 1
    planes = None, *colour.reshape(3, -1), np.sqrt(strength).ravel()
    slots = flat[ridges.ravel() > 0] * MAX_TEXTURES + cluster_ridges(ridges, surroundings)
    textures = np.bincount(slots, minlength=count * MAX_TEXTURES).reshape(count, -1)
    totals = [np.bincount(flat, plane, count) for plane in planes]
    sums = np.column_stack([*totals, textures.sum(1), textures])
    pairs, borders = _find_borders(labels, strength, count)
    owners = np.arange(count, dtype=np.int32)
    _agglomerate(sums, pairs, borders, labels.size, owners)
    while (owners != owners[owners]).any():
        owners = owners[owners]
    return np.unique(owners, return_inverse=True)[1].astype(np.uint8).take(labels)


def _find_borders(labels: Ids, strength: Floats, count: int) -> tuple[Ids, Doubles]:
    """The adjacent pairs (E, 2), and the length and summed edge strength of their borders."""
    keys, strengths = [], []
    for ids, plane in (labels, strength), (labels.T, strength.T):
        differ = ids[1:] != ids[:-1]
        one, other = ids[1:][differ].astype(np.int64), ids[:-1][differ]
        keys.append(np.minimum(one, other) * count + np.maximum(one, other))
        strengths.append(np.maximum(plane[1:], plane[:-1])[differ])
    unique, border = np.unique(np.concatenate(keys), return_inverse=True)
    sums = np.bincount(border), np.bincount(border, np.concatenate(strengths))
    return np.stack(np.divmod(unique, count), 1).astype(np.int32), np.stack(sums, 1, dtype=float)


@kernel(error_model="numpy")
def _cost(one: Doubles, other: Doubles, border: Doubles, pixels: int) -> float:
    def gap(column: int) -> float:
        return one[column] / one[AREA] - other[column] / other[AREA]

    colour = (LIGHTNESS_WEIGHT * gap(COLOUR)) ** 2 + gap(COLOUR + 1) ** 2 + gap(COLOUR + 2) ** 2
    dissimilarity = BASE_DISSIMILARITY + np.sqrt(colour) + ROUGHNESS_WEIGHT * abs(gap(ROUGHNESS))
    dissimilarity += BORDER_WEIGHT * border[STRENGTH] / border[LENGTH]

    per_ridge = 1 / max(one[RIDGES], FULL_DENSITY * one[AREA])
    other_per_ridge = 1 / max(other[RIDGES], FULL_DENSITY * other[AREA])
    shared = 0.0
    for texture in range(TEXTURES, len(one)):
        shared += min(one[texture] * per_ridge, other[texture] * other_per_ridge)
    dissimilarity *= 1 - TEXTURE_DISCOUNT * shared

    size = one[AREA] * other[AREA] / (one[AREA] + other[AREA])
    contact = border[LENGTH] / np.sqrt(size)
    return dissimilarity * (size / pixels) ** SIZE_POWER / contact**CONTACT_POWER


@kernel()
def _agglomerate(sums: Doubles, pairs: Ids, borders: Doubles, pixels: int, owners: Ids) -> None:
    """Points `owners` of each absorbed region at its absorber. The other arrays are used up."""
    live = len(pairs)
    costs = np.empty(live)
    for pair in range(live):
        costs[pair] = _cost(sums[pairs[pair, 0]], sums[pairs[pair, 1]], borders[pair], pixels)
    pair_with, neighbours = np.full(len(sums), -1), np.empty(len(sums), np.int64)

    for remaining in range(len(sums), 1, -1):
        cheapest, cost = 0, np.inf
        for pair in range(live):
            if costs[pair] < cost:
                cheapest, cost = pair, costs[pair]
        if cost > MAX_COST and remaining <= MAX_REGIONS:
            return
        kept, absorbed = pairs[cheapest, 0], pairs[cheapest, 1]
        owners[absorbed] = kept
        for column in range(sums.shape[1]):
            sums[kept, column] += sums[absorbed, column]

        # Leave one pair for each neighbour of the union, filling gaps from the end of the list.
        pair = found = 0
        while pair < live:
            one, other = pairs[pair, 0], pairs[pair, 1]
            has_one, has_other = owners[one] == kept, owners[other] == kept
            if not (has_one or has_other):
                pair += 1
                continue
            neighbour = other if has_one else one
            if has_one != has_other and pair_with[neighbour] < 0:
                pairs[pair, 0], pairs[pair, 1] = kept, neighbour
                pair_with[neighbour], neighbours[found] = pair, neighbour
                pair, found = pair + 1, found + 1
                continue
            live -= 1
            costs[pair] = costs[live]
            for column in range(2):
                if has_one != has_other:
                    borders[pair_with[neighbour], column] += borders[pair, column]
                pairs[pair, column] = pairs[live, column]
                borders[pair, column] = borders[live, column]
        for index in range(found):
            neighbour = neighbours[index]
            pair, pair_with[neighbour] = pair_with[neighbour], -1
            costs[pair] = _cost(sums[kept], sums[neighbour], borders[pair], pixels)
