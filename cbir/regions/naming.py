"""Model labels: SigLIP 2 names a region when its pooling head attends to that region alone."""

import json
import threading
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.models.backbone import fast_dtype
from cbir.regions.pooling import overlaps
from cbir.regions.stages import BackboneSettings, region_stages

SIGLIP = "google/siglip2-base-patch16-224"
EMBEDDINGS = "region_embeddings"
TEMPLATES = ("{}", "a photo of {}.")

_LOADING = threading.Lock()


def naming_stages(backbone: BackboneSettings) -> dict[str, nn.Module]:
    if not find_spec("transformers"):
        raise CbirError('naming regions needs the text extra: pip install ".[text]"')
    return region_stages(backbone) | {EMBEDDINGS: RegionEmbeddings()}


@cache
def _pretrained(device: torch.device) -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModel.from_pretrained(SIGLIP)
        tokenizer = transformers.AutoTokenizer.from_pretrained(SIGLIP)
    except OSError as error:
        raise CbirError(f"cannot download {SIGLIP} from huggingface.co") from error
    return model.to(device, fast_dtype(device)).eval(), tokenizer


def _siglip(device: torch.device) -> tuple[Any, Any]:
    with _LOADING:
        return _pretrained(device)


class RegionEmbeddings(nn.Module):
    """Unit float16 (R, D) a photo, comparable with `embed_phrases`."""

    inputs = ("pixels", "segmentation")

    def forward(self, pixels: Tensor, segmentation: Tensor) -> list[Tensor]:
        vision = _siglip(pixels.device)[0].vision_model
        side, head = vision.config.image_size, vision.head
        cells = side // vision.config.patch_size
        scaled = F.interpolate(pixels.float(), (side, side), mode="bilinear", antialias=True)
        tokens = vision((scaled / 127.5 - 1).to(head.probe.dtype)).last_hidden_state
        embeddings = []
        for patches, region_map in zip(tokens[:, None], segmentation[:, 0], strict=True):
            bias = overlaps(region_map, cells, cells).log().mul_(2).to(patches.dtype)
            probes = head.probe.expand(-1, len(bias), -1)
            pooled = head.attention(probes, patches, patches, attn_mask=bias, need_weights=False)[0]
            pooled = pooled + head.mlp(head.layernorm(pooled))
            embeddings.append(F.normalize(pooled[0].float(), dim=1).half())
        return embeddings


@torch.no_grad()
def embed_phrases(phrases: Sequence[str], device: torch.device) -> Tensor:
    """(phrases, D) on the CPU, scaled so that a product with an embedding is a logit."""
    model, tokenizer = _siglip(device)
    texts = [template.format(phrase.lower()) for phrase in phrases for template in TEMPLATES]
    ids = tokenizer(
        texts, padding="max_length", max_length=64, truncation=True, return_tensors="pt"
    )
    embedded = model.text_model(ids.input_ids.to(device)).pooler_output.float()
    means = F.normalize(embedded, dim=1).view(len(phrases), len(TEMPLATES), -1).mean(dim=1)
    return (F.normalize(means, dim=1) * model.logit_scale.float().exp()).cpu()


def vocabulary() -> dict[str, dict[str, list[str]]]:
    """Things that a region may be: their `phrases`, `is` and `maybe` categories and `keywords`."""
    return json.loads((files("cbir.regions") / "vocabulary.json").read_text("utf-8"))


def concept_logits(
    embeddings: Tensor, concepts: Sequence[Sequence[str]], device: torch.device
) -> Tensor:
    """(N, concepts). A concept is a list of phrases, and goes by the one that fits best."""
    texts = embed_phrases([phrase for phrases in concepts for phrase in phrases], device)
    logits = torch.cat([part.float() @ texts.T for part in embeddings.split(8192)])
    best = [
        part.amax(dim=1) for part in logits.split([len(phrases) for phrases in concepts], dim=1)
    ]
    return torch.stack(best, dim=1)
