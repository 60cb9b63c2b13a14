"""Writing a file that the user has named."""

import uuid
from contextlib import suppress
from pathlib import Path

from cbir.errors import CbirError


def replace_file(file: Path, content: bytes) -> None:
    """Writes a new file in place of the old, which may be a hard link to one of the photos."""
    unfinished = file.with_name(f".cbir-{uuid.uuid4().hex}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(file)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise CbirError(f"cannot write {file}: {error.strerror or error}") from None
