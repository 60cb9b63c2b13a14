"""The small copy of each photo that mosaics and contact sheets are made from."""

import io

import torch
from PIL import Image
from torch import Tensor, nn

THUMBNAIL = "thumbnail"
THUMBNAIL_SIDE = 256


class Thumbnail(nn.Module):
    """uint8 (B, 3, H, W) -> the bytes of B JPEG files."""

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return [self._encode(photo) for photo in pixels.cpu()]

    @staticmethod
    def _encode(photo: Tensor) -> Tensor:
        image = Image.merge("RGB", [Image.fromarray(plane.numpy()) for plane in photo.contiguous()])
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.HAMMING)
        file = io.BytesIO()
        image.save(file, "JPEG", quality=80)
        return torch.frombuffer(bytearray(file.getbuffer()), dtype=torch.uint8)
