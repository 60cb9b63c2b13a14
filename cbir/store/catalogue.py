"""The catalogue's tables. docs/index-format.md describes them."""

import json
from typing import ClassVar

from cbir.store.database import Database, Tables

_STAMP = "size INTEGER, modified INTEGER, changed INTEGER, inode INTEGER"
PHOTO_COLUMNS = (
    f"id INTEGER PRIMARY KEY, path BLOB, {_STAMP}, file_hash INTEGER, content INTEGER, frame TEXT"
)
FILES_IN_USE = """SELECT file FROM shards UNION SELECT weights FROM models WHERE weights != ''
    UNION SELECT placement FROM models WHERE placement NOTNULL"""


class Catalogue(Database):
    NAME, APPLICATION_ID, VERSION = "cbir.sqlite", int.from_bytes(b"cbir", "big"), 2
    TABLES: ClassVar = {
        "settings": "name TEXT PRIMARY KEY, value TEXT",
        "photos": f"{PHOTO_COLUMNS}; UNIQUE (path)",
        "away": PHOTO_COLUMNS,
        "gone": PHOTO_COLUMNS,
        "details": """id INTEGER PRIMARY KEY, taken TEXT, camera TEXT, latitude REAL,
            longitude REAL, width INTEGER, height INTEGER""",
        "skipped": f"path BLOB PRIMARY KEY, {_STAMP}, reason TEXT",
        "stages": "key TEXT PRIMARY KEY, name TEXT, settings TEXT",
        "shards": "file TEXT PRIMARY KEY, stage TEXT, bytes INTEGER, contents BLOB, lengths BLOB",
        "models": """key TEXT PRIMARY KEY, purpose TEXT, kind TEXT, stage TEXT, settings TEXT,
            photos TEXT, trained_on INTEGER, sample BLOB, chosen INTEGER, weights TEXT,
            placement TEXT""",
    }

    def migrate(self, tables: Tables) -> None:
        for name in ("settings", "skipped", "stages", "shards", "models"):
            tables.put(name, tables.db.execute(f"SELECT * FROM old_{name} ORDER BY rowid"))
        tables.put("photos", tables.db.execute("SELECT *, content, NULL FROM old_photos"))
        (last,) = tables.db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()
        tables.put("settings", [("last_id", json.dumps(last))])
