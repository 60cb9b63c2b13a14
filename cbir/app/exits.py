"""How every command ends when something goes wrong."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cbir.errors import CbirError
from cbir.progress import say

INTERRUPTED, PIPE_CLOSED = 130, 141


@contextmanager
def one_line_errors() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
        sys.stdout.flush()
    except CbirError as error:
        say(f"error: {error}")
        sys.exit(1)
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(PIPE_CLOSED)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        say("Interrupted. Finished work is kept, and the same command goes on from there.")
        sys.exit(INTERRUPTED)
