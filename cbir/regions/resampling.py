"""Photos and region maps at another size, with the same bits on every device."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.regions.planes import framed, look_up

_ONE = 1 << 22  # in Pillow's fixed point
_MIXED = 255  # no region has this id


def size_of_area(shape: Sequence[int], area: int) -> list[int]:
    """The height and width in the proportions of `shape` that hold about `area` pixels."""
    zoom = math.sqrt(area / math.prod(shape))
    return [max(1, round(length * zoom)) for length in shape]


def axes_in_turn(shape: Sequence[int], size: Sequence[int]) -> tuple[int, int]:
    """The order in which Pillow resizes the axes, which matters as it rounds after each."""
    rows_lost, columns_lost = shape[0] - size[0], shape[1] - size[1]
    return (-2, -1) if rows_lost > max(0, 2 * columns_lost) else (-1, -2)


def shrink(rgb: Tensor, size: Sequence[int]) -> Tensor:
    """uint8 (B, 3, H, W) at a smaller `size`: Pillow's Hamming filter, which torchvision lacks."""
    for axis in axes_in_turn(rgb.shape[2:], size):
        lines = rgb.movedim(axis, 0)
        taps, weights = (part.to(rgb.device) for part in _hamming(len(lines), size[axis]))
        table = lines.contiguous().flatten(1).double()
        sums = F.embedding_bag(taps, table, mode="sum", per_sample_weights=weights)
        rgb = sums.add_(0.5).byte().view(-1, *lines.shape[1:]).movedim(0, axis)
    return rgb.contiguous()


@lru_cache(maxsize=1024)
def _hamming(length: int, shorter: int) -> tuple[Tensor, Tensor]:
    """The pixels (shorter, T) under each window, and their weights, rounded as Pillow's are."""
    scale = length / shorter
    centres = (np.arange(shorter)[:, None] + 0.5) * scale
    taps = (centres - scale + 0.5).astype(int).clip(min=0) + np.arange(math.ceil(2 * scale))
    x = (taps - centres + 0.5) / scale
    weights = np.sinc(x) * (np.float32(0.54) + np.float32(0.46) * np.cos(np.pi * x))
    weights *= (abs(x) < 1) & (taps < length)
    weights = np.floor(weights / weights.sum(1, keepdims=True) * _ONE + 0.5) / _ONE
    return torch.from_numpy(taps.clip(max=length - 1)), torch.from_numpy(weights)


def nearest_positions(wanted: int, given: int, device: torch.device | None = None) -> Tensor:
    """For each of `wanted` equal parts of a side, which of `given` parts holds its middle."""
    return (2 * torch.arange(wanted, device=device) + 1) * given // (2 * wanted)


def resample_nearest(planes: Tensor, size: Sequence[int]) -> Tensor:
    """(B, H, W) -> (B, *size), each pixel taking the value under its centre.

    torchvision's `NEAREST_EXACT` leaves a centre that lies between two pixels to rounding errors.
    """
    rows, columns = (
        nearest_positions(new, old, planes.device)
        for old, new in zip(planes.shape[1:], size, strict=True)
    )
    return _pick(planes, rows, columns)


def _pick(planes: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    return planes.gather(2, columns.expand(*planes.shape[:2], -1)).index_select(1, rows)


def enlarge_along_colours(coarse: Tensor, small: Tensor, rgb: Tensor) -> Tensor:
    """The ids (B, h, w) of the photos `small`, at the size of the same photos `rgb` (B, 3, H, W).

    Each pixel takes the id of the closest in colour of the four coarse pixels around it.
    """
    ids, colours = framed(coarse), framed(small)
    rows, columns = (
        ((torch.arange(new, device=rgb.device).double() + 0.5) * (old / new) + 0.5).long()
        for old, new in zip(coarse.shape[1:], rgb.shape[2:], strict=True)
    )
    first = ids[:, :-1, :-1]
    mixed = (first ^ ids[:, :-1, 1:]) | (first ^ ids[:, 1:, :-1]) | (first ^ ids[:, 1:, 1:])
    labels = _pick(first.masked_fill(mixed.bool(), _MIXED), rows, columns)

    photo, y, x = (labels == _MIXED).nonzero().int().T
    pixels = (photo * rgb.shape[2] + y) * rgb.shape[3] + x
    height, width = ids.shape[1:]
    corner = (photo * height + look_up(rows.int(), y)) * width + look_up(columns.int(), x)
    corners = torch.stack([corner + step for step in (0, 1, width, width + 1)])
    distances = torch.zeros_like(corners)
    for near, own in zip(colours.unbind(1), rgb.unbind(1), strict=True):
        change = look_up(near, corners).int().sub_(look_up(own, pixels).int())
        distances.addcmul_(change, change)
    # The least key has the least distance, then the earliest corner; its low byte is the id.
    order = torch.arange(4, dtype=torch.int32, device=rgb.device)[:, None]
    keys = distances.mul_(1024).add_(256 * order).add_(look_up(ids, corners))
    labels.view(-1)[pixels] = (keys.amin(0) & 255).byte()
    return labels
