"""The settings of a simulated evaluation."""

import math
from dataclasses import dataclass, replace

from cbir.errors import CbirError, require_count, require_number

MOST_SHOWN_BY_DEFAULT = 1000
STARTS = ("photo", "box", "words")


@dataclass(frozen=True)
class Protocol:
    """How the simulated user behaves."""

    per_round: int = 20
    max_shown: int | None = None  # 1,000, or a fifth of a smaller collection
    max_queries: int | None = None  # a class; all its members by default
    mistake_rate: float = 0
    skip_rate: float = 0
    start: str = "photo"  # a member, its box, or the class's name as words

    def __post_init__(self) -> None:
        if self.start not in STARTS:
            raise CbirError(f"protocol.start is one of {', '.join(STARTS)}, not {self.start!r}")
        require_count("protocol.per_round", self.per_round)
        for name in ("max_shown", "max_queries"):
            if getattr(self, name) is not None:
                require_count(f"protocol.{name}", getattr(self, name))
        for name in ("mistake_rate", "skip_rate"):
            require_number(f"protocol.{name}", getattr(self, name), 0, 1)

    def for_collection(self, size: int) -> "Protocol":
        wanted = self.max_shown or min(MOST_SHOWN_BY_DEFAULT, math.ceil(size / 5))
        return replace(self, max_shown=max(1, min(wanted, size - 1)))

    def shown(self, size: int) -> list[int]:
        """The number of photos shown by the end of each round."""
        last = self.for_collection(size).max_shown or 1
        return [*range(self.per_round, last, self.per_round), last]
