"""Finding and running the cases: the modules of this package that define `run`."""

import pyclbr
from importlib import import_module
from pathlib import Path

from benchmarks.bench import Bench, Row
from cbir.progress import say


def case_names() -> list[str]:
    """Read from the source, so that one case needs none of another's peers."""
    folder = Path(__file__).parent
    modules = sorted(file.stem for file in folder.glob("[!_]*.py"))
    return [name for name in modules if "run" in pyclbr.readmodule_ex(name, [str(folder)])]


def rows_of(case: str, bench: Bench) -> list[Row]:
    rows = []
    for row in import_module(f"benchmarks.{case}").run(bench):
        say("  " + " | ".join(filter(None, row.cells())))
        rows.append(row)
    return rows
