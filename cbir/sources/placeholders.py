"""Files that a cloud drive lists and does not hold. To open one is to download it."""

import os
import re

IN_THE_CLOUD = "it is kept in the cloud only, and is indexed once it has been downloaded"

_DATALESS = 0x40000000  # macOS: SF_DATALESS
_RECALLED = 0x1000 | 0x40000 | 0x400000  # Windows: OFFLINE, RECALL_ON_OPEN, RECALL_ON_DATA_ACCESS
_STUB = re.compile(r"\.(.+)\.icloud", re.DOTALL)


def is_placeholder(status: os.stat_result) -> bool:
    flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
    return bool(flags & _DATALESS or attributes & _RECALLED)


def stub_of(name: str) -> str:
    """The name of the stub that iCloud Drive leaves in a file's place before macOS 14."""
    return f".{name}.icloud"


def file_of_stub(name: str) -> str | None:
    return found[1] if (found := _STUB.fullmatch(name)) else None
