"""The `cbir` command on generated folders: start-up, re-indexing, large photos and memory."""

import io
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.bench import Bench, Row

CBIR = [sys.executable, "-m", "cbir"]
LARGE_PHOTOS = 800


def cost(*command: object) -> tuple[float, float]:
    """Wall seconds, and peak resident megabytes."""
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([str(part) for part in command], stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def best_of(times: int, *command: object) -> float:
    return min(cost(*command)[0] for _ in range(times))


class Folders:
    """Made once in the work folder, from real photos."""

    def __init__(self, bench: Bench) -> None:
        self.sources, self.work = bench.photos("corel1k"), bench.work

    def _made(self, name: str, count: int, encode: Callable[[int], bytes]) -> Path:
        folder = self.work / name
        if not (folder / ".finished").exists():
            for number in range(count):
                file = folder / f"{number // 500:03}" / f"{number:06}.jpg"
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(encode(number))
            (folder / ".finished").touch()
        return folder

    def small(self, count: int) -> Path:
        """Distinct 96x72 crops."""

        def encode(number: int) -> bytes:
            draw, file = random.Random(number), io.BytesIO()
            with Image.open(self.sources[number % len(self.sources)]) as photo:
                left, top = (draw.uniform(0, side / 3) for side in photo.size)
                box = left, top, left + photo.width * 2 / 3, top + photo.height * 2 / 3
                photo.resize((96, 72), box=box).save(file, "JPEG")
            return file.getvalue()

        return self._made(f"small-{count}", count, encode)

    def large(self) -> Path:
        """4000x3000 baseline JPEGs of about 3 MB: 12 enlarged, grainy photos in distinct copies."""
        encoded: dict[int, bytes] = {}

        def encode(number: int) -> bytes:
            if (source := number % 12) not in encoded:
                with Image.open(self.sources[source * len(self.sources) // 12]) as photo:
                    pixels = np.asarray(photo.convert("RGB").resize((4000, 3000)))
                grain = np.random.default_rng(source).integers(-10, 11, (3000, 4000, 1), np.int16)
                grainy, file = (pixels + grain).clip(0, 255).astype(np.uint8), io.BytesIO()
                Image.fromarray(grainy).save(file, "JPEG", quality=88)
                encoded[source] = file.getvalue()
            return encoded[source] + str(number).encode()

        return self._made("large", LARGE_PHOTOS, encode)

    def index_of(self, folder: Path, fresh: bool = False) -> list[object]:
        """The arguments that name the folder and its index."""
        index = self.work / f"{folder.name}-index"
        if fresh and index.exists():
            shutil.rmtree(index)
        return [folder, "--index", index]


def index_command(arguments: list[object]) -> list[object]:
    return [*CBIR, "index", *arguments, "--descriptors", "mpeg7"]


def large_photos(folders: Folders) -> Iterator[Row]:
    folder = folders.large()
    pillow = [sys.executable, "-m", "benchmarks.pillow_decode", folder]
    rounds = [
        (
            cost(*index_command(folders.index_of(folder, fresh=True)))[0],
            cost(*pillow)[0],
            cost(*pillow, "--reuse-memory")[0],
        )
        for _ in range(2)
    ]
    ours, plain, tuned = map(min, zip(*rounds, strict=True))
    name = f"first `cbir index`, {LARGE_PHOTOS} JPEGs of 12 megapixels"
    yield Row(name, ours, "Pillow's full decode", plain, as_cost=True)
    yield Row(name, ours, "the same, reusing its memory", tuned, as_cost=True)


def memory(folders: Folders) -> Iterator[Row]:
    for count in (5000, 50_000):
        seconds, peak = cost(*index_command(folders.index_of(folders.small(count), fresh=True)))
        yield Row(f"first `cbir index`, {count:,} small photos", seconds, quality=f"{peak:.0f} MB")


def unchanged(folders: Folders, count: int, times: int) -> Iterator[Row]:
    folder = folders.small(count)
    arguments = folders.index_of(folder)
    cost(*index_command(arguments))
    search: list[object] = [*CBIR, "search", *arguments, "--like", folder / "000/000001.jpg"]
    commands: dict[str, list[object]] = {
        "`cbir info`": [*CBIR, "info", *arguments],
        "`cbir search`": search,
        "`cbir search --method picsom`": [*search, "--method", "picsom"],
        "`cbir index`, nothing changed": index_command(arguments),
    }
    floor = best_of(times, sys.executable, "-c", "import torch")
    for name, command in commands.items():
        seconds = best_of(times, *command)
        yield Row(f"{name}, {count:,} photos", seconds, "`import torch`", floor, as_cost=True)


def by_words(bench: Bench) -> Iterator[Row]:
    subprocess.run([*CBIR, "index", root := bench.data / "voc"], check=True)
    floor = best_of(3, sys.executable, "-c", "import torch")
    seconds = best_of(3, *CBIR, "search", root, "--text", "a dog on a sofa")
    note = f"{seconds - floor:.1f} s more"
    yield Row("`cbir search --text`, VOC", seconds, "`import torch`", floor, note, as_cost=True)


def run(bench: Bench) -> Iterator[Row]:
    folders = Folders(bench)
    yield Row("`cbir --help`", best_of(3, *CBIR, "--help"))
    yield from by_words(bench)
    if bench.full:
        yield from unchanged(folders, 20, times=3)
        yield from unchanged(folders, 100_000, times=3)
        yield from memory(folders)
        yield from large_photos(folders)
    else:
        yield from unchanged(folders, 5000, times=1)
