from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

import torch

from cbir.models.devices import keep_freed_memory

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], stop: Event | None = None
) -> Generator[Result, None, None]:
    """Results in order, from one thread a core, with few items in flight.

    Whole photos divide among cores better than single tensor operations do, so torch is held to
    one thread in each worker. On Ctrl-C, `stop` is set for `work` to see, and what it has
    finished is still given.
    """
    keep_freed_memory()
    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    running: deque[Future[Result]] = deque()
    stop = stop or Event()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            while len(running) > 2 * cores:
                yield _oldest(running)
        while running:
            yield _oldest(running)
    except KeyboardInterrupt:
        stop.set()
        pool.shutdown(cancel_futures=True)
        yield from (one.result() for one in running if not one.cancelled() and not one.exception())
        raise
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _oldest(running: deque[Future[Result]]) -> Result:
    result = running[0].result()  # it stays in the queue if the wait is interrupted
    running.popleft()
    return result
