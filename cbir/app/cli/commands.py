"""The `cbir` command. Each command imports what it needs, so help and `info` start at once."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from cbir.app.cli.duplicates_command import duplicates
from cbir.app.cli.options import (
    AsJson,
    ConfigDir,
    Descriptors,
    Device,
    Exclude,
    IndexFolder,
    PhotoFolder,
    Unexclude,
    quick_imports,
)
from cbir.app.cli.saved_commands import export, label, searches
from cbir.app.cli.search_command import search
from cbir.app.exits import one_line_errors
from cbir.app.output import print_json, print_lines, summary_lines
from cbir.app.server.address import DEFAULT_PORT, listen
from cbir.errors import CbirError
from cbir.progress import say
from cbir.sources.folder import Folder
from cbir.sources.paths import user_path

app = typer.Typer(
    help="Find pictures in a folder that nobody has labelled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Images = Annotated[list[str], Argument(metavar="IMG...", help="Image files.")]
WEIGHTS_HELP = "The region classifiers: siglip, dinov2, classic (which works offline) or a file."
Weights = Annotated[str, Option(metavar="NAME", help=WEIGHTS_HELP)]
IndexWeights = Annotated[str | None, Option(metavar="NAME", help=WEIGHTS_HELP)]
HYDRA_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


@app.command()
@one_line_errors()
def index(
    folder: PhotoFolder,
    descriptors: Descriptors = None,
    weights: IndexWeights = None,
    index_folder: IndexFolder = None,
    exclude: Exclude = None,
    unexclude: Unexclude = None,
    verify: Annotated[
        bool, Option("--verify", help="Check every byte of the index, and repair any damage.")
    ] = False,
    device: Device = "auto",
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
) -> None:
    """Build a folder's index, or bring it up to date."""
    with quick_imports():
        from cbir.api import Index

    update = Index.build(
        folder,
        descriptors,
        index_folder,
        weights=weights,
        verify=verify,
        exclude=exclude or (),
        unexclude=unexclude or (),
        device=device,
        config_dir=config_dir,
    ).update
    assert update is not None
    update.tell_skipped()
    if as_json:
        skipped = [{"path": path, "reason": reason} for path, reason in update.skipped.items()]
        print_json(asdict(update) | {"skipped": skipped})
    else:
        print_lines([update.summary()])


app.command()(search)
app.command()(duplicates)
app.command()(searches)
app.command()(label)
app.command()(export)


@app.command()
@one_line_errors()
def serve(
    folder: PhotoFolder,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="On this machine; 0 picks a free one.")
    ] = DEFAULT_PORT,
    descriptors: Descriptors = None,
    weights: IndexWeights = None,
    index_folder: IndexFolder = None,
    exclude: Exclude = None,
    device: Device = "auto",
    config_dir: ConfigDir = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Serve a page to find, browse and paint in, indexing meanwhile if need be."""
    Folder.named(folder).require()
    with listen(port) as listener:
        with quick_imports():
            from cbir.app.server.library import Library
            from cbir.app.server.serve import serve
            from cbir.config import preset_names, search_config
            from cbir.toolkit import Toolkit

        toolkit = Toolkit.of(device, config_dir)
        if descriptors is not None:  # a mistyped name is told now
            search_config(preset_names(descriptors), config_dir=toolkit.config_dir)
        library = Library(user_path(folder), index_folder, descriptors, weights, toolkit)
        library.exclude([*map(library.source.pattern, exclude or ())])
        serve(library, listener, browser)


@app.command()
@one_line_errors()
def describe(
    images: Images,
    descriptors: Annotated[str, Option(metavar="NAME", help="As for `index`.")] = "mpeg7",
    as_json: AsJson = False,
) -> None:
    """Print each photo's descriptors."""
    with quick_imports():
        from cbir.config import pipeline_of, preset_names, search_config
        from cbir.indexing.describe import describe_photo
        from cbir.indexing.parallel import in_parallel
        from cbir.photos.decoding import read_photo

    pipeline = pipeline_of(search_config(preset_names(descriptors)))

    def described(image: str) -> dict | None:
        try:
            vectors = describe_photo(read_photo(user_path(image)), pipeline)
        except CbirError as error:
            say(f"error: {error}")
            return None
        return {"path": image, "descriptors": {key: row.tolist() for key, row in vectors.items()}}

    photos = [photo for photo in in_parallel(described, images) if photo]
    if as_json:
        print_json({"photos": photos})
    else:
        for photo in photos:
            rows = (
                f"  {key}: {' '.join(map(str, row))}" for key, row in photo["descriptors"].items()
            )
            print_lines([photo["path"], *rows])
    if len(photos) < len(images):
        raise typer.Exit(1)


@app.command()
@one_line_errors()
def regions(
    images: Images,
    weights: Weights = "dinov2",
    out: Annotated[
        str | None, Option(metavar="DIR", help="Where to write; never among the photos.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw each photo's regions and their categories, and write them as JSON."""
    with quick_imports():
        from cbir.app.cli.regions_command import label_photos

    photos = label_photos(images, weights, out)
    if as_json:
        print_json({"photos": photos})
    else:
        print_lines(photo[file] for photo in photos for file in ("picture", "json"))
    if len(photos) < len(images):
        raise typer.Exit(1)


@app.command()
@one_line_errors()
def teach(
    folder: PhotoFolder,
    name: Annotated[str, Argument(metavar="NAME", help="The new category.")],
    out: Annotated[
        str | None, Option(metavar="FILE", help="Write .safetensors weights, not the index.")
    ] = None,
    yes: Annotated[
        list[str] | None, Option(metavar="IMG:N", help="Regions that are it, as in a.jpg:3,7.")
    ] = None,
    no: Annotated[list[str] | None, Option(metavar="IMG:N", help="Regions that are not.")] = None,
    weights: IndexWeights = None,
    sample: Annotated[int, Option(min=1, metavar="N", help="How many photos to learn from.")] = 200,
    index_folder: IndexFolder = None,
) -> None:
    """Add a category to the index from marked regions, which `cbir regions` numbers.

    With --out, it goes into a copy of --weights, and may be taught from its name alone.
    """
    with quick_imports():
        from cbir.app.cli.teach_command import marked_regions, teach_to_file, teach_to_index

    regions = marked_regions(yes or ()), marked_regions(no or ())
    if out is None:
        print_lines([teach_to_index(folder, name, weights, regions, sample, index_folder)])
    else:
        teach_to_file(folder, name, out, weights or "dinov2", regions, sample, index_folder)
        print_lines([out])


@app.command()
@one_line_errors()
def info(folder: PhotoFolder, index_folder: IndexFolder = None, as_json: AsJson = False) -> None:
    """Say what a folder's index holds, and which files were skipped."""
    with quick_imports():
        from cbir.store.locating import located
        from cbir.store.repair import suspecting_damage
        from cbir.store.summary import summarise

    _, store = located(folder, index_folder)
    if not store.exists():
        raise CbirError(f"{folder} has no index yet; `cbir index` makes one")
    with suspecting_damage(store):
        summary = summarise(store)
    if as_json:
        print_json(summary)
    else:
        print_lines(summary_lines(summary))


@app.command()
@one_line_errors()
def clean(
    folder: Annotated[
        str | None, Argument(metavar="[DIR]", help="A folder of photos. [default: every index]")
    ] = None,
    index_folder: IndexFolder = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Free the space of what is no longer needed. Searches and taught categories stay."""
    with quick_imports():
        from cbir.app.cli.clean_command import clean_indexes

    clean_indexes(folder, index_folder, yes)


@app.command(context_settings=HYDRA_ARGUMENTS, add_help_option=False)
def train(context: typer.Context) -> None:
    """Train maps, codebooks or region classifiers."""
    from cbir.app.scripts.train import main

    sys.argv[1:] = context.args
    main()


@app.command(context_settings=HYDRA_ARGUMENTS, add_help_option=False)
def evaluate(context: typer.Context) -> None:
    """Measure a method on labelled photos."""
    from cbir.app.scripts.evaluate import main

    sys.argv[1:] = context.args
    main()


def main() -> None:
    app(prog_name="cbir")
