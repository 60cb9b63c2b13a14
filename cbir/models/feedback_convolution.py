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
        rows, columns = fields.shape[-2:]
        blend = torch.zeros_like(fields)
        for length in self.lengths:
            down = _shares(rows, length, fields).T * (length / sum(self.lengths))
            blend += down @ (fields @ _shares(columns, length, fields))
        return blend

    def extra_repr(self) -> str:
        return ", ".join(f"{length:g}" for length in self.lengths)


def _shares(side: int, length: float, like: Tensor) -> Tensor:
    """(side, side): what each position along one axis gives to every other."""
    positions = torch.arange(side, device=like.device, dtype=like.dtype)
    triangle = (length - (positions[:, None] - positions).abs()).clamp_(min=0)
    return triangle / triangle.sum(dim=1, keepdim=True)
