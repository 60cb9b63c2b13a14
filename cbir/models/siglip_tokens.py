"""SigLIP's tokenizer, cut down to the texts at hand.

Reading all its 580,000 merges takes longer than the search that waits for them. They are kept in
the cache as an array, and only those that can occur in the texts are handed to `tokenizers`.
"""

import json
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
import xxhash
from safetensors import SafetensorError
from tokenizers import Encoding, Tokenizer

LENGTH = 64


class TextTokenizer:
    def __init__(self, file: Path) -> None:
        arrays = _cached(file)
        self._merges = arrays["merges"]  # (M, 3) ids of the two parts and the whole, first first
        self._settings, self._tokens = json.loads(arrays["rest"].tobytes())
        self._ids = dict(zip(self._tokens, range(len(self._tokens)), strict=True))
        self._longest = max(map(len, self._tokens))
        added = [token["content"] for token in self._settings["added_tokens"]]
        self._always = ["<pad>", *added, *(f"<0x{byte:02X}>" for byte in range(256))]
        self._normalised = self._tokenizer([]).normalizer.normalize_str

    def __call__(self, texts: Sequence[str]) -> list[list[Encoding]]:
        """For each, its pieces of `LENGTH` ids: one, unless it is long."""
        pieces = {
            text[first : first + length]
            for text in map(self._normalised, texts)
            for first in range(len(text))
            for length in range(1, self._longest + 1)
        }
        tokenizer = self._tokenizer([*pieces])
        tokenizer.enable_truncation(LENGTH)
        tokenizer.enable_padding(length=LENGTH, pad_id=self._ids["<pad>"])
        return [[text, *text.overflowing] for text in tokenizer.encode_batch(texts)]

    def _tokenizer(self, pieces: list[str]) -> Any:
        ids = {one: self._ids[one] for one in (*self._always, *pieces) if one in self._ids}
        is_kept = np.zeros(len(self._tokens), bool)
        is_kept[[*ids.values()]] = True
        merges = self._merges[is_kept[self._merges[:, 2]]]
        pairs = [
            [self._tokens[at] for at in one[:2]] for one in merges[is_kept[merges].all(axis=1)]
        ]
        model = self._settings["model"] | {"vocab": ids, "merges": pairs}
        return Tokenizer.from_str(json.dumps(self._settings | {"model": model}))


def _cached(file: Path) -> dict[str, np.ndarray]:
    name = xxhash.xxh3_64_hexdigest(ascii((file.resolve(), file.stat().st_size)).encode())
    cached = platformdirs.user_cache_path("cbir", appauthor=False) / f"tokens-{name}.safetensors"
    with suppress(OSError, SafetensorError):
        return safetensors.numpy.load(cached.read_bytes())
    settings = json.loads(file.read_bytes())
    ids, pairs = settings["model"].pop("vocab"), settings["model"].pop("merges")
    arrays: dict[str, np.ndarray] = {
        "merges": np.array([(ids[a], ids[b], ids[a + b]) for a, b in pairs], np.int32),
        "rest": np.frombuffer(json.dumps([settings, sorted(ids, key=ids.get)]).encode(), np.uint8),
    }
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        unfinished = cached.with_suffix(f".{uuid.uuid4().hex}")
        unfinished.write_bytes(safetensors.numpy.save(arrays))
        unfinished.replace(cached)
    return arrays
