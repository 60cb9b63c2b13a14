"""What the MPEG-7 descriptors have in common."""

import torch
from torch import Tensor, nn

from cbir.models.devices import keep_freed_memory

# A CPU works through a batch this many pixels at a time, so that temporaries stay in its cache.
CPU_CHUNK_PIXELS = 200_000


class Mpeg7Descriptor(nn.Module):
    """Maps uint8 RGB photos (B, 3, H, W), of any size and strides, to (B, `dim`) of `dtype`.

    A photo's vector does not depend on the rest of its batch, and a call changes no state.
    """

    dim: int
    dtype: torch.dtype = torch.uint8

    def forward(self, pixels: Tensor) -> Tensor:
        check_pixels(pixels)
        batch, _, height, width = pixels.shape
        if batch == 0:
            return pixels.new_empty((0, self.dim), dtype=self.dtype)
        keep_freed_memory()
        step = max(1, CPU_CHUNK_PIXELS // (height * width)) if pixels.is_cpu else batch
        measurements = torch.cat([self.measure(chunk) for chunk in pixels.split(step)])
        return self.encode(measurements).to(self.dtype)

    def measure(self, pixels: Tensor) -> Tensor:
        """The pass over the pixels: (B, 3, H, W) to a small summary (B, ...)."""
        raise NotImplementedError

    def encode(self, measurements: Tensor, /) -> Tensor:
        """The summaries of the whole batch to its (B, `dim`) whole-numbered values."""
        raise NotImplementedError


def check_pixels(pixels: Tensor) -> None:
    if not isinstance(pixels, Tensor):
        raise ValueError(f"pixels must be a torch.Tensor, not {type(pixels).__name__}")
    if pixels.dtype != torch.uint8:
        raise ValueError(f"pixels must be uint8 (0..255), not {pixels.dtype}")
    if pixels.ndim != 4 or pixels.shape[1] != 3 or 0 in pixels.shape[2:]:
        raise ValueError(
            f"pixels must have shape (B, 3, H, W) with H, W >= 1, not {tuple(pixels.shape)}"
        )


def channels(pixels: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
    """Contiguous (B, H, W) copies of red, green and blue, which the caller may overwrite."""
    red, green, blue = (
        plane.to(dtype, memory_format=torch.contiguous_format, copy=True)
        for plane in pixels.unbind(1)
    )
    return red, green, blue


def divide(values: Tensor, divisor: float) -> Tensor:
    """The correctly rounded float64 quotient.

    Given a plain number, CUDA multiplies by its reciprocal, which settles ties differently.
    """
    return values.double() / values.new_full((), divisor, dtype=torch.float64)
