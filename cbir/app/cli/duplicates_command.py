"""`cbir duplicates`."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cbir.app.cli.options import (
    AsJson,
    ConfigDir,
    Descriptors,
    Device,
    IndexFolder,
    Null,
    PhotoFolder,
    as_typed,
    quick_imports,
)
from cbir.app.exits import one_line_errors
from cbir.app.output import print_json, print_lines, print_paths
from cbir.errors import CbirError
from cbir.progress import counted, say
from cbir.sources.folder import Folder

if TYPE_CHECKING:
    from cbir.retrieval.copy_groups import CopyGroup


@one_line_errors()
def duplicates(
    folder: PhotoFolder,
    other: Annotated[
        str | None, Argument(metavar="[OTHER]", help="List only what both folders have.")
    ] = None,
    bursts: Annotated[bool, Option("--bursts", help="Also group shots of one moment.")] = False,
    spare: Annotated[
        bool, Option("--spare", help="Print only the copies that are certain or reviewed as spare.")
    ] = False,
    descriptors: Descriptors = None,
    index_folder: IndexFolder = None,
    device: Device = "auto",
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
    null: Null = False,
) -> None:
    """Group the copies of each picture, the most complete first. Nothing is deleted.

    It brings the index up to date first. A folder with no index of its own uses that of one above.
    """
    folders = [folder] if other is None else [folder, other]
    for one in folders:
        Folder.named(one).require()
    if spare and (other or bursts):
        raise CbirError("--spare is for the copies within one folder, and not for bursts")
    if null and (as_json or not spare):
        raise CbirError("--null is for the plain list of --spare")
    with quick_imports():
        from cbir.api import Index

    tools: dict[str, Any] = {"device": device, "config_dir": config_dir}
    above = None if other else Index.above(folder, index_folder, descriptors, **tools)
    root, stored_in = (above[0].root, above[0].folder) if above else (folder, index_folder)
    first = Index.build(root, descriptors, stored_in, **tools)
    under = f"{above[1]}/" if above else ""
    second = None
    if other is not None:  # a first index gets descriptors that can be compared
        second = Index.build(
            other, descriptors or (None if Index.exists(other) else first.presets), **tools
        )
    for index in filter(None, (first, second)):
        assert index.update is not None
        index.update.tell_skipped()
    if spare:
        paths = [one.removeprefix(under) for one in first.spare_copies() if one.startswith(under)]
        if under:  # the copy that is kept must be in this folder too
            sets = (set(group.paths) for group in _groups_under(first.duplicates(), under))
            listed = set(paths)
            paths = sorted(path for one in sets if one - listed for path in one & listed)
        if as_json:
            print_json({"spare": paths})
        else:
            print_paths((as_typed(folder, path, first.source) for path in paths), null)
        return
    groups = _groups_under(first.duplicates(second, bursts=bursts), under)
    if as_json:
        print_json({"groups": [asdict(group) for group in groups]})
        return
    for group in groups:
        shown = (path if second else as_typed(folder, path, first.source) for path in group.paths)
        print_lines([*map("{:9}{}".format, group.kinds, shown), ""])
    say(counted(len(groups), "group"))


def _groups_under(groups: "list[CopyGroup]", prefix: str) -> "list[CopyGroup]":
    found = []
    for group in groups:
        pairs = zip(group.paths, group.kinds, strict=True)
        kinds = {path.removeprefix(prefix): kind for path, kind in pairs if path.startswith(prefix)}
        if len(kinds) > 1:
            found.append(replace(group, paths=[*kinds], kinds=[*kinds.values()]))
    return found
