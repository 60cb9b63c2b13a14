"""The catalogue's rows for trained models."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from cbir.store.arrays import Arrays
from cbir.store.database import as_json
from cbir.store.store import Transaction

Purpose = Literal["search", "experiment"]
SEGMENT = "segment"  # the kind of the rows that hold a table, whose own row lists their keys


@dataclass(frozen=True)
class ModelRecord:
    key: str
    purpose: Purpose
    kind: str
    stage: str
    settings: dict[str, Any]
    photos: str  # the fingerprint of the photos that `placement` places
    trained_on: int
    sample: bytes  # the lowest contents of the photos that it was trained on
    chosen: int = 0  # highest for the model that was trained, or asked for, last
    weights: str = ""
    placement: str | None = None  # None while training is unfinished


def read_models(index: Transaction, kind: str = "*") -> list[ModelRecord]:
    """Most recently chosen first."""
    rows = index.rows("models", "WHERE kind GLOB ? ORDER BY chosen DESC, rowid DESC", kind)
    records = (ModelRecord(*row) for row in rows)
    return [replace(one, settings=json.loads(str(one.settings))) for one in records]


def put_model(
    index: Transaction,
    record: ModelRecord,
    weights: Arrays | None = None,
    placement: Arrays | None = None,
) -> ModelRecord:
    """Adds or replaces the record. Arrays that are given replace the ones it names."""
    if weights:
        record = replace(record, weights=index.arrays.write_named(weights))
    if placement:
        record = replace(record, placement=index.arrays.write_named(placement))
    index.put("models", [list((vars(record) | {"settings": as_json(record.settings)}).values())])
    return record


def choose_model(index: Transaction, key: str) -> None:
    records = read_models(index)
    (record,) = (one for one in records if one.key == key)
    put_model(index, replace(record, chosen=records[0].chosen + 1))


def drop_models(index: Transaction, records: Iterable[ModelRecord]) -> None:
    index.delete("models", "key", (record.key for record in records))


def segment_record(table: ModelRecord, key: str) -> ModelRecord:
    settings = {"descriptors": table.settings["descriptors"]}
    return ModelRecord(key, table.purpose, SEGMENT, table.stage, settings, "", 0, b"")


def unlisted_segments(records: Sequence[ModelRecord]) -> list[ModelRecord]:
    """Those of a table that has gone, or was never finished."""
    listed = {key for record in records for key in record.settings.get("segments", ())}
    return [one for one in records if one.kind == SEGMENT and one.key not in listed]
