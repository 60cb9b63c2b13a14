"""A pretrained vision transformer from timm, run once a photo for every stage that needs it."""

import logging
import math
import threading
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cbir.errors import CbirError, require_count

DINOV2 = "vit_small_patch14_dinov2.lvd142m"
SIDE = 168

_LOADING = threading.Lock()


class Tokens(NamedTuple):
    whole: Tensor  # (B, D): the class token
    patches: Tensor  # (B, rows, columns, D)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has it, which is two to three times as fast."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(False) else torch.float32
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


class Backbone(nn.Module):
    """uint8 (B, 3, H, W) -> `Tokens`. The photo keeps its shape, at about `side`^2 pixels.

    The weights are loaded, and if need be downloaded, when the first photo arrives.
    """

    stored = False

    def __init__(self, name: str = DINOV2, side: int = SIDE) -> None:
        super().__init__()
        self.name, self.side = name, require_count("the backbone's side", side, least=28)
        self.settings = {"name": name, "side": side}
        self._networks: dict[torch.device, Any] = {}

    def _network(self, device: torch.device) -> Any:
        with _LOADING:
            if device not in self._networks:
                self._networks[device] = _pretrained(self.name).to(device, fast_dtype(device))
        return self._networks[device]

    @torch.no_grad()
    def forward(self, pixels: Tensor) -> Tokens:
        network = self._network(pixels.device)
        patch = network.patch_embed.patch_size[0]
        count, stretch = self.side / patch, math.sqrt(pixels.shape[3] / pixels.shape[2])
        stretch = min(max(stretch, 1 / 2), 2)
        rows, columns = max(1, round(count / stretch)), max(1, round(count * stretch))
        size = rows * patch, columns * patch
        scaled = F.interpolate(pixels.float(), size, mode="bicubic", antialias=True).div_(255)
        mean, std = (
            scaled.new_tensor(network.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std")
        )
        tokens = network.forward_features(((scaled - mean) / std).to(fast_dtype(pixels.device)))
        patches = tokens[:, network.num_prefix_tokens :].float().unflatten(1, (rows, columns))
        return Tokens(tokens[:, 0].float(), patches)


def _pretrained(name: str) -> nn.Module:
    import timm
    from huggingface_hub import try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    # Weights that are on disk need no network, and no wait for one that is down.
    cached = try_to_load_from_cache(f"timm/{name}", "model.safetensors")
    source = {"file": cached} if isinstance(cached, str) else None
    try:
        return timm.create_model(
            name, pretrained=True, pretrained_cfg_overlay=source, dynamic_img_size=True
        ).eval()
    except Exception as error:  # the hub and its HTTP clients raise many types
        raise CbirError(
            f"cannot download the weights of {name} from huggingface.co ({type(error).__name__}); "
            "offline, use `--descriptors mpeg7`, or for regions `--weights classic`"
        ) from error
