"""Vectors at four bits a value, and region properties at eight."""

from functools import cache

import torch
from torch import Tensor

STEP = 0.335  # the best for 16 levels of a normal variable, in its deviations
LARGEST_PROPERTY = 6
CODED_AT_ONCE = 16  # photos, whose parts then stay in the cache


def rotated(vectors: Tensor) -> Tensor:
    """The Hadamard transform of (..., D), which evens out values and is its own inverse."""
    block = vectors.shape[-1] & -vectors.shape[-1]
    return (vectors.unflatten(-1, (-1, block)) @ _hadamard(block).to(vectors.device)).flatten(-2)


def encoded(vectors: Tensor) -> Tensor:
    """The uint8 (..., D / 2) four-bit codes of unit vectors (..., D)."""
    levels = (rotated(vectors) * vectors.shape[-1] ** 0.5 / STEP).floor().clamp(-8, 7) + 8
    high, low = levels.byte().chunk(2, dim=-1)
    return high * 16 + low


def decoded(codes: Tensor) -> Tensor:
    """The float32 (..., D) vectors that codes stand for, still `rotated`."""
    levels = torch.cat([codes >> 4, codes & 15], dim=-1).float()
    return levels.sub_(7.5).mul_(STEP / levels.shape[-1] ** 0.5)


def products_with(codes: Tensor, vector: Tensor) -> Tensor:
    """(B, ...): the products of a (D,) vector with what (B, ..., D / 2) codes stand for."""
    scaled = rotated(vector) * (STEP / len(vector) ** 0.5)
    high, low = scaled.chunk(2)
    products = [
        (some >> 4).float() @ high + (some & 15).float() @ low
        for some in codes.split(CODED_AT_ONCE)
    ]
    return torch.cat(products) - 7.5 * scaled.sum()


def compressed(properties: Tensor) -> Tensor:
    """Properties as int8 square roots, whose steps are finest near 0, where most lie."""
    roots = (properties.float().abs() / LARGEST_PROPERTY).sqrt().clamp(max=1)
    return (127 * roots.copysign(properties)).round().to(torch.int8)


def expanded(codes: Tensor) -> Tensor:
    """The properties that `compressed` codes stand for."""
    roots = codes / 127
    return roots * roots.abs() * LARGEST_PROPERTY


@cache
def _hadamard(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1, device="cpu")
    half = _hadamard(size // 2) / 2**0.5
    return torch.cat([torch.cat([half, half], dim=1), torch.cat([half, -half], dim=1)])
