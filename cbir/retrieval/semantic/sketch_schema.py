"""The keys and types of a sketch file. The classes that are made from it check their own ranges."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictBool, ValidationError, model_validator

from cbir.errors import CbirError

_NUMBERS = {"weight", "side", "location", "size", "shape", "min_area", "max_area", "coverage"}


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        """A null leaves a setting out, unless it is a number that went missing."""
        if not isinstance(given, Mapping):
            raise ValueError(f"must be an object, not {given!r:.60}")
        settings = {key.strip().lower(): one for key, one in given.items()}
        settings = {key: one for key, one in settings.items() if one is not None or key in _NUMBERS}
        if unknown := [key for key in settings if key not in cls.model_fields]:
            raise ValueError(f"has no setting {unknown[0]!r}; it has {', '.join(cls.model_fields)}")
        return settings


class Choice(_Settings):
    numbers: list[Any] = []
    categories: list[str] = []
    within: str = ""
    min_area: Any = None
    max_area: Any = None
    coverage: Any = None
    largest: Any = None


class _Treated(_Settings):
    ignore: tuple[str, ...] = ()
    reduce: Any = None
    confidence: StrictBool = False


class GridOptions(_Treated):
    side: Any = None


class RegionOptions(_Treated):
    regions: Choice = Choice()
    among: Any = None
    location: Any = None
    size: Any = None
    shape: Any = None


class Target(_Settings):
    photo: str = ""
    canvas: list[Any] = []
    weight: Any = None
    regions: Choice = Choice()
    picked: list[Any] = []


class Sketch(_Settings):
    version: Any = None
    targets: list[Target] = []
    metric: str = ""
    options: dict[str, Any] = {}


def checked(schema: type[_Settings], given: object, what: str) -> dict[str, Any]:
    """The settings that were given."""
    try:
        return schema.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(at + 1 if isinstance(at, int) else at) for at in first["loc"])
        place = place.replace("targets ", "target ")
        if first["type"] == "value_error":
            raise CbirError(f"{place or what} {first['ctx']['error']}") from None
        raise CbirError(f"in {what}, {place} cannot be {first['input']!r:.60}") from None
