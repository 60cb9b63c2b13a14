"""The child process that indexes, with its progress as lines of JSON on stdout.

It stops when its stdin closes, so it never outlives the server, however that ends.
"""

import _thread
import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

from cbir.app.exits import INTERRUPTED
from cbir.app.server.deadline import exit_within
from cbir.errors import CbirError
from cbir.progress import DOWNLOADING, WATCHERS, say

SECONDS_TO_COMMIT = 5
NICENESS = 10  # a round in the page goes first, and a busy machine still gives it a tenth


def _tell(**news: Any) -> None:
    with suppress(OSError):  # the server has gone, which Windows reports as EINVAL
        os.write(sys.stdout.fileno(), f"{json.dumps(news)}\n".encode())


def _tell_progress(task: str, done: int, total: int) -> None:
    if task == DOWNLOADING:  # photos are described meanwhile
        _tell(download={"done": done, "total": total} if done < total else None)
    else:
        _tell(task=task, done=done, total=total)


def _taken_stdin() -> int:
    """The server's pipe, moved out of stdin's place.

    On Windows, NumPy's libraries look at stdin as they load, and hang while a thread reads it.
    """
    pipe = os.dup(sys.stdin.fileno())
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return pipe


def _stop_with_the_server(pipe: int) -> None:
    os.read(pipe, 1)
    _thread.interrupt_main()
    exit_within(SECONDS_TO_COMMIT, INTERRUPTED)


def _index(root: str, folder: str, options: str) -> None:
    from cbir.api import Index

    WATCHERS.append(_tell_progress)
    update = Index.build(root, index=folder, slow_ones_last=True, **json.loads(options)).update
    assert update is not None
    update.tell_skipped()
    say(f"Indexed {update.summary()}")
    _tell(outcome=update.summary())


def main() -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    with suppress(KeyboardInterrupt):
        Thread(target=_stop_with_the_server, args=(_taken_stdin(),), daemon=True).start()
        try:
            _index(*sys.argv[1:])
        except (CbirError, OSError) as error:
            _tell(error=str(error))
        signal.signal(signal.SIGINT, signal.SIG_IGN)


if __name__ == "__main__":
    main()
