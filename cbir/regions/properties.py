"""The properties of each region, which the category classifiers take as input."""

from itertools import accumulate

import torch
from torch import Tensor, nn

from cbir.regions.codes import compressed
from cbir.regions.colour_statistics import HISTOGRAM_BINS, MOMENT_COLUMNS, describe_colour
from cbir.regions.geometry import POSITION_COLUMNS, SHAPE_COLUMNS, describe_geometry
from cbir.regions.planes import cache_sized_chunks, require_rgb_batch, to_lab
from cbir.regions.runs import Runs
from cbir.regions.tally import Tally
from cbir.regions.texture_statistics import TEXTURE_COLUMNS, describe_ridges, describe_texture

_WIDTHS = {
    "colour_histogram": HISTOGRAM_BINS,
    "colour_covariance": MOMENT_COLUMNS,
    "texture": TEXTURE_COLUMNS,
    "shape": SHAPE_COLUMNS,
    "position": POSITION_COLUMNS,
}
FIELDS: dict[str, slice] = {
    name: slice(end - width, end)
    for (name, width), end in zip(_WIDTHS.items(), accumulate(_WIDTHS.values()), strict=True)
}


class RegionProperties(nn.Module):
    """uint8 sRGB (B, 3, H, W) and its segmentation -> B float16 tensors (R, 128), a row a region.

    `FIELDS` names the groups of columns; `describe_colour`, `describe_ridges`, `describe_texture`
    and `describe_geometry` list them. Values are of the order of 1, and are not standardised. The
    work is done on the pixels' device, but for the sums of `describe_gradients`. The bins and
    scales are ours.
    """

    algorithm = "RegionProperties"
    inputs = ("pixels", "segmentation")

    def forward(self, pixels: Tensor, segmentation: Tensor) -> list[Tensor]:
        require_rgb_batch(pixels)
        if segmentation.dtype != torch.uint8 or segmentation.shape != pixels.shape:
            raise ValueError(
                f"expected a segmentation of uint8 {tuple(pixels.shape)}, "
                f"not {segmentation.dtype} {tuple(segmentation.shape)}"
            )
        batches = zip(cache_sized_chunks(pixels), cache_sized_chunks(segmentation), strict=True)
        return [rows for rgb, maps in batches for rows in _describe(rgb, *maps.unbind(1))]


def _describe(rgb: Tensor, labels: Tensor, edges: Tensor, ridges: Tensor) -> list[Tensor]:
    counts = [last + 1 for last in labels.amax((1, 2)).tolist()]
    tally = Tally.of(labels, counts)
    runs = Runs(labels, tally)
    fields = [
        *describe_colour(to_lab(rgb, torch.float32), tally, runs),
        describe_ridges(ridges, tally),
        describe_texture(rgb, labels, counts),
        *describe_geometry(labels, edges, runs),
    ]
    return list(torch.cat(fields, 1).half().split(counts))


class PropertyCodes(RegionProperties):
    """The properties as an index keeps them, in int8."""

    algorithm = "RegionProperties"

    def forward(self, pixels: Tensor, segmentation: Tensor) -> list[Tensor]:
        return [compressed(rows) for rows in super().forward(pixels, segmentation)]
