"""`cbir search`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cbir.app.cli.options import (
    AsJson,
    ConfigDir,
    Descriptors,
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
from cbir.progress import say
from cbir.sources.folder import Folder
from cbir.sources.paths import user_path
from cbir.sources.source import Source

if TYPE_CHECKING:
    from cbir.retrieval.estimating import Forecast

PHOTOS = 20


@one_line_errors()
def search(
    folder: PhotoFolder,
    like: Annotated[
        list[str] | None,
        Option(metavar="IMG", help="A photo to resemble, from anywhere, or a folder of them."),
    ] = None,
    box: Annotated[
        list[str] | None,
        Option(metavar="X0,Y0,X1,Y1", help="The part of a --like photo, in shares from 0 to 1."),
    ] = None,
    unlike: Annotated[list[str] | None, Option(metavar="IMG", help="A photo to avoid.")] = None,
    where: Annotated[
        str | None, Option(metavar="QUERY", help='As in "dog on left and sky at top".')
    ] = None,
    text: Annotated[
        str | None,
        Option(metavar="WORDS", help='As in "a red bus at night", read whole.'),
    ] = None,
    sketch: Annotated[str | None, Option(metavar="FILE", help="A sketch, as JSON.")] = None,
    metric: Annotated[
        str | None, Option(metavar="NAME", help="For the sketch: grid, cosine or region_match.")
    ] = None,
    within: Annotated[
        list[str] | None, Option("--in", metavar="PATH", help="Only this folder or pattern.")
    ] = None,
    without: Annotated[
        list[str] | None, Option("--not-in", metavar="PATH", help="Not this folder or pattern.")
    ] = None,
    taken: Annotated[
        str | None, Option(metavar="DATES", help="As in 2019, 2019-06..2019-08 or undated.")
    ] = None,
    camera: Annotated[str | None, Option(metavar="TEXT", help="A part of its name.")] = None,
    near: Annotated[str | None, Option(metavar="LAT,LON,KM", help="Only round this place.")] = None,
    fold: Annotated[bool, Option("--fold", help="Print only the best of certain copies.")] = False,
    descriptors: Descriptors = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="adaptive (the default), picsom, vq, rocchio, svm, svm_rbf, svm_siglip, knn, "
            "grid, region_match or random.",
        ),
    ] = None,
    count: Annotated[
        int | None,
        Option("-n", min=1, metavar="N", help="How many. [default: 20, or all with --min]"),
    ] = None,
    least: Least = None,
    index_folder: IndexFolder = None,
    device: Device = "auto",
    config_dir: ConfigDir = None,
    as_json: AsJson = False,
    null: Null = False,
    sheet: Annotated[
        str | None, Option(metavar="FILE", help="Also write a contact sheet, .jpg or .png.")
    ] = None,
) -> None:
    """Print the best photos, building the index on first use.

    --like and --unlike may be repeated, and the nth --box is for the nth --like.
    With only a filter, the photos come by date, and with nothing at all they are a varied overview.
    A folder with no index of its own uses that of a folder above.
    """
    Folder.named(folder).require()
    if as_json and null:
        raise CbirError("--json and --null cannot be used together")
    if sheet is not None:
        from cbir.app.cli import contact_sheet

        contact_sheet.require_sheet_path(user_path(sheet), user_path(folder), count or PHOTOS)
    with quick_imports():
        from cbir.store.locating import given

    source = (given(folder, index_folder) or [Folder.named(folder)])[0]
    liked, disliked = ([_example(name, source) for name in names or ()] for names in (like, unlike))
    with quick_imports():
        from cbir.api import Box, Index
        from cbir.config import search_config
        from cbir.photos.boxes import typed_corners
        from cbir.retrieval.filtering import Filter
        from cbir.retrieval.semantic import load_sketch
        from cbir.store.repair import suspecting_damage
        from cbir.toolkit import Toolkit

    # A mistyped name or file should not wait for a first build.
    tools: dict[str, Any] = {
        "device": device,
        "config_dir": Toolkit.of(device, config_dir).config_dir,
    }
    if method is not None:
        search_config(method=method, config_dir=tools["config_dir"])
    if box and len(box) != len(liked):
        raise CbirError("give one --box for each --like; 0,0,1,1 is the whole photo")
    boxes = [
        Box(photo, *typed_corners(one.split(",")))
        for photo, one in zip(liked, box or (), strict=False)
    ]
    painted = None if sketch is None else load_sketch(sketch)
    parts = {"taken": taken, "camera": camera, "near": near}
    chosen = Filter().typed(source, within=within, without=without, **parts)
    above = Index.above(folder, index_folder, descriptors, **tools)
    photos, under = above or (Index.open_or_build(folder, index_folder, descriptors, **tools), "")
    if photos.update:
        photos.update.tell_skipped()
        say(f"Indexed {photos.update.summary()}")
    session = photos.session(
        boxes or liked, disliked, method, where, painted, metric, text, fold=fold
    )
    session.hold_to(chosen.changed(under=under))
    is_listing = chosen and not (liked or disliked or where or text or sketch or method)
    forecast = session.forecast()
    if least is not None and not forecast.has_query:
        raise CbirError("--min needs words, a sketch or an example")
    if least is not None:
        hits = session.sure(least, count or (PHOTOS if sheet else None))[::-1]
    else:
        hits = session.by_date(count or PHOTOS) if is_listing else session.next(count or PHOTOS)
    if chosen and not session.search.scope(photos.collection).count:
        say("No photo passes the filter")
    elif text:
        _tell_how_well_they_match(forecast, [hit.id for hit in hits], is_cut=least is not None)
    prefix = under and f"{under}/"
    paths = [hit.path.removeprefix(prefix) for hit in hits]
    if session.stale or (not photos.update and photos.outdated()):
        say("The folder has changed since it was indexed; `cbir index` brings it up to date")
    if not photos.update and photos.awaited:
        say(f"{', '.join(photos.awaited)} is not done for every photo; `cbir index` finishes it")
    if sheet is not None:
        rows = photos.collection.rows_of_ids(hit.id for hit in hits)
        with suspecting_damage(photos.store):
            pictures = list(zip(map(photos.collection.thumbnail, rows), paths, strict=True))
            contact_sheet.write_sheet(user_path(sheet), pictures)
    if as_json:
        ids = [hit.id for hit in hits]
        likelihoods = forecast.of_photos(ids) if forecast.has_query else [None] * len(hits)
        listed = []
        for hit, path, likelihood, match in zip(
            hits, paths, likelihoods, session.locate(hits), strict=True
        ):
            found = {"path": path, "probability": likelihood, "box": match and match.corners}
            listed.append(asdict(hit) | found | photos.details(hit)._asdict())
            if fold:
                listed[-1]["copies"] = [one.removeprefix(prefix) for one in session.copies(hit)]
        print_json({"hits": listed})
    else:
        print_paths((as_typed(folder, path, photos.source) for path in paths), null)


def _tell_how_well_they_match(forecast: "Forecast", photos: list[int], is_cut: bool) -> None:
    from cbir.retrieval.estimating.forecast import GOOD

    good = sum(one >= GOOD for one in forecast.of_photos(photos))
    if not forecast.has_good_match:
        say("Nothing matches well" + (", so these are only the nearest" if photos else ""))
    elif good < len(photos) and not is_cut:
        say(f"Only {good} of these match well; --min {GOOD} prints those alone")


def _example(name: str, source: Source) -> Path | str:
    """The file or item that `name` means, checked now so that a typo is told before a build."""
    item = source.resolve(name)
    if isinstance(item, str) and source.kind != "files":
        return item
    if not os.path.lexists(file := source.file(item) if isinstance(item, str) else item):
        raise CbirError(f"cannot read {name}: there is no such file, here or in {source.location}")
    return file
