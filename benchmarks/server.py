"""`cbir serve` on 60,000 photos, over HTTP: one person, eight at once, and 1,000 searches.

The photos are mixed from Corel-5k's vectors. A simulated person starts from one, and marks the
others of its theme as relevant.
"""

import random
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.bench import Bench, Row, timed
from benchmarks.large_index import mixed_index
from cbir.datasets.table_file import read_rows

PHOTOS, ROUNDS, PEOPLE, SEARCHES = 60_000, 10, 8, 1000


@dataclass(frozen=True)
class Server:
    process: int
    origin: str
    token: str
    photos: int
    themes: Mapping[str, str]  # by the path of a source photo
    opening: float = 0  # seconds from the command to the first photos

    def theme(self, photo: dict[str, Any]) -> str:
        return self.themes[photo["path"].partition("/")[2]]

    def client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(
            base_url=f"{self.origin}/api", headers=headers, timeout=300, trust_env=False
        )

    def megabytes(self) -> float:
        """Resident, without the pages of mapped files, which the system takes back at will."""
        status = Path(f"/proc/{self.process}/status").read_text()
        return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def served(root: Path, folder: Path, photos: int, themes: Mapping[str, str]) -> Iterator[Server]:
    command = [sys.executable, "-m", "cbir", "serve", str(root), "--index", str(folder)]
    started = time.perf_counter()
    with subprocess.Popen([*command, "--port=0", "--no-browser"], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout is not None
            origin, token = run.stdout.readline().decode().strip().split("/?token=")
            server = Server(run.pid, origin, token, photos, themes)
            with server.client() as client:
                while not (status := call(client, "/status"))["edition"]:
                    assert not status["indexing"]["error"], status
                    time.sleep(0.1)
            yield replace(server, opening=time.perf_counter() - started)
        finally:
            run.send_signal(signal.SIGINT)


def call(client: httpx.Client, path: str, body: dict[str, Any] | None = None) -> Any:
    """Any status but success raises, and so fails the benchmark."""
    response = client.request("GET" if body is None else "POST", path, json=body)
    return response.raise_for_status().json()


def searched(server: Server, seeds: range, rounds: int, as_page: bool = False) -> list[float]:
    """Each round's seconds. The page also fetches the side panel's maps and the thumbnails."""
    seconds = []
    with server.client() as client:
        for seed in seeds:
            example = random.Random(seed).randint(1, server.photos)
            search = call(client, "/searches", {"examples": [example]})
            path, sought = f"/searches/{search['id']}", server.theme(search["examples"][0])
            for _ in range(rounds):
                marks = {p["id"]: "relevant" for p in search["shown"] if server.theme(p) == sought}
                body = {"revision": search["revision"], "marks": marks}
                spent, search = timed(partial(call, client, f"{path}/next", body))
                seconds.append(spent)
                assert len(search["shown"]) == 20
                if as_page:
                    call(client, f"{path}/feedback")
                    for photo in search["shown"]:
                        client.get(f"/photos/{photo['id']}/thumbnail").raise_for_status()
    return seconds


def _slowest_twentieth(name: str, seconds: list[float], note: str = "") -> Row:
    quality = f"median {1000 * np.median(seconds):.0f} ms, of {len(seconds)} rounds{note}"
    return Row(f"{name}, 95th percentile", float(np.percentile(seconds, 95)), quality=quality)


def alone(server: Server) -> Row:
    seconds = searched(server, range(20), ROUNDS)
    return _slowest_twentieth(f"a round over HTTP, {server.photos:,} photos", seconds)


def together(server: Server) -> Row:
    with ThreadPoolExecutor(PEOPLE) as pool:
        seeds = [range(100 + 2 * person, 102 + 2 * person) for person in range(PEOPLE)]
        each = list(pool.map(lambda own: searched(server, own, ROUNDS, as_page=True), seeds))
    seconds = [spent for one in each for spent in one]
    return _slowest_twentieth(f"{PEOPLE} people who never pause", seconds, "; no error")


def memory(server: Server) -> Row:
    sizes = []
    for first in range(0, SEARCHES, SEARCHES // 10):
        searched(server, range(1000 + first, 1000 + first + SEARCHES // 10), rounds=1)
        sizes.append(server.megabytes())
    quality = f"{sizes[0]:,.0f} MB after the first 100, and at most {max(sizes):,.0f} MB"
    return Row(f"server memory after {SEARCHES:,} searches", sizes[-1], quality=quality, unit="MB")


def themes_of(bench: Bench) -> dict[str, str]:
    rows = read_rows(bench.data / "corel5k/themes.csv", ["path", "class"])
    return {path: theme for _, (path, theme) in rows}


def run(bench: Bench) -> Iterator[Row]:
    index = mixed_index(bench, PHOTOS)
    with served(index.root, index.folder, len(index), themes_of(bench)) as server:
        yield from (measure(server) for measure in (alone, together, memory))
