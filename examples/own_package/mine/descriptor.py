from torch import Tensor, nn
from torch.nn import functional as F


class TinyImage(nn.Module):
    """uint8 (B, 3, H, W) -> (B, 3 * side * side): the photo, shrunk."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, pixels: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(pixels.float(), self.side).flatten(1)
