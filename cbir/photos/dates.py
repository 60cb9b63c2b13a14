"""Dates as metadata and file names write them, as ISO text in the local time of the shot."""

import re
from datetime import datetime, timedelta
from email.utils import parsedate

_YEARS = range(1826, 2100)  # from the first photograph
_ISO_LENGTHS = {1: 4, 2: 7, 3: 10}  # by the number of parts known
# Where clocks start that nobody has set. The last is what some Android phones always write.
_UNSET_DAYS = "1899-12-30", "1904-01-01", "1969-12-31", "1970-01-01", "1980-01-01"
_UNSET = *_UNSET_DAYS, "2000-01-01T00:00:00", "2002-12-08T12:00:00"

_WRITTEN = re.compile(
    r"(\d{4})(?:[-:/.] ?(\d\d?)(?:[-:/.] ?(\d\d?)"
    r"(?:[T :]+(\d\d?)[:.] ?(\d\d?)(?:[:.] ?(\d\d?))?(?: ?([AP])M)?)?)?)?(?!\d)",
    re.ASCII | re.IGNORECASE,
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:[T _]?(\d\d)(\d\d)(\d\d)?)?(?!\d)", re.ASCII)
_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?P<dash>[-_. ]?)([01]\d)(?P=dash)([0-3]\d)"
    r"(?:(?:[-_T ]{0,3}| [^\W\d]{1,5} )(\d\d|\d(?=\.))(?P<colon>[-_.:]?)(\d\d)(?P=colon)(\d\d)"
    r"(?:\d{3})?(?:[ \u202f]?([AP])M\b)?)?(?!\d)",
    re.IGNORECASE,
)
# Digits inside these spell a date only by chance.
_IDENTIFIER = re.compile(
    r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"  # a UUID
    r"|(?<![a-z\d])(?=[\da-f]*\d[a-f]+\d|[\da-f]{24})[\da-f]{12,}(?![a-z\d])"  # a hash
    r"|^\d+_[\da-f]{10}(_[a-z])?\.|^\d+(_\d+){2,}_[no]\.",  # Flickr's and Facebook's names
    re.IGNORECASE,
)


def parse_date(text: str) -> str | None:
    """The date in an EXIF, XMP, IPTC or PNG field. An offset only says where that clock was."""
    text = text.strip()
    if match := _COMPACT.match(text) or _WRITTEN.match(text):
        return _iso(*match.groups())
    if parts := parsedate(text):  # "Sun, 14 Jul 2019 18:30:05 +0200", as PNG recommends
        return _iso(*map(str, parts[:6]))
    return None


def date_in_name(name: str) -> str | None:
    """The date that a phone, a messenger or a person put in a file's name."""
    for match in _IN_NAME.finditer(_IDENTIFIER.sub("/", name)):
        year, dash, month, day, hour, _, minute, second, half = match.groups()
        date = _iso(year, month, day, hour, minute, second, half) or ""
        is_one_number = not dash and hour and match.start(5) == match.end(4)
        if len(date) >= (19 if is_one_number else 10):
            return date
    return None


def local_date(seconds: int, name: str, longitude: float | None) -> str | None:
    """A Unix time as local time: the name's if that agrees, else by longitude, else UTC."""
    if not 0 < seconds < 2**32:
        return None
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    named = date_in_name(name) or ""
    if "T" in named and 0 < abs(datetime.fromisoformat(named) - moment).total_seconds() < 15 * 3600:
        return named
    return parse_date((moment + timedelta(hours=round((longitude or 0) / 15))).isoformat())


def _iso(*fields: str | None) -> str | None:
    """ISO text from the fields year to second, then A or P; None if they are no real date.

    A month or day of 0 is unknown, and a bad time leaves the day.
    """
    year, month, day, hour, minute, second = (int(field or 0) for field in fields[:6])
    if half := "".join(filter(None, fields[6:])).upper():
        hour = hour % 12 + 12 * (half == "P")
    has_time = fields[3] is not None and hour <= 24 and minute < 60 and second <= 60
    clock = (hour % 24, minute, min(second, 59)) if has_time else (0, 0, 0)
    try:
        text = datetime(year, month or 1, day or 1, *clock).isoformat()
    except (ValueError, OverflowError):
        return None
    known = 1 if not month else 2 if not day else 4 if has_time else 3
    text = text[: _ISO_LENGTHS.get(known)]
    return text if year in _YEARS and not text.startswith(_UNSET) else None
