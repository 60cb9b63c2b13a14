"""Exact matrix products of bytes, which scan a table at the speed of memory."""

import torch
from torch import Tensor

from cbir.models.devices import multiplies_bytes_exactly

FEW_ROWS = 2
FLOATS_PER_CHUNK = {"cpu": 1 << 19, "cuda": 1 << 26}


def signed_products(vectors: Tensor, table: Tensor) -> Tensor:
    """int32 (Q, N), from int8 (Q, K) and (K, N)."""
    # `_int_mm` misreads the strides of a table with one row or column.
    if table.is_cpu and min(table.shape) > 1 and multiplies_bytes_exactly():
        return torch._int_mm(vectors, table)
    (nonzero,) = vectors.any(dim=0).nonzero(as_tuple=True)
    # To pick rows of a transposed table costs several times as much as to read it all.
    used = nonzero if len(nonzero) < len(table) and table.stride(1) == 1 else slice(None)
    parts = table.split(FLOATS_PER_CHUNK[table.device.type] // len(table), dim=1)
    probes = vectors[:, used].float()
    return torch.cat([probes @ part[used].float() for part in parts], dim=1).int()


def as_signed(values: Tensor) -> Tensor:
    """uint8 values less 128, which changes no distance between them."""
    return (values ^ 128).view(torch.int8)


def unsigned_products(vectors: Tensor, table: Tensor) -> Tensor:
    """int32 (Q, N), from uint8 (Q, K) and `as_signed` of uint8 (K, N)."""
    shift = vectors.sum(dim=1, keepdim=True, dtype=torch.int32)
    if len(vectors) == 1 and len(used := vectors[0].nonzero()[:, 0].tolist()) <= FEW_ROWS:
        products = (128 * shift).repeat(1, table.shape[1])  # as for a cell of one brush
        for row in used:
            products.add_(table[row], alpha=int(vectors[0, row]))
        return products
    digits = torch.cat([vectors >> 1, vectors & 1]).view(torch.int8)
    high, low = signed_products(digits, table).chunk(2)
    return low.add_(high, alpha=2).add_(shift, alpha=128)
