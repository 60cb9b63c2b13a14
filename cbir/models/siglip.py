"""SigLIP 2, which puts photos and words in one space. Its two halves load separately."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from cbir.errors import CbirError
from cbir.models.pretrained import downloaded, fast_dtype, loaded_once

SIGLIP = "google/siglip2-base-patch16-224"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
TEMPLATES = ("{}", "a photo of {}.")
TOKENS = 64
INSTALL = 'pip install ".[text]"'


def installed() -> bool:
    return find_spec("transformers") is not None


def require_installed() -> None:
    if not installed():
        raise CbirError(f"SigLIP needs the text extra: {INSTALL}")


def _folder() -> Path:
    require_installed()
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return downloaded(SIGLIP, FILES)


@loaded_once
def vision_network(device: torch.device) -> Any:
    folder = _folder()
    from transformers import SiglipModel

    return SiglipModel.from_pretrained(folder).vision_model.to(device, fast_dtype(device)).eval()


@loaded_once
def _text_network(device: torch.device) -> tuple[Any, Any, float]:
    """It stays in float32, where its 1.1 GB of weights are mapped from disk and not copied."""
    folder = _folder()
    from tokenizers import Tokenizer
    from transformers import SiglipModel

    model = SiglipModel.from_pretrained(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(TOKENS)
    tokenizer.enable_padding(length=TOKENS, pad_id=tokenizer.token_to_id("<pad>"))
    return model.text_model.to(device).eval(), tokenizer, model.logit_scale.exp().item()


def see(pixels: Tensor) -> Any:
    """The vision network's outputs for uint8 (B, 3, H, W)."""
    vision = vision_network(pixels.device)
    side = vision.config.image_size
    scaled = F.interpolate(pixels.float(), (side, side), mode="bilinear", antialias=True)
    return vision((scaled / 127.5 - 1).to(fast_dtype(pixels.device)))


@torch.no_grad()
def embed_phrases(phrases: Sequence[str], device: torch.device) -> Tensor:
    """(phrases, D) on the CPU, scaled so that a product with a photo's unit vector is a logit."""
    network, tokenizer, scale = _text_network(device)
    texts = [template.format(phrase.lower()) for phrase in phrases for template in TEMPLATES]
    ids = torch.tensor([text.ids for text in tokenizer.encode_batch(texts)], device=device)
    embedded = F.normalize(network(ids).pooler_output, dim=1)
    means = embedded.view(len(phrases), len(TEMPLATES), -1).mean(dim=1)
    return (F.normalize(means, dim=1) * scale).cpu()
