"""The properties of each region, which the category classifiers take as input."""

from itertools import accumulate

import numpy as np
import torch
from torch import Tensor, nn

from cbir.regions.codes import compressed
from cbir.regions.colour_statistics import HISTOGRAM_BINS, MOMENT_COLUMNS, describe_colour
from cbir.regions.geometry import POSITION_COLUMNS, SHAPE_COLUMNS, describe_geometry
from cbir.regions.planes import Bytes, interleaved_photos, to_lab
from cbir.regions.texture_statistics import TEXTURE_COLUMNS, describe_texture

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

    `FIELDS` names the groups of columns; `describe_colour`, `describe_texture` and
    `describe_geometry` list them. Values are of the order of 1, and are not standardised. The work
    is done on the CPU, a photo at a time, and the result is on the pixels' device. The bins
    and scales are ours.
    """

    algorithm = "RegionProperties"
    inputs = ("pixels", "segmentation")

    def forward(self, pixels: Tensor, segmentation: Tensor) -> list[Tensor]:
        photos = interleaved_photos(pixels)
        if segmentation.dtype != torch.uint8 or segmentation.shape != pixels.shape:
            raise ValueError(
                f"expected a segmentation of uint8 {tuple(pixels.shape)}, "
                f"not {segmentation.dtype} {tuple(segmentation.shape)}"
            )
        return [
            _describe(photo, *maps.copy()).to(pixels.device)
            for photo, maps in zip(photos, segmentation.cpu().numpy(), strict=True)
        ]


def _describe(rgb: Bytes, labels: Bytes, edges: Bytes, ridges: Bytes) -> Tensor:
    count = int(labels.max()) + 1
    fields = [
        *describe_colour(to_lab(rgb), labels, count),
        describe_texture(rgb, labels, ridges, count),
        *describe_geometry(labels, edges, count),
    ]
    return torch.from_numpy(np.hstack(fields).astype(np.float16))


class PropertyCodes(RegionProperties):
    """The properties as an index keeps them, in int8."""

    algorithm = "RegionProperties"

    def forward(self, pixels: Tensor, segmentation: Tensor) -> list[Tensor]:
        return [compressed(rows) for rows in super().forward(pixels, segmentation)]
