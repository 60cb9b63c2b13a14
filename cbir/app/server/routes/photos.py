import io
from typing import Annotated

import numpy as np
import torch
from fastapi import APIRouter, Depends, Path, Response
from starlette.exceptions import HTTPException

from cbir.app.server.dependencies import TheLibrary, TheSnapshot
from cbir.app.server.replies import Details, Photo, PhotoFile, Region, Regions
from cbir.app.server.requests import MAX_ID
from cbir.photos.decoding import UnreadablePhoto, decode
from cbir.photos.spots import as_first_indexed
from cbir.regions import labeller
from cbir.regions.outlines import outlines
from cbir.regions.overlay import winners
from cbir.retrieval.filtering import Filter
from cbir.retrieval.findings import present_copies
from cbir.retrieval.semantic.labelled_photos import LabelledPhotos

LARGE_SIDE = 2048
# The page adds the edition to these addresses, so a changed photo is fetched anew.
CACHED = {"Cache-Control": "private, max-age=3600"}

router = APIRouter(prefix="/photos/{photo}", tags=["photos"])


async def _row(photo: Annotated[int, Path(ge=1, le=MAX_ID)], snapshot: TheSnapshot) -> int:
    return snapshot.index.files.row_of(photo)


Row = Annotated[int, Depends(_row)]


@router.get("")
def about(row: Row, snapshot: TheSnapshot) -> PhotoFile:
    """The photo's path and details, and whether its file still holds it."""
    collection, files = snapshot.collection, snapshot.index.files
    return PhotoFile(
        **vars(Photo.at(collection, row)),
        problem=files.condition(row).problem,
        details=Details.at(collection, row),
        same=[
            Photo.at(collection, one) for one in present_copies(files, Filter(), row) if one != row
        ],
    )


@router.get("/thumbnail", response_class=Response)
def thumbnail(row: Row, snapshot: TheSnapshot) -> Response:
    """The JPEG that the index holds."""
    return Response(snapshot.collection.thumbnail_bytes(row), 200, CACHED, "image/jpeg")


@router.get("/large", response_class=Response)
def large(row: Row, snapshot: TheSnapshot) -> Response:
    """The file as an upright sRGB JPEG of up to 2,048 pixels a side, whatever its own format."""
    path, jpeg = snapshot.collection.path(row), io.BytesIO()
    if problem := snapshot.index.files.condition(row).problem:
        raise HTTPException(410, f"{path} {problem}")
    try:
        if snapshot.index.source.kind == "files":
            with snapshot.index.source.open(path) as file:
                picture = decode(file, path, LARGE_SIDE)
        else:
            picture = snapshot.index.files.picture(row, LARGE_SIDE)
    except (UnreadablePhoto, OSError) as error:
        raise HTTPException(410, f"{path} can no longer be read: {error}") from None
    picture.save(jpeg, "JPEG", quality=90)
    return Response(jpeg.getvalue(), 200, CACHED, "image/jpeg")


@router.get("/regions")
def regions(row: Row, library: TheLibrary, snapshot: TheSnapshot) -> Regions:
    """The photo's regions and their categories, from the index alone."""
    snapshot.index.reload_categories()
    photos = LabelledPhotos.of(snapshot.collection)
    cells, scores = library.in_turn(lambda: photos.layout(row))
    ids, count = torch.from_numpy(snapshot.collection.region_map(row)), len(scores)
    taught = [category.name for category in photos.taught]
    columns = zip(
        outlines(ids.numpy()),
        (ids.flatten().bincount(minlength=count) / ids.numel()).tolist(),
        cells.flatten().bincount(minlength=count).tolist(),
        winners(labeller.Regions(ids, scores, photos.categories), taught),
        scores.double().round(decimals=3).tolist(),
        strict=True,
    )
    photo = snapshot.collection.photo(row)
    found = [
        Region(
            outline=outline.path,
            middle=outline.middle,
            point=as_first_indexed(np.divide(outline.middle, ids.shape[::-1]), photo.frame),
            area=area,
            cells=held,
            category=category,
            scores=dict(zip(photos.categories, memberships, strict=True)),
        )
        for outline, area, held, category, memberships in columns
    ]
    return Regions(
        width=ids.shape[1], height=ids.shape[0], content=str(photo.content), regions=found
    )
