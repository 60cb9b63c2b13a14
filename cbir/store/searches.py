"""The notebook's rows for searches, and for the pictures that were dropped on them."""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from cbir.errors import CbirError
from cbir.store.notebook import Notebook

UNNAMED_SEARCHES_KEPT = 500


class NoSuchSearch(CbirError):
    def __init__(self) -> None:
        super().__init__("there is no such search; it may have been deleted")


class StaleSearch(CbirError):
    def __init__(self) -> None:
        super().__init__("this search was changed somewhere else, perhaps in another tab")


class SearchRecord(NamedTuple):
    id: str
    revision: int  # 0 until it is first stored
    name: str
    document: Any


class Listed(NamedTuple):
    id: str
    name: str
    changed: float
    summary: Any


def read_search(notebook: Notebook, search: str) -> SearchRecord:
    with notebook.reading() as db:
        query = "SELECT id, revision, name, document FROM searches WHERE id = ?"
        row = db.execute(query, (search,)).fetchone()
    if row is None:
        raise NoSuchSearch
    return SearchRecord(row[0], row[1], row[2], json.loads(row[3]))


def list_searches(notebook: Notebook, unnamed: int) -> list[Listed]:
    """Every named search and the latest `unnamed` others that have a summary, newest first."""
    columns = "SELECT id, name, changed, summary FROM searches"
    query = f"""{columns} WHERE name != '' UNION ALL SELECT * FROM (
        {columns} WHERE name = '' AND summary NOTNULL ORDER BY changed DESC LIMIT ?
    ) ORDER BY changed DESC"""
    with notebook.reading() as db:
        rows = db.execute(query, (unnamed,)).fetchall()
    return [Listed(row[0], row[1], row[2], row[3] and json.loads(row[3])) for row in rows]


def put_search(
    notebook: Notebook, record: SearchRecord, summary: Any, pictures: Mapping[str, bytes | None]
) -> int:
    """Stores a change to `record.revision`, and returns the new revision.

    `pictures` are all that the search uses, with None for one that is already stored.
    """
    row = record._asdict() | {
        "changed": time.time(),
        "summary": summary and json.dumps(summary),
        "document": json.dumps(record.document, separators=(",", ":")),
    }
    insert = "INSERT INTO searches VALUES (:id, 1, :name, :changed, :summary, :document)"
    update = """UPDATE searches SET revision = revision + 1, name = :name, changed = :changed,
        summary = :summary, document = :document WHERE id = :id AND revision = :revision"""
    with notebook.writing() as db:
        if not db.execute(update if record.revision else insert, row).rowcount:
            raise StaleSearch
        new = [(record.id, name, png) for name, png in pictures.items() if png]
        db.executemany("REPLACE INTO pictures VALUES (?, ?, ?)", new)
        db.execute(
            "DELETE FROM pictures WHERE search = ?"
            " AND name NOT IN (SELECT value FROM json_each(?))",
            (record.id, json.dumps(list(pictures))),
        )
        if not record.revision:
            # Untouched searches are counted apart, so that they never push out one with marks.
            db.execute(
                """DELETE FROM searches WHERE rowid IN (SELECT rowid FROM (
                    SELECT rowid, rank() OVER (PARTITION BY summary ISNULL ORDER BY changed DESC)
                    AS age FROM searches WHERE name = '') WHERE age > ?)""",
                (UNNAMED_SEARCHES_KEPT,),
            )
    return record.revision + 1


def drop_search(notebook: Notebook, search: str) -> None:
    with notebook.writing() as db:
        if not db.execute("DELETE FROM searches WHERE id = ?", (search,)).rowcount:
            raise NoSuchSearch


def read_picture(notebook: Notebook, search: str, name: str) -> bytes:
    with notebook.reading() as db:
        query = "SELECT png FROM pictures WHERE search = ? AND name = ?"
        row = db.execute(query, (search, name)).fetchone()
    if row is None:
        raise CbirError("the search has no such picture")
    return row[0]
