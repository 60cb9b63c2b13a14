"""Colour bins by table look-up."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from cbir.descriptors.mpeg7 import channels


class ColorQuantizer(nn.Module):
    """Maps uint8 (B, 3, H, W) to uint8 bins (B, H, W) that are the sum of two terms.

    `hue_term(turn, spread)` is given spread = max - min of R, G and B, and the integer for which
    the hue is 60 * turn / spread degrees: 0 for grey, and 6 * spread, not 0, for pure red.
    `shade_term(high, low)` is given the max and the min. The first depends only on (R - G, G - B),
    so two small tables do the work of one with 2^24 entries.
    """

    by_differences: Tensor
    by_extremes: Tensor

    def __init__(
        self,
        hue_term: Callable[[Tensor, Tensor], Tensor],
        shade_term: Callable[[Tensor, Tensor], Tensor],
    ) -> None:
        super().__init__()
        differences = torch.arange(-255, 256, dtype=torch.int16)
        red, blue = differences[:, None], -differences  # relative to green
        high = torch.maximum(red, blue).clamp_(min=0)
        spread = high - torch.minimum(red, blue).clamp_(max=0)
        turn = torch.where(high == 0, 2 * spread + blue - red, 4 * spread + red)
        turn = torch.where(high == red, 6 * spread * (blue >= 0) - blue, turn)
        # Differences that no colour has give a spread over 255; their entries are never read.
        by_differences = hue_term(turn.int(), spread.clamp_(max=255).int())

        levels = torch.arange(256, dtype=torch.int32)
        by_extremes = shade_term(levels[:, None], torch.minimum(levels[:, None], levels))

        self.register_buffer("by_differences", by_differences.byte().flatten(), persistent=False)
        self.register_buffer("by_extremes", by_extremes.byte().flatten(), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        red, green, blue = channels(pixels, torch.int16)
        high = torch.maximum(torch.maximum(red, green), blue)
        low = torch.minimum(torch.minimum(red, green), blue)
        bins = _look_up(self.by_extremes, high, low, row_length=256)
        red_over_green, green_over_blue = red.sub_(green).add_(255), green.sub_(blue).add_(255)
        return bins.add_(_look_up(self.by_differences, red_over_green, green_over_blue, 511))


def _look_up(table: Tensor, row: Tensor, column: Tensor, row_length: int) -> Tensor:
    # On a CPU, a flat index_select is several times faster than table[row, column].
    index = column.int().add_(row.int(), alpha=row_length)
    return table.to(index.device).index_select(0, index.flatten()).view(index.shape)
