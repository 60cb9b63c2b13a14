"""What a benchmark case is given and gives back. A case is a module with `run(bench)`."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass(frozen=True)
class Bench:
    data: Path  # holds a folder for each collection
    work: Path  # for generated photos, vectors and indexes, which are kept between runs
    full: bool = False  # run slow peers and large inputs whole

    def photos(self, folder: str = ".") -> list[Path]:
        return sorted((self.data / folder).rglob("*.jpg"))


@dataclass(frozen=True)
class Row:
    """One measurement, and the peer's if there is one. Less is better."""

    name: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    quality: str = ""
    unit: str = "s"
    as_cost: bool = False  # tell the ratio as ours / theirs, and not as a speed-up

    @property
    def ratio(self) -> str:
        if self.theirs is None:
            return ""
        if self.as_cost:
            return f"{self.ours / self.theirs:.2f} of the peer"
        return f"{self.theirs / self.ours:.1f}x as fast"

    def cells(self) -> list[str]:
        theirs = "" if self.theirs is None else self._amount(self.theirs)
        return [self.name, self._amount(self.ours), self.peer, theirs, self.ratio, self.quality]

    def _amount(self, value: float) -> str:
        value, unit = (1000 * value, "ms") if self.unit == "s" and value < 1 else (value, self.unit)
        return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def print_rows(rows: list[Row]) -> None:
    """As a Markdown table."""
    titles = ["case", "cbir", "peer", "peer's", "ratio", "quality"]
    for cells in [titles, ["---"] * len(titles), *(row.cells() for row in rows)]:
        print(f"| {' | '.join(cells)} |")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """Wall seconds, and what `work` returned."""
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def median_seconds(work: Callable[[], object], times: int) -> float:
    return median(timed(work)[0] for _ in range(times))


def in_own_process(work: Callable[..., Result], *arguments: Any) -> Result:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def peak_gigabytes(process: int | str = "self") -> float:
    """Peak resident memory on Linux. Unlike `ru_maxrss`, a child does not inherit it."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kibibytes) * 1024 / 1e9
