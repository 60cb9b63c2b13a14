"""The photos' own files, which may have gone since they were indexed."""

import os
from pathlib import Path


def file_problem(file: Path) -> str | None:
    if not os.path.isfile(file):  # noqa: PTH113 (this one never raises)
        return "has been moved or deleted since it was indexed"
    return None if os.access(file, os.R_OK) else "can no longer be read"
