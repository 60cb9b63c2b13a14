"""A descriptor that words can be compared with."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.models import siglip


class SigLIP(nn.Module):
    """uint8 (B, 3, H, W) -> float16 (B, 768), of unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.settings = {"name": siglip.SIGLIP}

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tensor:
        return F.normalize(siglip.see(pixels).pooler_output.float(), dim=1).half()
