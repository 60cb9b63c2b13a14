"""Which photos a search may show, as a plain value."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from cbir.errors import CbirError, require_number
from cbir.indexing.collection import Collection
from cbir.indexing.photo_files import each_name
from cbir.retrieval.filtering.periods import UNDATED, period_of
from cbir.sources.patterns import Patterns, checked_patterns, folded
from cbir.sources.source import Source

EARTH_RADIUS_KM, MAX_CAMERA = 6371.0088, 100

Place = tuple[float, float, float]  # latitude, longitude, and the radius in km


@dataclass(frozen=True)
class Filter:
    """Conditions on photos, of which a photo must meet all that are set."""

    within: tuple[str, ...] = ()  # `Patterns`, of which it must match one
    without: tuple[str, ...] = ()
    taken: str = ""  # a `Period`, or "undated"
    camera: str = ""  # words that are all in the camera's name
    near: Place | None = None
    under: str = ""  # the exact path of a sub-folder, which stands in for the top

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def changed(self, **parts: Any) -> "Filter":
        """A copy with these parts checked and in their standard form; None removes a part."""
        readers: dict[str, Callable[[Any], Any]] = {
            "taken": _taken,
            "camera": _camera,
            "near": _place,
        }
        readers |= {"within": checked_patterns, "without": checked_patterns, "under": str}
        return replace(self, **{
            name: getattr(Filter, name) if value is None else readers[name](value)
            for name, value in parts.items()
        })  # fmt: skip

    def typed(self, source: Source, **parts: Any) -> "Filter":
        """Like `changed`, but takes folders and patterns as a person types them."""
        for name in parts.keys() & {"within", "without"}:
            if parts[name] is not None:
                pattern = partial(source.pattern, nearest=name == "within")
                parts[name] = [*map(pattern, each_name(parts[name]))]
        return self.changed(**parts)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> "Filter":
        return cls().changed(**{name: part or None for name, part in document.items()})

    def unmatched(self, collection: Collection, patterns: Sequence[str]) -> list[str]:
        """Those of the patterns that no photo matches."""
        each = {one: Filter(within=(one,), under=self.under) for one in patterns}
        return [one for one, alone in each.items() if not alone.passes(collection).any()]

    def passes(self, collection: Collection) -> np.ndarray:
        """bool (N,): whether each photo passes."""
        parts: list[tuple[bool, Callable[..., np.ndarray], tuple[Any, ...]]] = [
            (bool(self.within or self.under), _in_folders, (self.under, self.within or ("/",))),
            (bool(self.without), _outside_folders, (self.under, self.without)),
            (bool(self.taken), _taken_in, (self.taken,)),
            (bool(self.camera), _taken_with, (self.camera,)),
            (bool(self.near), _taken_near, self.near or ()),
        ]
        passing, size = np.ones(len(collection), bool), len(collection)
        for is_set, test, values in parts:
            if is_set:
                make = partial(test, collection, *values)
                passing &= collection.derived.kept((test, *values), make, size)
        return passing


def _taken(value: object) -> str:
    if isinstance(value, date):
        value = value.isoformat()[:10]
    if not isinstance(value, str | Integral):
        raise CbirError(f"dates are a text such as '2019-06..2019-08', not {value!r:.60}")
    return UNDATED if str(value).strip().lower() == UNDATED else str(period_of(str(value)))


def _camera(value: object) -> str:
    if not isinstance(value, str) or not 0 < len(value.strip()) <= MAX_CAMERA:
        raise CbirError(f"a camera is named by a text of 1 to {MAX_CAMERA} characters")
    return " ".join(value.encode(errors="replace").decode().split())


def _place(value: object) -> Place:
    try:
        parts: Any = re.split(r"[,;\s]+", value.strip()) if isinstance(value, str) else value
        latitude, longitude, km = (float(str(one).lower().removesuffix("km")) for one in parts)
    except (TypeError, ValueError):
        raise CbirError(f"a place is LAT,LON,KM, as in 48.86,2.35,10; not {value!r:.60}") from None
    return (
        require_number("the latitude", latitude, -90, 90),
        require_number("the longitude", longitude, -180, 180),
        require_number("the distance in km", km, 0),
    )


def _in_folders(collection: Collection, under: str, patterns: Sequence[str]) -> np.ndarray:
    prefix, match = under and f"{under}/", Patterns(patterns).match
    found = (one.startswith(prefix) and match(one[len(prefix) :]) for one in collection.paths())
    return np.fromiter(found, bool, len(collection))


def _outside_folders(collection: Collection, under: str, patterns: Sequence[str]) -> np.ndarray:
    return ~_in_folders(collection, under, patterns)


def _taken_in(collection: Collection, dates: str) -> np.ndarray:
    taken = collection.details.records["taken"]
    if dates == UNDATED:
        return taken == b""
    first, last = period_of(dates)
    return (taken != b"") & (taken >= first.encode()) & (taken <= f"{last}~".encode())


def _taken_with(collection: Collection, camera: str) -> np.ndarray:
    (names, numbers), words = collection.details.cameras, folded(camera).split()
    return np.array([all(word in folded(name) for word in words) for name in names])[numbers]


def _taken_near(collection: Collection, latitude: float, longitude: float, km: float) -> np.ndarray:
    """bool (N,): whether each photo was taken within `km`, by the haversine formula."""
    records, north = collection.details.records, math.radians(latitude)
    norths, easts = np.radians(records["latitude"]), np.radians(records["longitude"] - longitude)
    across = math.cos(north) * np.cos(norths) * np.sin(easts / 2) ** 2
    haversine = np.sin((norths - north) / 2) ** 2 + across
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine.clip(0, 1))) <= km
