"""SigLIP 2, which puts photos and words in one space. Its two halves load separately."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.models.devices import fast_dtype
from cbir.models.downloads import downloaded, on_disk, revision_number
from cbir.models.packed_linear import with_packed_weights
from cbir.models.pretrained import loaded_once
from cbir.models.siglip_text import TextTower

SIGLIP = "google/siglip2-base-patch16-224"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
TEMPLATES = ("{}", "a photo of {}.")


class Tokens(NamedTuple):
    whole: Tensor  # (B, D), of unit length
    values: Tensor  # (B, side, side, D): what the pooling head reads from each patch


class Tower(nn.Module):
    """uint8 (B, 3, H, W) -> `Tokens`, for the stages that share one pass."""

    algorithm = "SigLIPTower"
    stored = False
    slow = True

    def __init__(self) -> None:
        super().__init__()
        self.settings, self.version = {"name": SIGLIP}, revision_number(SIGLIP)

    def download(self) -> None:
        downloaded(SIGLIP, FILES)

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tokens:
        vision = vision_network(pixels.device)
        size, attention = [vision.config.image_size] * 2, vision.head.attention
        scaled = F.interpolate(pixels.float(), size, mode="bilinear", antialias=True)
        outputs = vision((scaled / 127.5 - 1).to(fast_dtype(pixels.device)))
        weight, bias = (
            one.chunk(3)[2] for one in (attention.in_proj_weight, attention.in_proj_bias)
        )
        values = F.linear(outputs.last_hidden_state, weight, bias).float()
        side = math.isqrt(values.shape[1])
        whole = F.normalize(outputs.pooler_output.float(), dim=1)
        return Tokens(whole, values.unflatten(1, (side, side)))


def is_on_disk() -> bool:
    return on_disk(SIGLIP, FILES) is not None


@loaded_once
def vision_network(device: torch.device) -> Any:
    folder = downloaded(SIGLIP, FILES)
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.SiglipModel.from_pretrained(folder)
    vision = model.vision_model.to(device, fast_dtype(device)).eval()
    with_packed_weights(vision.encoder)
    return vision


@loaded_once
def _text_network(device: torch.device) -> tuple[TextTower, Any]:
    from cbir.models.siglip_tokens import TextTokenizer

    folder = downloaded(SIGLIP, FILES)
    return TextTower(folder / "model.safetensors", device), TextTokenizer(folder / "tokenizer.json")


@torch.no_grad()
def pooled(values: Tensor) -> Tensor:
    """Unit float32 (..., D): the rest of the pooling head, for means of `Tokens.values`."""
    head = vision_network(values.device).head
    mixed = head.attention.out_proj(values.to(fast_dtype(values.device)))
    return F.normalize((mixed + head.mlp(head.layernorm(mixed))).float(), dim=-1)


@torch.no_grad()
def embed_phrases(phrases: Sequence[str], device: torch.device) -> Tensor:
    """(phrases, D) on the CPU, scaled so that a product with a photo's unit vector is a logit."""
    network, tokenizer = _text_network(device)
    texts = [template.format(phrase.lower()) for phrase in phrases for template in TEMPLATES]
    pieces = tokenizer(texts)
    ids, lengths = zip(*((one.ids, sum(one.attention_mask)) for one in chain(*pieces)), strict=True)
    vectors = F.normalize(network(torch.tensor(ids)), dim=1).cpu() * torch.tensor(lengths)[:, None]
    sums = [own.sum(dim=0) for own in vectors.split([*map(len, pieces)])]
    embedded = F.normalize(torch.stack(sums), dim=1)
    means = embedded.view(len(phrases), len(TEMPLATES), -1).mean(dim=1)
    return F.normalize(means, dim=1) * float(network.logit_scale)
