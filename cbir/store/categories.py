"""The notebook's rows for taught categories."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from cbir.errors import CbirError
from cbir.store.notebook import Notebook


class CategoryRecord(NamedTuple):
    name: str
    stages: dict[str, str]  # the keys of the regions and features that it was taught on
    marks: list[tuple[int, int, bool]]  # a photo's content, a region, and whether that is it
    settings: dict[str, Any]
    weights: bytes  # safetensors

    def fits(self, stages: Mapping[str, str]) -> bool:
        return self.stages.items() <= stages.items()


def read_categories(notebook: Notebook) -> list[CategoryRecord]:
    with notebook.reading() as db:
        rows = db.execute("SELECT * FROM categories ORDER BY name").fetchall()
    return [
        CategoryRecord(name, json.loads(stages), json.loads(marks), json.loads(settings), weights)
        for name, stages, marks, settings, weights in rows
    ]


def put_category(notebook: Notebook, record: CategoryRecord) -> None:
    row = record.name, *map(json.dumps, record[1:4]), record.weights
    with notebook.writing() as db:
        db.execute("REPLACE INTO categories VALUES (?, ?, ?, ?, ?)", row)


def drop_category(notebook: Notebook, name: str) -> None:
    with notebook.writing() as db:
        if not db.execute("DELETE FROM categories WHERE name = ?", (name,)).rowcount:
            raise CbirError(f"no category named {name!r} has been taught")
