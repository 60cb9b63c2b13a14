"""The low-pass filter that spreads relevance over a map."""

import torch
from torch import Tensor, nn

from cbir.errors import require_number


class FeedbackConvolution(nn.Module):
    """Spreads (..., rows, columns) fields with the separable triangle (L - |i|) / L.

    A length L is in units, and 1 changes nothing. Several lengths give a blend of triangles, each
    weighted by its length: a sharp peak with a long tail. The kernel is renormalised where the
    border cuts it, so each unit's value is shared out whole and a field keeps its sum.
    """

    def __init__(self, *lengths: float) -> None:
        super().__init__()
        self.lengths = [require_number("a kernel's length", one, 1, 1e6) for one in lengths or (8,)]

    def forward(self, fields: Tensor) -> Tensor:
        if not fields.is_floating_point():
            fields = fields.float()
        down, across = (self.profiles(side, fields) for side in fields.shape[-2:])
        return (down.mT @ (fields[..., None, :, :] @ across)).sum(dim=-3)

    def profiles(self, side: int, like: Tensor) -> Tensor:
        """(lengths, side, side): what each position along one axis gives to every other.

        A mark at (y, x) spreads as the sum, over the lengths, of row y's outer product with row x.
        """
        positions = torch.arange(side, device=like.device, dtype=like.dtype)
        lengths = like.new_tensor(self.lengths)[:, None, None]
        triangles = (lengths - (positions[:, None] - positions).abs()).clamp_(min=0)
        return triangles / triangles.sum(dim=2, keepdim=True) * (lengths / lengths.sum()).sqrt()

    def extra_repr(self) -> str:
        return ", ".join(f"{length:g}" for length in self.lengths)
