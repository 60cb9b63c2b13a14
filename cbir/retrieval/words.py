"""Free words, scored against the photos and their parts by a descriptor that reads text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.regions.codes import decoded, rotated
from cbir.regions.parts import PART_CODES, PARTS

PRESET = "things"  # the one that adds words
EARLY_WORDS = "early words"  # the key of what stands in while that preset is being computed
REMEDY = "`cbir index DIR --descriptors best` adds them"
MAX_CHARACTERS = 500
LOGITS_IN_A_LARGE_DIFFERENCE, THE_SAME_WITH_PARTS = 10, 6
CORE_SECONDS_A_PHOTO = 0.15


@dataclass(frozen=True)
class Words:
    """An anchor, such as `a red bus at night`."""

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or not self.text.strip():
            raise CbirError("the text to search for is empty")
        if len(self.text) > MAX_CHARACTERS:
            raise CbirError(f"the text may have at most {MAX_CHARACTERS} characters")

    def score(self, collection: Collection, rows: Tensor) -> Tensor:
        scale = THE_SAME_WITH_PARTS if has_parts(collection) else LOGITS_IN_A_LARGE_DIFFERENCE
        return logits(collection, self.text)[rows] / scale


def has_parts(collection: Collection) -> bool:
    return PART_CODES in collection.stages


def logits(collection: Collection, text: str) -> Tensor:
    """(N,): the mean of the whole photo's and its best part's, if the index has parts."""
    if early := collection.derived.get(EARLY_WORDS):
        return collection.derived.kept(
            ("words", text), lambda: early.logits(text), 4 * len(collection)
        )
    whole = whole_logits(collection, text)
    return (
        (whole + part_logits(collection, text).amax(dim=1)) / 2 if has_parts(collection) else whole
    )


def whole_logits(collection: Collection, text: str) -> Tensor:
    def scan() -> Tensor:
        phrase = _phrase(collection, text)
        return collection.scan(text_descriptor(collection), lambda block: block.float() @ phrase)

    return collection.derived.kept(("words", text), scan, 4 * len(collection))


def part_logits(collection: Collection, text: str) -> Tensor:
    """(N, PARTS)."""

    def scan() -> Tensor:
        phrase = rotated(_phrase(collection, text))
        return collection.scan(
            PART_CODES, lambda block: torch.cat([decoded(one) @ phrase for one in block.split(32)])
        )

    return collection.derived.kept(("parts", text), scan, 4 * PARTS * len(collection))


def phrase_vector(encoder: Any, text: str, device: torch.device) -> Tensor:
    phrase = " ".join(text.encode(errors="replace").decode().split())
    return encoder.encode_text([phrase], device)[0]


def _phrase(collection: Collection, text: str) -> Tensor:
    encoder, kept = collection.modules[text_descriptor(collection)], collection.derived.kept
    device = collection.device
    return kept(("phrase", text), lambda: phrase_vector(encoder, text, device).to(device), 1 << 12)


def require_words(collection: Collection, remedy: str = REMEDY) -> None:
    if early := collection.derived.get(EARLY_WORDS):
        early.require()
    else:
        text_descriptor(collection, remedy)


def text_descriptor(collection: Collection, remedy: str = REMEDY) -> str:
    """The first descriptor that has a text encoder."""
    for name in collection.descriptors:
        if hasattr(collection.modules[name], "encode_text"):
            return name
    cost = cost_of_words(len(collection))
    raise CbirError(f"this index cannot search by free words; {remedy}, for {cost}")


def with_words(presets: Sequence[str]) -> list[str]:
    names = [name for name in presets if name not in ("siglip", PRESET)]
    if {"full", "best"} & set(names):
        return list(dict.fromkeys("best" if name == "full" else name for name in names))
    return [*names, PRESET]


def cost_of_words(photos: int) -> str:
    minutes = max(1, round(photos * CORE_SECONDS_A_PHOTO / torch.get_num_threads() / 60))
    return f"a one-time download of 1.5 GB and about {minutes:,} min on this CPU"
