"""An index of the `full` descriptors at 100,000 and 1,000,000 photos: its training and its server.

Training is timed when the index is first made, and again with --full.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.bench import Bench, Row, in_own_process, peak_gigabytes, timed
from benchmarks.large_index import opened, trained, untrained_index
from benchmarks.server import call, searched, served, themes_of

BY_MEANING: dict[str, dict] = {
    "sentence": {"where": "sky at top and water next to sand"},
    "sketch": {"targets": [{"canvas": ["sky sky", "water sand"]}]},
}


def _training(folder: Path) -> tuple[float, float]:
    return timed(partial(trained, folder))[0], peak_gigabytes()


def run(bench: Bench) -> Iterator[Row]:
    for count in (100_000, 1_000_000):
        folder = bench.work / f"mixed-{count}"
        if bench.full and folder.exists():
            shutil.rmtree(folder)
        if not folder.exists():
            in_own_process(untrained_index, bench.data / "corel5k", count, folder)
            seconds, peak = in_own_process(_training, folder)
            yield Row(f"training ten maps, {count:,} photos", seconds, quality=f"{peak:.1f} GB")
        index = opened(folder)
        serving = served(index.root, index.folder, len(index), themes_of(bench))
        with serving as server, server.client() as client:
            yield Row(f"server opens, {count:,} photos", server.opening)
            rounds = searched(server, range(3), rounds=10)
            note = f"peak {peak_gigabytes(server.process):.1f} GB, with mapped files"
            yield Row(f"a round over HTTP, {count:,} photos", median(rounds), quality=note)
            for name, body in BY_MEANING.items():
                first, then = (timed(partial(call, client, "/searches", body))[0] for _ in "12")
                note = (
                    f"the first takes {first:.1f} s; peak {peak_gigabytes(server.process):.1f} GB"
                )
                yield Row(f"a {name} over HTTP, {count:,} photos", then, quality=note)
