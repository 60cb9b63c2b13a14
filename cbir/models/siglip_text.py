"""SigLIP's text transformer, run straight from its file.

Importing transformers to do this takes several times as long as the search that waits for it.
"""

from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional as F

PREFIX, HEAD_WIDTH, EPSILON = "text_model.", 64, 1e-6


class TextTower:
    """(B, tokens) ids -> (B, D). On the CPU its 1.1 GB of float32 weights are mapped, not read."""

    def __init__(self, file: Path, device: torch.device) -> None:
        with safe_open(file, "pt") as opened:
            names = [name for name in opened.keys() if name.startswith(PREFIX)]  # noqa: SIM118
            weights = {name.removeprefix(PREFIX): opened.get_tensor(name) for name in names}
            self.logit_scale = opened.get_tensor("logit_scale").exp().item()
        self._vocabulary = weights.pop("embeddings.token_embedding.weight")  # 786 MB, on the CPU
        self._weights = {name: one.to(device) for name, one in weights.items()}
        self._layers = sum(name.endswith("fc1.weight") for name in weights)

    def __call__(self, ids: Tensor) -> Tensor:
        positions = self._weights["embeddings.position_embedding.weight"]
        tokens = self._vocabulary[ids].to(positions.device) + positions
        for number in range(self._layers):
            is_last = number == self._layers - 1  # and only its last token is read
            tokens = self._layer(f"encoder.layers.{number}", tokens, slice(-is_last, None))
        return self._linear("head", self._norm("final_layer_norm", tokens[:, -1]))

    def _layer(self, name: str, tokens: Tensor, wanted: slice) -> Tensor:
        normed = self._norm(f"{name}.layer_norm1", tokens)
        queries, keys, values = (
            self._linear(f"{name}.self_attn.{kind}_proj", source)
            .unflatten(2, (-1, HEAD_WIDTH))
            .transpose(1, 2)  # (B, heads, tokens, HEAD_WIDTH)
            for kind, source in (("q", normed[:, wanted]), ("k", normed), ("v", normed))
        )
        mixed = F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        tokens = tokens[:, wanted] + self._linear(f"{name}.self_attn.out_proj", mixed)
        wide = self._linear(f"{name}.mlp.fc1", self._norm(f"{name}.layer_norm2", tokens))
        return tokens + self._linear(f"{name}.mlp.fc2", F.gelu(wide, approximate="tanh"))

    def _linear(self, name: str, values: Tensor) -> Tensor:
        return F.linear(values, self._weights[f"{name}.weight"], self._weights[f"{name}.bias"])

    def _norm(self, name: str, values: Tensor) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return F.layer_norm(values, weight.shape, weight, bias, EPSILON)
