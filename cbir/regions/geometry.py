"""The shape and position of each region."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.regions.runs import Runs

SHAPE_COLUMNS = 9
POSITION_COLUMNS = 13


def describe_geometry(labels: Tensor, edges: Tensor, runs: Runs) -> tuple[Tensor, Tensor]:
    """Ids and edges (B, H, W) -> shapes (R, 9) and positions (R, 13).

    Pixels are unit squares, and lengths are relative to the root of the photo's area. The shape is:

    - 0..1: log10 of the area and of the boundary's length, the photo's frame included;
    - 2: log of that length over a square's of the same area;
    - 3..4: the shares of the boundary that are horizontal, and that lie on an edge;
    - 5..6: the second moments (xx - yy) and 2 xy, over (xx + yy), with y downwards;
    - 7: log of the major axis over the minor;
    - 8: the area over that of a rectangle with the same second moments.

    The position is the share of the region in each nonant, row by row; then its centroid's x and y,
    its top and its bottom, from 0 to 1 across the photo.
    """
    height, width = size = runs.size
    length, middle, row = runs.length, runs.left + (runs.length - 1) / 2, runs.row
    nonants = runs.by_region(_in_nonants(runs))
    area = nonants.sum(0)
    # The last term of xx is the variance along a run.
    terms = middle, row, middle**2 + length**2 / 12, row**2 + 1 / 12, middle * row
    x, y, xx, yy, xy = runs.by_region(length * term for term in terms) / area
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y
    stretch = torch.hypot(xx - yy, 2 * xy)
    major, minor = (xx + yy + stretch) / 2, (xx + yy - stretch) / 2
    sides = *map(runs.along, _count_sides(labels, edges)), torch.full_like(length, 2)
    horizontal, on_edge, vertical = runs.by_region(sides)
    boundary = horizontal + vertical
    shape = [
        torch.log10(area / size.numel()),
        torch.log10(boundary / size.numel() ** 0.5),
        torch.log(boundary / (4 * area.sqrt())),
        horizontal / boundary,
        on_edge / boundary,
        (xx - yy) / (xx + yy),
        2 * xy / (xx + yy),
        torch.log(major / minor) / 2,
        area / (12 * torch.sqrt(major * minor)),
    ]
    position = [
        *nonants / area,
        (x + 0.5) / width,
        (y + 0.5) / height,
        1 - runs.greatest(height - row) / height,
        runs.greatest(row + 1) / height,
    ]
    return torch.stack(shape, 1), torch.stack(position, 1)


def _in_nonants(runs: Runs) -> list[Tensor]:
    """How many of each run's pixels have their centres in each nonant, row by row."""
    height, width = runs.size
    right, third = runs.left + runs.length, (6 * runs.row + 3) // (2 * height)
    cuts = pairwise((width * cut + 1) // 3 for cut in range(4))
    across = [right.clamp(*span) - runs.left.clamp(*span) for span in cuts]
    return [part * (third == down) for down in range(3) for part in across]


def _count_sides(labels: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
    """Of each pixel's sides that bound its region, how many are horizontal, and on an edge."""
    # Each side between two pixels, or on the frame, is looked at once and counted for both.
    across = F.pad(labels.diff(dim=1).clamp_(max=1), (0, 0, 1, 1), value=1)
    upright = F.pad(labels.diff(dim=2).clamp_(max=1), (1, 1), value=1)
    walls = F.pad(edges, (1, 1, 1, 1))
    floors = across & (walls[:, :-1, 1:-1] | walls[:, 1:, 1:-1])
    posts = upright & (walls[:, 1:-1, :-1] | walls[:, 1:-1, 1:])
    on_edge = floors[:, :-1] + floors[:, 1:] + posts[..., :-1] + posts[..., 1:]
    return across[:, :-1] + across[:, 1:], on_edge
