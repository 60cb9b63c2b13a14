import re
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from starlette.responses import JSONResponse, StreamingResponse

from cbir.app.server.dependencies import TheLibrary, TheSession, TheSnapshot
from cbir.app.server.replies import ExportPlan, LeftOut, Reply, escaped
from cbir.app.server.requests import OnlyCheck
from cbir.errors import CbirError
from cbir.exports.archive import zip_entries, zip_photos
from cbir.exports.lists import as_list, has_line_break
from cbir.exports.sidecars import keyword_sidecars
from cbir.retrieval.findings import Copies
from cbir.sources.source import require_files

FORMATS = ["txt", "csv", "zip", "xmp"]
NOT_INDEXED = "is missing from the folder"

router = APIRouter(prefix="/searches/{search}/export", tags=["exports"])


@router.get("")
def plan(session: TheSession, snapshot: TheSnapshot) -> ExportPlan:
    """How many photos an export holds, and which of those found it leaves out."""
    found, left_out, files = session.search.found(), [], snapshot.index.files
    for photo in found:
        row, path = session.collection.row_of_id(photo), session.kept.path(photo)
        if problem := NOT_INDEXED if row is None else files.condition(row).problem:
            left_out.append(LeftOut(path=escaped(path), reason=problem, formats=FORMATS))
        elif has_line_break(str(files.source.file(path))):
            left_out.append(
                LeftOut(path=escaped(path), reason="holds a line break", formats=["txt"])
            )
    photos = len(found) - sum(one.formats == FORMATS for one in left_out)
    return ExportPlan(photos=photos, with_copies=len(session.paths("all")), left_out=left_out)


@router.get("/{kind}", response_class=Response)
def download(
    session: TheSession,
    library: TheLibrary,
    snapshot: TheSnapshot,
    kind: Literal["txt", "csv", "zip", "xmp", "cbir"],
    copies: Copies = "marked",
    irrelevant: bool = False,
    check: OnlyCheck = False,
) -> Response:
    """The photos found: their whole paths, a `path,class` file, the files themselves, or a zip of
    sidecars that give them the search's name as a keyword.
    Or else the search itself, for another index."""
    source, name, paths = (
        snapshot.index.source,
        session.search.name or "found",
        session.paths(copies),
    )
    if not paths and kind != "cbir":
        cause = "those that it found are missing" if session.missing else "it has found none"
        raise CbirError(f"this search has no photo to export: {cause}")
    if kind in ("zip", "xmp"):
        require_files(source)
    stem = re.sub(r"[^\w -]+", "_", name).strip("_ -") or "found"
    file = f"{stem} keywords.zip" if kind == "xmp" else f"{stem}.{kind}"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file)}"}
    if kind == "xmp":
        if not session.search.name:
            raise CbirError("name the search first, since its name is the keyword")
        sidecars = keyword_sidecars(source, paths, name)
    learnt = library.in_turn(session.as_file) if kind == "cbir" else None
    if check:
        return JSONResponse(Reply().model_dump())
    if learnt:
        return Response(learnt.to_bytes(), 200, headers, "application/octet-stream")
    if kind == "xmp":
        return StreamingResponse(zip_entries(sidecars), 200, headers, "application/zip")
    if kind == "zip":
        return StreamingResponse(zip_photos(source, paths), 200, headers, "application/zip")
    if kind == "csv":
        return Response(session.labels(copies, irrelevant), 200, headers, "text/csv")
    return Response(as_list(source, paths), 200, headers, "text/plain")
