"""The everyday words for the categories."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from cbir.errors import CbirError

APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
SYNONYMS = {
    "brick": "brickwork, stonework, masonry, cobbles, cobblestone, tile, brick wall, stone wall",
    "cloud": "cloudy, overcast, cloudy sky",
    "fur": "animal, feather, furry",
    "grass": "lawn, meadow, pasture, grassy",
    "ice": "snow, snowy, frost, glacier",
    "road": "street, pavement, sidewalk, runway, highway",
    "rock": "stone, boulder, cliff, pebble, rocky, mountain",
    "sand": "beach, dune, desert, gravel, sandy",
    "skin": "face, person, people",
    "tree": "forest, woods, woodland, foliage, leaves, bush",
    "water": "sea, ocean, lake, river, wave, pond",
    "cloth": "clothes, clothing, fabric",
    "internal_wall": "wall, indoor wall",
    "tarmac": "asphalt",
    "wood": "timber, wooden, plank",
    "sky": "blue sky, clear sky",
}


def words_for(categories: Sequence[str], everyday: bool = True) -> dict[str, str]:
    """The category that each word or phrase means. A category's own name always means itself.

    An index with parts needs no `everyday` words: there, a beach is a beach and not just sand.
    """
    synonyms = SYNONYMS if everyday else {}
    words = {word: c for c in categories for word in synonyms.get(c, "").split(", ") if word}
    words |= {plain_words(category): category for category in categories}
    plurals = {f"{word}{ending}": c for word, c in words.items() for ending in ("s", "es")}
    plurals |= {f"{word[:-1]}ies": c for word, c in words.items() if word.endswith("y")}
    return plurals | words


def confusable_with(name: str, categories: Sequence[str]) -> str | None:
    """For a new name, a category whose singular or plural it is."""
    own = words_for([name], everyday=False).keys() if name not in categories else set()
    return next((one for one in categories if own & words_for([one], everyday=False).keys()), None)


def plain_words(text: str) -> str:
    """As a sentence is read: without case, hyphens or apostrophes."""
    return " ".join(re.sub(f"[-_{APOSTROPHES}]", " ", text.casefold()).split())


def spelt(category: str) -> str:
    return category.replace("_", " ")


def suggestion(word: str, known: Iterable[str], categories: Sequence[str]) -> str:
    words = words_for(categories)
    singular = [
        one for one in known if not (one in words and one.endswith("s")) or one in categories
    ]
    alike = [one for one in singular if one[:1] == word[:1]]
    if near := get_close_matches(word, alike, 1, 0.65) or get_close_matches(word, singular, 1, 0.8):
        return f"did you mean {near[0]!r}?"
    return f"the categories are {', '.join(categories)}"


def category_named(name: str, categories: Sequence[str]) -> str:
    words, word = words_for(categories), plain_words(name[:100])
    if word not in words:
        raise CbirError(f"{word!r} is not a category; {suggestion(word, words, categories)}")
    return words[word]
