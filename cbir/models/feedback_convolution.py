"""The low-pass filter that spreads relevance over a map."""

import torch
from torch import Tensor, nn

from cbir.errors import require_number


class FeedbackConvolution(nn.Module):
    """Spreads (..., rows, columns) fields with the separable triangle (L - |i|) / L.

    `length` is L, in units; 1 changes nothing. The kernel is renormalised where the border cuts
    it, so each unit's value is shared out whole and a field keeps its sum.
    """

    def __init__(self, length: float = 8) -> None:
        super().__init__()
        self.length = require_number("the kernel's length", length, 1)

    def _shares(self, side: int, like: Tensor) -> Tensor:
        """(side, side): what each position along one axis gives to every other."""
        positions = torch.arange(side, device=like.device, dtype=like.dtype)
        triangle = (self.length - (positions[:, None] - positions).abs()).clamp_(min=0)
        return triangle / triangle.sum(dim=1, keepdim=True)

    def forward(self, fields: Tensor) -> Tensor:
        if not fields.is_floating_point():
            fields = fields.float()
        rows, columns = fields.shape[-2:]
        return self._shares(rows, fields).T @ (fields @ self._shares(columns, fields))

    def extra_repr(self) -> str:
        return f"length={self.length:g}"
