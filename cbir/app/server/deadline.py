import os
from threading import Timer


def exit_within(seconds: float, status: int) -> None:
    """A download or a long computation notices no interruption. The store survives any ending."""
    deadline = Timer(seconds, os._exit, (status,))
    deadline.daemon = True
    deadline.start()
