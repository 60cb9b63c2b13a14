from numbers import Integral, Real
from typing import Any

LARGEST = 1e300


class CbirError(Exception):
    """A problem that the user can fix. The message names the cause in one line."""


def require_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise CbirError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def require_number(name: str, value: Any, low: float, high: float = LARGEST) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        bounds = f"of at least {low:g}" if high == LARGEST else f"from {low:g} to {high:g}"
        raise CbirError(f"{name} must be a number {bounds}, not {value!r:.40}")
    return float(value)
