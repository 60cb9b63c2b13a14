"""Opens the page through a private file, since every user can read a browser's command line."""

import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

REDIRECT = """<!doctype html>
<title>cbir</title>
<meta http-equiv="refresh" content="0; url={address}">
<a href="{address}">Open cbir</a>
"""


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    with TemporaryDirectory(prefix="cbir-") as private:
        file = Path(private) / "open.html"
        file.write_text(REDIRECT.format(address=address), "utf-8")
        Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
        yield
