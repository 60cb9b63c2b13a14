"""Free words as an anchor, scored against the photos' SigLIP vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from weakref import ref

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.models import siglip

DESCRIPTOR = "siglip"
MAX_CHARACTERS = 500
LOGITS_IN_A_LARGE_DIFFERENCE = 10
TEXTS_REMEMBERED = 16
CORE_SECONDS_A_PHOTO = 0.25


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
        if DESCRIPTOR not in collection.descriptors:
            raise CbirError(how_to_add_words(len(collection)))
        return _logits(self.text, ref(collection))[rows] / LOGITS_IN_A_LARGE_DIFFERENCE


@lru_cache(TEXTS_REMEMBERED)
def _logits(text: str, of: ref[Collection]) -> Tensor:
    """Every round needs these again. The reference is weak, so an old collection can go."""
    collection = of()
    assert collection is not None
    typed = " ".join(text.encode(errors="replace").decode().split())
    (phrase,) = siglip.embed_phrases([typed], collection.device)
    return collection.scan(DESCRIPTOR, lambda vectors: vectors.float() @ phrase)


def how_to_add_words(photos: int, folder: str = "DIR", presets: Sequence[str] = ("full",)) -> str:
    minutes = max(1, round(photos * CORE_SECONDS_A_PHOTO / torch.get_num_threads() / 60))
    install = "" if siglip.installed() else f"`{siglip.INSTALL}` and then "
    return (
        f"this index cannot search by free words; {install}`cbir index {folder} --descriptors "
        f"{','.join([*presets, DESCRIPTOR])}` adds them, for a one-time download of 1.5 GB and "
        f"about {minutes:,} min on this CPU"
    )
