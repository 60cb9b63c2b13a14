"""Periods as people type them: `2019-06..2019-08`, `July 2019`, `summer 2019`, `before 2015`."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from cbir.errors import CbirError

UNDATED = "undated"
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
# The northern hemisphere's, by their first month. A winter belongs to the year in which it ends.
SEASONS = {"winter": 0, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}

_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_YEAR, _DAY = r"(?:18|19|20)\d\d", r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"(?:(?:the )?(?:{'|'.join(SEASONS)})(?: of)? {_YEAR}|(?:the )?{_YEAR}s"
    rf"|(?:{_DAY} )?(?:{_MONTH})\.?(?: {_DAY})?,? {_YEAR}|{_YEAR}(?:[-/:.]\d\d?){{0,2}})"
)
_TO = r"(?: ?\.\. ?| ?[\N{EN DASH}-] ?| (?:to|until) |(?(between) and |(?!)))"
PERIOD = (
    rf"(?:(?:from |in |(?P<between>between ))?(?P<first>{_DATE}|{_MONTH}){_TO}(?P<last>{_DATE})"
    rf"|(?P<word>before |after |since |until |\.\. ?|(?:in |on |during |from )?)(?P<only>{_DATE})"
    rf"(?P<onwards> ?\.\.)?)"
)


class Period(NamedTuple):
    """Inclusive ends, each a year, a month or a day in ISO form, or "" if it is open."""

    first: str
    last: str

    def __str__(self) -> str:
        return self.first if self.first == self.last else f"{self.first}..{self.last}"


def period_of(text: str) -> Period:
    found = re.fullmatch(PERIOD, " ".join(text[:200].lower().split()), re.ASCII)
    try:
        period = _period(found) if found else None
    except ValueError:
        raise CbirError(f"there is no such date as {text!r}") from None
    if period is None:
        raise CbirError(
            f"cannot read {text[:100]!r} as dates; write 2019, 2019-06..2019-08, 2019-07-14.., "
            f"'summer 2019' or {UNDATED}"
        )
    if period.last and period.first > f"{period.last}~":
        raise CbirError(f"the dates {text!r} end before they begin")
    return period


def _period(found: re.Match[str]) -> Period:
    if found["first"]:
        last = _span(found["last"]).last
        year = f" {last[:4]}" if found["first"].isalpha() else ""  # as in "June to August 2019"
        first = _span(found["first"] + year).first
        if year and first > last:  # as in "November to February 2020"
            first = _span(f"{found['first']} {int(year) - 1}").first
        return Period(first, last)
    span, word = _span(found["only"]), found["word"].strip()
    if word in ("before", "after"):
        return (
            Period("", _next(span.first, -1))
            if word == "before"
            else Period(_next(span.last, 1), "")
        )
    if word in ("until", ".."):
        return Period("", span.last)
    return Period(span.first, "") if word == "since" or found["onwards"] else span


def _span(text: str) -> Period:
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    words = [word for word in re.findall(r"\b[a-z]{3,}", text) if word != "the"]
    if text.endswith("s"):
        return Period(
            str(numbers[0]), str(numbers[0] + (99 if text.endswith(("800s", "900s")) else 9))
        )
    if words and words[0] in SEASONS:
        first = _month(12 * numbers[0] + SEASONS[words[0]] - 1)
        return Period(first, _next(first, 2))
    if words:
        numbers = [
            numbers[-1],
            1 + [name[:3] for name in MONTHS].index(words[0][:3]),
            *numbers[:-1],
        ]
    if len(numbers) > 3:
        raise ValueError(text)
    iso = date(*[*numbers, 1, 1][:3]).isoformat()[: 1 + 3 * len(numbers)]
    return Period(iso, iso)


def _next(iso: str, steps: int) -> str:
    """The date `steps` years, months or days later, whichever `iso` names."""
    if len(iso) == len("2019"):
        return str(int(iso) + steps)
    if len(iso) == len("2019-07"):
        return _month(12 * int(iso[:4]) + int(iso[5:]) - 1 + steps)
    return (date.fromisoformat(iso) + timedelta(steps)).isoformat()


def _month(months: int) -> str:
    return f"{months // 12}-{months % 12 + 1:02d}"
