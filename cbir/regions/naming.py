"""Model labels: SigLIP 2 names a region when its pooling head attends to that region alone."""

import json
from collections.abc import Sequence
from importlib.resources import files

import torch
from torch import Tensor, nn

from cbir.models import siglip
from cbir.regions.parts import TOKENS
from cbir.regions.pooling import region_means

EMBEDDINGS = "region_embeddings"


def naming_stages() -> dict[str, nn.Module]:
    return {TOKENS: siglip.Tower(), EMBEDDINGS: RegionEmbeddings()}


class RegionEmbeddings(nn.Module):
    """float16 (R, D) a photo: each region's unit vector, comparable with `embed_phrases`."""

    algorithm = "RegionEmbeddings"
    inputs = (TOKENS, "segmentation")

    def forward(self, tokens: siglip.Tokens, segmentation: Tensor) -> list[Tensor]:
        photos = zip(segmentation[:, 0], tokens.values, strict=True)
        return [siglip.pooled(region_means(*photo)).half() for photo in photos]


def vocabulary() -> dict[str, dict[str, list[str]]]:
    """Things that a region may be: their `phrases`, `is` and `maybe` categories and `keywords`."""
    return json.loads((files("cbir.regions") / "vocabulary.json").read_text("utf-8"))


def concept_logits(
    embeddings: Tensor, concepts: Sequence[Sequence[str]], device: torch.device
) -> Tensor:
    """(N, concepts) logits, in which a concept goes by the best of its phrases."""
    texts = siglip.embed_phrases([phrase for phrases in concepts for phrase in phrases], device)
    logits = torch.cat([part.float() @ texts.T for part in embeddings.split(8192)])
    best = [
        part.amax(dim=1) for part in logits.split([len(phrases) for phrases in concepts], dim=1)
    ]
    return torch.stack(best, dim=1)
