"""Names that Windows, macOS and Linux all unpack inside the chosen folder, each to its own file."""

import re
import unicodedata
from collections import Counter

# Windows Explorer stops at 259 characters, the folder that it unpacks into included.
LONGEST_PATH = 200
LONGEST_FOLDERS = 120  # of a path that has to be shortened
LONGEST_NAME_BYTES = 255
LONGEST_SUFFIX = 12

_FORBIDDEN = re.compile(
    r'[<>:"\\|?*\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]'
    r"|(?<=^[^.]{6})~(?=\d(\.[^.]{1,3})?$)"  # the short alias that Windows gives another file
)
_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]|conin\$|conout\$) *(\.|$)", re.IGNORECASE)
_IGNORED_BY_MACOS = re.compile("[\u200c-\u200f\u206a-\u206f\ufeff]")


class PortableNames:
    """Gives each path of one archive its name there. A name that works everywhere is kept."""

    def __init__(self) -> None:
        self._folders: dict[tuple[str, str], str] = {}  # by the parent's new path and the old name
        self._uses: Counter[str] = Counter()

    def add(self, path: str) -> str:
        *folders, file = path.split("/")
        is_short = _length(path) <= LONGEST_PATH
        parent = ""
        for folder in folders:
            room = (LONGEST_PATH - 20 if is_short else LONGEST_FOLDERS) - _length(parent)
            if room < 20 and _length(folder) >= room:
                break
            if (parent, folder) not in self._folders:
                self._folders[parent, folder] = self._claim(parent, folder, "", room - 1) + "/"
            parent = self._folders[parent, folder]
        stem, dot, suffix = file.rpartition(".")
        if not (stem and 0 < len(suffix.encode(errors="replace")) <= LONGEST_SUFFIX):
            stem, dot, suffix = file, "", ""
        return self._claim(parent, stem, dot + suffix, LONGEST_PATH - _length(parent))

    def _claim(self, parent: str, stem: str, suffix: str, room: int) -> str:
        first = name = parent + _fitted(stem, suffix, room)
        while self._uses[_as_compared(name)]:
            self._uses[_as_compared(first)] += 1
            name = parent + _fitted(stem, f" ({self._uses[_as_compared(first)]}){suffix}", room)
        self._uses[_as_compared(name)] = 1
        return name


def _fitted(stem: str, ending: str, room: int) -> str:
    stem = stem[:room]
    while True:
        name = _allowed(stem + ending)
        stored = unicodedata.normalize("NFD", name).encode()  # as some of macOS's disks store it
        if not stem or (_length(name) <= room and len(stored) <= LONGEST_NAME_BYTES):
            return name
        stem = stem[:-1]


def _allowed(name: str) -> str:
    # APFS refuses code points that Unicode has not assigned.
    name = "".join("_" if unicodedata.category(char) == "Cn" else char for char in name)
    name = re.sub(r"[. ]$|^ |^\.(?=\.$)|^$", "_", _FORBIDDEN.sub("_", name))
    return f"_{name}" if _DEVICE.match(name) else name


def _as_compared(path: str) -> str:
    """A path as disks compare it: in capitals on Windows, decomposed and folded on macOS."""
    decomposed = unicodedata.normalize("NFD", _IGNORED_BY_MACOS.sub("", path))
    return unicodedata.normalize("NFD", decomposed.upper().casefold())


def _length(text: str) -> int:
    return len(text.encode("utf-16le", "surrogatepass")) // 2
