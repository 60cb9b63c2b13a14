"""The peer of `cbir index`: decodes a folder's JPEG files in full, on every core."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image


def decode(file: Path) -> None:
    with Image.open(file) as photo:
        photo.load()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reuse-memory", action="store_true", help="turn on Pillow's block cache")
    args = parser.parse_args()
    if args.reuse_memory:
        Image.core.set_blocks_max(64)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(decode, sorted(args.folder.rglob("*.jpg"))))


if __name__ == "__main__":
    main()
