"""One run of the indexing process, as the server sees it."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from cbir.app.server import indexer
from cbir.toolkit import Toolkit


class BackgroundIndexing:
    def __init__(
        self,
        root: Path,
        folder: Path,
        descriptors: str | None,
        weights: str | None,
        verify: bool,
        toolkit: Toolkit,
    ) -> None:
        self.news: dict[str, Any] = {}  # the latest value of all that the process has told
        # -P keeps a stray module in the working folder from being imported.
        command = [sys.executable, "-P", "-m", indexer.__name__, str(root), str(folder)]
        options = {"descriptors": descriptors, "weights": weights, "verify": verify}
        options |= {"device": str(toolkit.device), "config_dir": toolkit.config_dir}
        self._process = subprocess.Popen(
            [*command, json.dumps(options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C reaches it once, through `stop`. It stays in this session, since Linux
            # shares the cores evenly between sessions, whatever their priorities.
            process_group=0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
            | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0),
        )
        self._stopped = False
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                with suppress(ValueError, TypeError):  # a user's descriptor may print
                    self.news = self.news | json.loads(line)
            status = process.wait()
        if not self._stopped and not self.news.keys() & {"outcome", "error"}:
            self.news = self.news | {"error": f"indexing ended early, with exit status {status}"}

    def finished(self, within: float) -> bool:
        self._listener.join(within)
        return not self._listener.is_alive()

    def stop(self) -> None:
        self._stopped = True
        assert self._process.stdin is not None
        self._process.stdin.close()
        self._listener.join()
