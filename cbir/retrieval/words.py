"""Free words, scored against the photos and their parts by a descriptor that reads text."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.regions.parts import PART_CODES
from cbir.retrieval.phrases import Phrase, estimating_directions

PRESET = "things"  # the one that adds words
EARLY_WORDS = "early words"  # the key of what stands in while that preset is being computed
REMEDY = "`cbir index DIR --descriptors best` adds them"
MAX_CHARACTERS = 500
PHOTOS_MATCHED_WHOLE = 100_000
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
        return logits(collection, self.text, rows) / _large_difference(collection)

    def estimate(self, collection: Collection) -> Tensor:
        phrase = phrase_of(collection, self.text)
        return phrase.estimated(phrase.logits).div_(_large_difference(collection))


def _large_difference(collection: Collection) -> float:
    return THE_SAME_WITH_PARTS if has_parts(collection) else LOGITS_IN_A_LARGE_DIFFERENCE


def has_parts(collection: Collection) -> bool:
    return PART_CODES in collection.stages


def estimates_words(collection: Collection) -> bool:
    """Whether there are so many photos that only the likeliest are matched with a phrase."""
    return len(collection) > PHOTOS_MATCHED_WHOLE and any(_reading_text(collection))


def prepare_words(collection: Collection) -> None:
    if estimates_words(collection):
        estimating_directions(collection, text_descriptor(collection))


def phrase_of(collection: Collection, text: str) -> Phrase:
    return Phrase.of(collection, text_descriptor(collection), text)


def logits(collection: Collection, text: str, rows: Tensor) -> Tensor:
    if early := collection.derived.get(EARLY_WORDS):
        kept = collection.derived.kept
        return kept(("words", text), lambda: early.logits(text), 4 * len(collection))[rows]
    return phrase_of(collection, text).logits(rows)


def whole_logits(collection: Collection, text: str) -> Tensor:
    """(N,), without regard to any parts."""
    return phrase_of(collection, text).whole[collection.every_row()]


def require_words(collection: Collection, remedy: str = REMEDY) -> None:
    if early := collection.derived.get(EARLY_WORDS):
        early.require()
    else:
        text_descriptor(collection, remedy)


def text_descriptor(collection: Collection, remedy: str = REMEDY) -> str:
    """The first descriptor that has a text encoder."""
    for name in _reading_text(collection):
        return name
    cost = cost_of_words(len(collection))
    raise CbirError(f"this index cannot search by free words; {remedy}, for {cost}")


def _reading_text(collection: Collection) -> list[str]:
    return [
        one for one in collection.descriptors if hasattr(collection.modules[one], "encode_text")
    ]


def with_words(presets: Sequence[str]) -> list[str]:
    names = [name for name in presets if name not in ("siglip", PRESET)]
    if {"full", "best"} & set(names):
        return list(dict.fromkeys("best" if name == "full" else name for name in names))
    return [*names, PRESET]


def cost_of_words(photos: int) -> str:
    minutes = max(1, round(photos * CORE_SECONDS_A_PHOTO / torch.get_num_threads() / 60))
    return f"a one-time download of 1.5 GB and about {minutes:,} min on this CPU"
