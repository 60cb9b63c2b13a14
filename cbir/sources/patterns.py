"""Patterns that name folders and files within a source, such as `Private` or `2019/*.png`."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from cbir.errors import CbirError

MAX_PATTERNS, MAX_CHARACTERS = 200, 1000


def folded(name: str) -> str:
    """One spelling for names that differ in case, or in how their accents are encoded."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name.casefold())


def checked_patterns(patterns: Iterable[str]) -> tuple[str, ...]:
    patterns = tuple(dict.fromkeys(patterns))
    if len(patterns) > MAX_PATTERNS or any(len(one) > MAX_CHARACTERS for one in patterns):
        raise CbirError(
            f"there may be {MAX_PATTERNS} folders or patterns, of {MAX_CHARACTERS:,} characters"
        )
    return patterns


class Patterns:
    """Matches paths: from the top if a pattern starts with "/", and else at any depth.

    A folder stands for all that is in it. `*`, `?` and `[a-z]` match within a name and `**` any
    number of folders, and each also matches itself.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self.unused = dict(enumerate(patterns))  # those that have not matched so far
        self._steps = [_steps_of(pattern) for pattern in self.unused.values()]
        self._folders: dict[str, frozenset[tuple[int, int]] | None] = {}

    def __bool__(self) -> bool:
        return bool(self._steps)

    def match(self, path: str) -> bool:
        return self._after(*path.rpartition("/")[::2]) is None

    def _after(self, folder: str, name: str) -> frozenset[tuple[int, int]] | None:
        """The (pattern, step) pairs that are due after this name, or None if one has matched."""
        if folder not in self._folders:
            self._folders[folder] = (
                self._after(*folder.rpartition("/")[::2])
                if folder
                else self._due((number, 0) for number in range(len(self._steps)))
            )
        if not (before := self._folders[folder]):
            return before
        name = folded(name)
        return self._due(
            (number, at + (step is not None))
            for number, at in before
            if (step := self._steps[number][at]) is None or step.match(name)
        )

    def _due(self, reached: Iterable[tuple[int, int]]) -> frozenset[tuple[int, int]] | None:
        due = set()
        for number, first in reached:
            for at, step in enumerate(self._steps[number][first:], first):
                due.add((number, at))
                if step is not None:
                    break
            else:
                self.unused.pop(number, None)
                return None
        return frozenset(due)


@lru_cache(maxsize=MAX_PATTERNS)
def _steps_of(pattern: str) -> list[re.Pattern[str] | None]:
    """What each name along a path must be; None for any number of names."""
    parts = folded(pattern if pattern.startswith("/") else f"**/{pattern}").split("/")
    return [
        None if part == "**" else re.compile(rf"{re.escape(part)}\Z|{_expression(part)}")
        for part in parts
        if part
    ]


def _expression(part: str) -> str:
    """A glob's regular expression; brackets beside a space, as in `Rome [2019]`, are literal."""
    return fnmatch.translate(re.sub(r"(?<= )\[|\[(?=[^][]*\] )", "[[]", part))
