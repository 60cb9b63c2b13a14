"""What several commands share."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Option

from cbir.sources.paths import user_path
from cbir.sources.source import Source

PhotoFolder = Annotated[str, Argument(metavar="DIR", help="The folder of photos; it is only read.")]
IndexFolder = Annotated[
    str | None,
    Option("--index", metavar="DIR", help="Where the index lies. [default: your data directory]"),
]
Descriptors = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="best (the default), full, mpeg7, things, timm:MODEL, or several separated by commas.",
    ),
]
Exclude = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="A folder or pattern to leave out; the index remembers it."),
]
Unexclude = Annotated[list[str] | None, Option(metavar="PATTERN", help="Take an --exclude back.")]
Device = Annotated[
    str, Option(metavar="NAME", help="cpu, cuda, or auto, which is the GPU if one works.")
]
ConfigDir = Annotated[
    str | None, Option(metavar="DIR", help="Holds descriptors/ and method/ of your own.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Least = Annotated[
    float | None,
    Option("--min", min=0, max=1, metavar="P", help="Only photos of at least this probability."),
]
Null = Annotated[bool, Option("--null", "-0", help="End each path with NUL.")]


def as_typed(folder: str, path: str, source: Source) -> str:
    """A photo's path, starting with its folder as the user wrote that."""
    if source.kind != "files" or not user_path(folder).is_relative_to(source.root):
        return str(source.file(path))  # `folder` is that of the index
    return f"{os.path.expanduser(folder).rstrip('/')}/{path}"  # noqa: PTH111 (a Path drops "./")


@contextmanager
def quick_imports() -> Iterator[None]:
    """Pauses garbage collection, since a large import makes many objects and no garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
