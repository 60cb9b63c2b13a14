"""An image whose header has been read, and whose pixels something other than Pillow makes."""

from collections.abc import Callable
from typing import Any

from PIL import Image


class DeferredImage(Image.Image):
    """An image that takes its mode, pixels and new `info` from `decode` when first loaded.

    `memory` is about how many bytes `decode` needs.
    """

    def __init__(
        self,
        size: tuple[int, int],
        decode: Callable[[], Image.Image],
        memory: int,
        info: dict[Any, Any],
    ) -> None:
        if min(size) <= 0:
            raise ValueError("the image has no pixels")
        super().__init__()
        self._size, self._mode, self.info, self.memory = size, "RGB", info, memory
        self._decode: Callable[[], Image.Image] | None = decode

    def load(self) -> "Image.core.PixelAccess | None":
        if self._decode:
            decode, self._decode = self._decode, None
            decoded = decode()
            decoded.load()
            self.im, self._mode, self._size = decoded.im, decoded.mode, decoded.size
            self.palette, self.info = decoded.palette, decoded.info | self.info
        return super().load()
