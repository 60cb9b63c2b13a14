"""The catalogue's rows for trained models."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np

from cbir.store.store import Transaction

Purpose = Literal["search", "experiment"]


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


_COLUMNS = [field.name for field in fields(ModelRecord)]


def read_models(index: Transaction) -> list[ModelRecord]:
    """Most recently chosen first."""
    query = f"SELECT {', '.join(_COLUMNS)} FROM models ORDER BY chosen DESC, rowid DESC"
    rows = (dict(zip(_COLUMNS, row, strict=True)) for row in index.db.execute(query))
    return [ModelRecord(**row | {"settings": json.loads(row["settings"])}) for row in rows]


def put_model(
    index: Transaction,
    record: ModelRecord,
    weights: Mapping[str, np.ndarray] | None = None,
    placement: Mapping[str, np.ndarray] | None = None,
) -> None:
    """Adds or replaces the record. Arrays that are given replace the ones it names."""
    row = asdict(record) | {"settings": json.dumps(record.settings)}
    if weights is not None:
        row["weights"] = index.arrays.write_named(weights)
    if placement is not None:
        row["placement"] = index.arrays.write_named(placement)
    values = ", ".join(f":{column}" for column in _COLUMNS)
    index.db.execute(f"REPLACE INTO models ({', '.join(_COLUMNS)}) VALUES ({values})", row)


def choose_model(index: Transaction, key: str) -> None:
    latest = "SELECT max(chosen) + 1 FROM models"
    index.db.execute(f"UPDATE models SET chosen = ({latest}) WHERE key = ?", (key,))


def drop_model(index: Transaction, key: str) -> None:
    index.db.execute("DELETE FROM models WHERE key = ?", (key,))
