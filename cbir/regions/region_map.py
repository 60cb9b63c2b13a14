"""Region maps, stored as the bytes of lossless WebP files."""

import io

import torch
from PIL import Image
from torch import Tensor, nn

from cbir.photos.spots import read_region_map


class EncodedRegionMap(nn.Module):
    algorithm = "EncodedRegionMap"
    inputs = ("segmentation",)

    def forward(self, segmentation: Tensor) -> list[Tensor]:
        encoded = []
        for region_map in segmentation[:, 0].cpu():
            file = io.BytesIO()
            Image.fromarray(region_map.numpy()).save(
                file, "WEBP", lossless=True, quality=25, method=1
            )
            encoded.append(torch.frombuffer(bytearray(file.getbuffer()), dtype=torch.uint8))
        return encoded


def decode_region_map(encoded: Tensor) -> Tensor:
    """The uint8 (H, W) region ids in a stored map."""
    return torch.from_numpy(read_region_map(encoded.cpu().numpy().tobytes()))
