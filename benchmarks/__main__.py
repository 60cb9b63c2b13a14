"""Runs each case beside its peer, in a process of its own, and prints one Markdown table."""

import argparse
import sys
import traceback
from functools import partial
from pathlib import Path

import platformdirs

from benchmarks.bench import Bench, Row, in_own_process, print_rows, timed
from benchmarks.cases import case_names, rows_of
from cbir.progress import say
from cbir.sources.paths import user_path

PHOTO_FOLDERS = ("coco", "corel1k", "corel5k", "regions", "voc")


def arguments() -> tuple[Bench, list[str]]:
    known = case_names()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--data", required=True, help=f"holds {', '.join(PHOTO_FOLDERS)}")
    parser.add_argument("--work", help="for several GB of generated inputs; by default the cache")
    parser.add_argument("--full", action="store_true", help="run slow peers and large inputs whole")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"some of {', '.join(known)}")
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.cases if name not in known]:
        parser.error(f"there is no case {unknown[0]!r}; choose from {', '.join(known)}")
    data = user_path(given.data)
    if absent := [name for name in PHOTO_FOLDERS if not (data / name).is_dir()]:
        parser.error(f"{data} has no folder {absent[0]}")
    cache: Path = platformdirs.user_cache_path("cbir", appauthor=False) / "benchmarks"
    return Bench(data, user_path(given.work or cache), given.full), given.cases or known


def main() -> None:
    bench, cases = arguments()
    bench.work.mkdir(parents=True, exist_ok=True)
    rows: list[Row] = []
    failed = []
    for case in cases:
        say(case)
        try:
            seconds, found = timed(partial(in_own_process, rows_of, case, bench))
        except Exception:  # the other cases are still worth their minutes
            traceback.print_exc()
            failed.append(case)
        else:
            say(f"  ({seconds:.0f} s)")
            rows += found
    print_rows(rows)
    if failed:
        sys.exit(f"error: {', '.join(failed)} failed")


if __name__ == "__main__":
    main()
