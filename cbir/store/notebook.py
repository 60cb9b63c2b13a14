"""What a person adds to an index: searches and taught categories.

It is a file of its own, because the catalogue's writer may hold its lock for hours, and because
nothing in it can be computed again from the photos.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cbir.errors import CbirError

APPLICATION_ID = int.from_bytes(b"cbin", "big")
FORMAT_VERSION = 1
SECONDS_TO_WAIT = 30

_IF_DAMAGED = "; move it away to go on without its searches and categories"
_IF_READ_ONLY = "; copy the index to a folder of your own, and name that with --index"
REMEDIES = {
    sqlite3.SQLITE_CORRUPT: _IF_DAMAGED,
    sqlite3.SQLITE_NOTADB: _IF_DAMAGED,
    sqlite3.SQLITE_READONLY: _IF_READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _IF_READ_ONLY,
}

STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    """CREATE TABLE searches (
        id TEXT PRIMARY KEY, revision INTEGER NOT NULL, name TEXT NOT NULL, changed REAL NOT NULL,
        summary TEXT, document TEXT NOT NULL)""",
    "CREATE INDEX searches_by_age ON searches (name, changed)",
    """CREATE TABLE pictures (
        search TEXT NOT NULL REFERENCES searches ON DELETE CASCADE, name TEXT NOT NULL,
        png BLOB NOT NULL, PRIMARY KEY (search, name))""",
    """CREATE TABLE categories (
        name TEXT PRIMARY KEY, stages TEXT NOT NULL, marks TEXT NOT NULL, settings TEXT NOT NULL,
        weights BLOB NOT NULL)""",
)


class Notebook:
    def __init__(self, index_folder: Path) -> None:
        self.file = index_folder / "cbir-notebook.sqlite"

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Creates no file: a notebook that was never written reads as an empty one."""
        with self._transaction("read", self.file if self.file.exists() else ":memory:", "") as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("write", self.file, "IMMEDIATE") as db:
            yield db
            db.execute("COMMIT")

    @contextmanager
    def _transaction(
        self, action: str, file: Path | str, kind: str
    ) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(file, SECONDS_TO_WAIT, isolation_level=None)) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute(f"BEGIN {kind}")
                self._prepare(db)
                yield db
        except sqlite3.DatabaseError as error:
            remedy = REMEDIES.get(error.sqlite_errorcode & 0xFF, "")  # the rest is a subcode
            raise CbirError(f"cannot {action} {self.file}: {error}{remedy}") from error

    def _prepare(self, db: sqlite3.Connection) -> None:
        application, version, tables = db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if not tables:
            for statement in STATEMENTS:
                db.execute(statement)
        elif application != APPLICATION_ID:
            raise CbirError(f"{self.file} is another program's file; move it away")
        elif version > FORMAT_VERSION:
            raise CbirError(f"{self.file} was written by a newer cbir; upgrade cbir")
