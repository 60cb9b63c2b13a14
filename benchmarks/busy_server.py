"""Rounds over HTTP while `cbir serve` indexes a new folder, beside rounds once it has finished."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import httpx
import numpy as np

from benchmarks.bench import Bench, Row, timed
from benchmarks.server import call, served

PHOTOS, ROUNDS_A_SEARCH, IDLE_SEARCHES = 300, 3, 20
SECONDS_OF_LOOKING = 0.3


def searched(client: httpx.Client) -> list[float]:
    search, seconds = call(client, "/searches", {}), []
    for _ in range(ROUNDS_A_SEARCH):
        time.sleep(SECONDS_OF_LOOKING)
        marks = {photo["id"]: "relevant" for photo in search["shown"][::5]}
        body = {"revision": search["revision"], "marks": marks}
        spent, search = timed(partial(call, client, f"/searches/{search['id']}/next", body))
        seconds.append(spent)
    return seconds


def run(bench: Bench) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "photos")).mkdir()
        for file in bench.photos("corel1k")[::3][:PHOTOS]:
            shutil.copy(file, root)
        with served(root, Path(folder, "index"), PHOTOS, {}) as server, server.client() as client:
            busy = []
            while call(client, "/status")["indexing"]["running"]:
                busy += searched(client)
            idle = [spent for _ in range(IDLE_SEARCHES) for spent in searched(client)]
    ours, theirs = (float(np.percentile(seconds, 95)) for seconds in (busy, idle))
    quality = f"median {1000 * np.median(busy):.0f} ms, of {len(busy)} rounds"
    name = "a round while a folder is indexed, 95th percentile"
    yield Row(name, ours, "once it is indexed", theirs, quality, as_cost=True)
