"""The commands for saved searches: `cbir searches`, `cbir label` and `cbir export`."""

import sys
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cbir.app.cli.options import (
    AsJson,
    ConfigDir,
    Device,
    IndexFolder,
    Least,
    Null,
    PhotoFolder,
    as_typed,
    quick_imports,
)
from cbir.app.exits import one_line_errors
from cbir.app.output import print_json, print_paths
from cbir.errors import CbirError
from cbir.exports.lists import as_table
from cbir.progress import printable, say
from cbir.sources.paths import user_path

if TYPE_CHECKING:
    from cbir.api import Index


class Copies(StrEnum):
    marked = "marked"
    best = "best"
    all = "all"


@one_line_errors()
def searches(
    folder: PhotoFolder,
    index_folder: IndexFolder = None,
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """List the saved searches, with how many photos each has found, has left, and has new."""
    with quick_imports():
        from cbir.api import Index
        from cbir.tables import plain_table, print_table

    index = Index.open(folder, index_folder, config_dir=config_dir)
    sessions = {name: index.resume(name, visit=False) for name in index.searches}
    listed = [
        {"name": name, "new": len(one.arrivals()), **asdict(one.estimate())}
        for name, one in sessions.items()
    ]
    if as_json:
        return print_json({"searches": listed})
    table = plain_table("search", "found", "probably left", "done", "new")
    for one in listed:
        left, done = f"{one['low']:,} to {one['high']:,}", "yes" if one["done"] else "no"
        table.add_row(printable(one["name"]), f"{one['found']:,}", left, done, f"{one['new']:,}")
    return print_table(f"Searches of {folder}", table)


@one_line_errors()
def label(
    folder: PhotoFolder,
    search: Annotated[str, Argument(metavar="SEARCH", help="A saved search's name, or its file.")],
    least: Least = None,
    index_folder: IndexFolder = None,
    device: Device = "auto",
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Print each photo's probability of being what a search seeks, as CSV, the likeliest first.

    It brings the index up to date first, and changes nothing in the search.
    """
    index = _up_to_date(folder, index_folder, search, device=device, config_dir=config_dir)
    session = index.resume(search, visit=False)
    if not session.forecast().has_query:
        raise CbirError("the search has no words and no relevant photo, so it has learnt nothing")
    passing = session.search.scope(index.collection).passing
    each = zip(index.paths, session.probabilities().tolist(), passing, strict=True)
    listed = sorted(
        ((path, one) for path, one, passes in each if passes and one >= (least or 0)),
        key=lambda pair: (-pair[1], pair[0]),
    )
    if as_json:
        print_json({"photos": [{"path": path, "probability": one} for path, one in listed]})
    else:
        sys.stdout.buffer.write(
            as_table("path,probability", ((path, f"{one:.4f}") for path, one in listed))
        )


def _up_to_date(folder: str, index_folder: str | None, search: str, **tools: Any) -> "Index":
    """The folder's updated index; a first one gets the descriptors of the search's file."""
    with quick_imports():
        from cbir.api import Index
        from cbir.retrieval.search_file import SearchFile
        from cbir.store import UnwritableIndex
        from cbir.store.locating import located
        from cbir.store.search_setup import GIVEN, SearchSetup

    presets = None
    if (setup := SearchSetup.read(located(folder, index_folder)[1])) is None:
        if not user_path(search).is_file():
            raise CbirError(f"{folder} has no index and so no searches, and {search} is no file")
        presets = SearchFile.read(user_path(search)).about.presets
    elif any(one.startswith(GIVEN) for one in setup.presets):
        index = Index.open(folder, index_folder, **tools)
        if index.outdated():
            say("New photos are left out, since only Python has the module that describes them")
        return index
    try:
        index = Index.build(folder, presets, index_folder, wait=presets is not None, **tools)
    except UnwritableIndex as error:
        say(f"New photos are left out, since {error}")
        return Index.open(folder, index_folder, **tools)
    assert index.update is not None
    index.update.tell_skipped()
    return index


@one_line_errors()
def export(
    folder: PhotoFolder,
    search: Annotated[str, Argument(metavar="SEARCH", help="A saved search's name.")],
    xmp: Annotated[
        str | None, Option(metavar="DIR", help="Write a tree of XMP sidecars with a keyword here.")
    ] = None,
    keyword: Annotated[
        str | None, Option(metavar="WORD", help="For --xmp. [default: the search's name]")
    ] = None,
    file: Annotated[
        str | None, Option(metavar="FILE.cbir", help="Write the search itself, for another index.")
    ] = None,
    as_csv: Annotated[
        bool, Option("--csv", help="Print every graded photo, as training data.")
    ] = False,
    copies: Annotated[
        Copies | None,
        Option(help="Which certain copies of each photo. [default: all for --xmp, else best]"),
    ] = None,
    index_folder: IndexFolder = None,
    config_dir: ConfigDir = None,
    null: Null = False,
) -> None:
    """Print the photos that a saved search has found, or hand them or the search to other tools."""
    if keyword is not None and xmp is None:
        raise CbirError("--keyword needs --xmp")
    if (xmp is not None) + (file is not None) + as_csv > 1:
        raise CbirError("choose one of --xmp, --file and --csv")
    with quick_imports():
        from cbir.api import Index

    index = Index.open(folder, index_folder, config_dir=config_dir)
    session = index.resume(search, visit=False)
    for path in session.missing:
        say(f"Left out {path}, which is missing")
    if file is not None:
        session.export(file)
        print_paths([file], null)
    elif as_csv:
        sys.stdout.buffer.write(session.labels(copies.value if copies else "best", irrelevant=True))
    elif xmp is None:
        paths = session.paths(copies.value if copies else "best")
        print_paths((as_typed(folder, path, index.source) for path in paths), null)
    else:
        written = session.write_sidecars(xmp, keyword, copies.value if copies else "all")
        print_paths(map(str, written), null)
