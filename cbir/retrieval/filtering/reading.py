"""Takes the dates and the unwanted folders out of typed words: "beach in 2019, not Private"."""

import re
from contextlib import suppress
from typing import NamedTuple

from cbir.errors import CbirError
from cbir.indexing.collection import Collection
from cbir.retrieval.filtering.facets import folders_of
from cbir.retrieval.filtering.periods import PERIOD, period_of
from cbir.sources.patterns import folded

_LAST = re.compile(rf"(?<!\S)(?:taken )?(?P<dates>{PERIOD})[.,]?$", re.IGNORECASE | re.ASCII)
_FIRST = re.compile(rf"^(?P<dates>{PERIOD})[,:]?(?!\S)", re.IGNORECASE | re.ASCII)
# "Class of 2019" and "room number 2019" name what the photo shows.
_NAMING = re.compile(r"\b(of|number|no\.?|year|the|a|saying|says|reading)$", re.IGNORECASE)
# After these the dates are only part of what is meant, as in "not in 2019" and "2018 or 2020".
_JOINING = re.compile(r"\b(not|except|excluding|without|but|and|or|to|in|from)$", re.IGNORECASE)
_NOT = re.compile(r"(?:^|,? (?:but |and )?)(?:not|except) (in |from )?", re.IGNORECASE)
_ANY_PHOTO = re.compile(r"((all|my|the) )*(photos|pictures|everything)?", re.IGNORECASE)


class Reading(NamedTuple):
    words: str
    taken: str | None
    without: list[str]  # patterns


def reading_of(text: str, collection: Collection) -> Reading | None:
    """Splits text into words, dates and unwanted folders; None if it names no date or folder."""
    words, last = _without_folders(" ".join(text.split()), collection)
    words, taken = _without_dates(words, collection)
    words, without = _without_folders(words, collection)
    without += last
    if not (taken or without):
        return None
    return Reading("" if _ANY_PHOTO.fullmatch(words) else words, taken, without)


def _without_dates(text: str, collection: Collection) -> tuple[str, str | None]:
    found = _LAST.search(text) or _FIRST.search(text)
    before = text[: found.start()].strip(" ,") if found else ""
    if found and not (_NAMING.search(before) or _JOINING.search(before)):
        with suppress(CbirError):
            if (collection.details.records["taken"] != b"").any():
                return before or text[found.end() :].strip(), str(period_of(found["dates"]))
    return text, None


def _without_folders(text: str, collection: Collection) -> tuple[str, list[str]]:
    """Splits a closing "not FOLDER" off the text, and returns the rest and the folders.

    It takes "not in" or a capital, since "dog not cat" is a sentence though a folder is named cat.
    """
    for found in _NOT.finditer(text):
        name = text[found.end() :].rstrip(".")
        if found[1] or name != name.lower():
            folders = folders_of(collection)[0]
            if any(f"/{folded(name)}/" in f"/{folded(folder)}/" for folder in folders):
                words, earlier = _without_folders(text[: found.start()], collection)
                return words, [*earlier, name]
    return text, []
