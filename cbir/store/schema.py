"""The catalogue's tables. docs/index-format.md describes them."""

APPLICATION_ID = int.from_bytes(b"cbir", "big")
FORMAT_VERSION = 1

_FILE = "size INTEGER NOT NULL, modified INTEGER NOT NULL, changed INTEGER NOT NULL, inode INTEGER"

STATEMENTS = (
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"""CREATE TABLE photos (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE, {_FILE},
        content INTEGER NOT NULL)""",
    f"CREATE TABLE skipped (path BLOB PRIMARY KEY, {_FILE}, reason TEXT)",
    "CREATE TABLE stages (key TEXT PRIMARY KEY, name TEXT NOT NULL, settings TEXT NOT NULL)",
    """CREATE TABLE shards (
        file TEXT PRIMARY KEY, stage TEXT NOT NULL, bytes INTEGER NOT NULL,
        contents BLOB NOT NULL, lengths BLOB)""",
    """CREATE TABLE models (
        key TEXT PRIMARY KEY, purpose TEXT NOT NULL, kind TEXT NOT NULL, stage TEXT NOT NULL,
        settings TEXT NOT NULL, photos TEXT NOT NULL, trained_on INTEGER NOT NULL,
        sample BLOB NOT NULL, chosen INTEGER NOT NULL, weights TEXT NOT NULL,
        placement TEXT)""",
)

FILES_IN_USE = (
    "SELECT file FROM shards UNION SELECT weights FROM models UNION SELECT placement FROM models"
)
