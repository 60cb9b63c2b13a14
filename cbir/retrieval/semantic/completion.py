"""What may come next in a sentence that is being typed."""

import re
from collections.abc import Sequence

from cbir.errors import CbirError
from cbir.retrieval.semantic.language import KEYWORDS, parse
from cbir.retrieval.semantic.words import SYNONYMS, spelt

JOINERS = ("and", "or", "not", "without")
PLACES = (
    "at top", "at bottom", "on left", "on right", "in middle", "in upper left", "in upper right",
    "in lower left", "in lower right", "in top half", "in bottom half",
)  # fmt: skip
LONGEST_PHRASE = 3  # words


def _offers(categories: Sequence[str]) -> list[str]:
    everyday = [word for name in categories for word in SYNONYMS.get(name, "").split(", ") if word]
    offers = [*map(spelt, categories), *JOINERS[:3], *PLACES[:2], *KEYWORDS["RELATION"]]
    return list(dict.fromkeys([*offers, *JOINERS, *PLACES, *KEYWORDS["AMOUNT"], *everyday]))


def _can_be_finished(text: str, categories: Sequence[str], things: bool) -> bool:
    brackets = ")" * (len(re.findall(r"[(\[]", text)) - len(re.findall(r"[)\]]", text)))
    for ending in ("", " thing" if things else f" {categories[0]}"):
        try:
            parse(text + ending + brackets, categories, things)
        except CbirError:
            continue
        return True
    return False


def completions(
    text: str, categories: Sequence[str], count: int = 8, things: bool = False
) -> list[str]:
    """Longer texts, each of which finishes the last phrase or adds one, and can still be valid."""
    starts = [word.start() for word in re.finditer(r"\w+", text)][-LONGEST_PHRASE:]
    if not text[-1:].isalnum():
        starts.append(len(text))
    found: dict[str, str] = {}
    for start in starts:
        begun, before = text[start:].casefold(), text[:start]
        # Where any word may follow, a category is no better a guess than another.
        for offer in _offers(() if things and before and not begun else categories):
            # The parser lets a category be said twice running, but that is no help.
            repeats = before.casefold().split()[-1:] == [offer]
            fits = offer.startswith(begun) and offer != begun and not repeats
            if fits and len(found) < count and _can_be_finished(before + offer, categories, things):
                found.setdefault((before + offer).casefold(), before + offer)
    return list(found.values())
