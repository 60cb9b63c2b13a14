"""Region maps, stored as PNG files' bytes."""

import io

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn


class EncodedRegionMap(nn.Module):
    inputs = ("segmentation",)

    def forward(self, segmentation: Tensor) -> list[Tensor]:
        encoded = []
        for region_map in segmentation[:, 0].cpu():
            file = io.BytesIO()
            Image.fromarray(region_map.numpy()).save(file, "PNG", compress_level=1)
            encoded.append(torch.frombuffer(bytearray(file.getbuffer()), dtype=torch.uint8))
        return encoded


def decode_region_map(encoded: Tensor) -> Tensor:
    """uint8 (H, W)."""
    with Image.open(io.BytesIO(encoded.cpu().numpy().tobytes()), formats=["PNG"]) as image:
        return torch.from_numpy(np.array(image))
