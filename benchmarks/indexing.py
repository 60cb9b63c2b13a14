"""The `cbir` command on generated folders: start-up, re-indexing, large photos and memory.

python -m benchmarks.indexing --photos DIR --work DIR [CASE]...
"""

import argparse
import io
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

CBIR = [sys.executable, "-m", "cbir"]
LARGE_PHOTOS = 800


def run(*command: object) -> tuple[float, float]:
    """Wall seconds, and peak resident megabytes."""
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([str(part) for part in command], stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def best_of(times: int, *command: object) -> float:
    return min(run(*command)[0] for _ in range(times))


class Folders:
    """Made once under `work`, from real photos."""

    def __init__(self, photos: Path, work: Path) -> None:
        self.sources, self.work = sorted(photos.rglob("*.jpg")), work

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


def large_photos(folders: Folders) -> None:
    folder = folders.large()
    files = sorted(folder.rglob("*.jpg"))

    megabytes = sum(file.stat().st_size for file in files) / len(files) / 1e6
    pillow = [sys.executable, "-m", "benchmarks.pillow_decode", folder]
    rounds = [
        (
            run(*index_command(folders.index_of(folder, fresh=True)))[0],
            run(*pillow)[0],
            run(*pillow, "--reuse-memory")[0],
        )
        for _ in range(2)
    ]
    ours, plain, tuned = map(min, zip(*rounds, strict=True))
    print(f"{len(files)} JPEGs of 12 megapixels and {megabytes:.1f} MB, best of 2, with start-up:")
    print(f"  cbir index                    {ours:5.1f} s")
    print(f"  Pillow's decode               {plain:5.1f} s, ratio {ours / plain:.2f}")
    print(f"  the same, reusing its memory  {tuned:5.1f} s, ratio {ours / tuned:.2f}")


def memory(folders: Folders) -> None:
    for count in (5000, 50_000):
        seconds, peak = run(*index_command(folders.index_of(folders.small(count), fresh=True)))
        print(f"first index of {count:,} small photos: {seconds:.0f} s, peak {peak:.0f} MB")


def unchanged(folders: Folders) -> None:
    for count in (20, 100_000):
        folder = folders.small(count)
        arguments = folders.index_of(folder)
        run(*index_command(arguments))
        search: list[object] = [*CBIR, "search", *arguments, "--like", folder / "000/000001.jpg"]
        commands: dict[str, list[object]] = {
            "import torch": [sys.executable, "-c", "import torch"],
            "cbir --help": [*CBIR, "--help"],
            "cbir info": [*CBIR, "info", *arguments],
            "cbir search": search,
            "cbir search --method picsom": [*search, "--method", "picsom"],
            "cbir index, unchanged": index_command(arguments),
        }
        print(f"{count:,} photos, best of 3:")
        for name, command in commands.items():
            print(f"  {name:30}{best_of(3, *command):5.2f} s")


def main() -> None:
    cases = {case.__name__: case for case in (large_photos, memory, unchanged)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=Path, required=True, help="a folder of JPEG files")
    parser.add_argument("--work", type=Path, required=True, help="for about 4 GB of test files")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(cases)}")
    args = parser.parse_args()
    for name in args.cases or cases:
        cases[name](Folders(args.photos, args.work))


if __name__ == "__main__":
    main()
