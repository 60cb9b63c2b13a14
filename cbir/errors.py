import math
from numbers import Integral, Real


class CbirError(Exception):
    """A problem that the user can fix. The message names the cause in one line."""


def require_count(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise CbirError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def require_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        bounds = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise CbirError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)
