"""Descriptors that words can be compared with."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cbir.descriptors.prior import DEEP
from cbir.models import siglip
from cbir.regions.parts import TOKENS


class PooledTokens(nn.Module):
    """float16 (B, 768): SigLIP's unit photo vector, from the pass that also gives the parts."""

    algorithm = "SigLIPPooledTokens"
    prior = DEEP._replace(whitening=0.25)
    inputs: tuple[str, ...] = (TOKENS,)

    is_on_disk = staticmethod(siglip.is_on_disk)

    @staticmethod
    def encode_text(phrases: Sequence[str], device: torch.device) -> Tensor:
        """The (phrases, D) text vectors, whose products with the photos' vectors are logits."""
        return siglip.embed_phrases(phrases, device)

    def forward(self, tokens: siglip.Tokens) -> Tensor:
        return tokens.whole.half()


class SigLIP(siglip.Tower):
    """float16 (B, 768): SigLIP's unit vector, from pixels, for an index without parts."""

    algorithm = "SigLIP"
    stored = True
    prior = DEEP
    is_on_disk, encode_text = (
        staticmethod(siglip.is_on_disk),
        staticmethod(PooledTokens.encode_text),
    )

    def forward(self, pixels: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(pixels).whole.half()
