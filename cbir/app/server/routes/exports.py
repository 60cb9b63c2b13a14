import re
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Response
from starlette.responses import StreamingResponse

from cbir.app.server import export
from cbir.app.server.dependencies import TheSearch
from cbir.app.server.editing import Editing
from cbir.app.server.files import file_problem
from cbir.app.server.replies import ExportPlan, LeftOut, escaped
from cbir.errors import CbirError

FORMATS = ["txt", "csv", "zip"]

router = APIRouter(prefix="/searches/{search}/export", tags=["exports"])


def _found(editing: Editing) -> dict[str, str | None]:
    """Each path that was found, with the reason why it cannot be exported if it cannot."""
    found, root = editing.search.found(), editing.index.root
    lost = dict.fromkeys((photo.path for photo in found), "is no longer in the folder")
    return lost | {one.path: file_problem(root / one.path) for one in editing.open.present(found)}


@router.get("")
def plan(editing: TheSearch) -> ExportPlan:
    """How many photos an export holds, and which of those found it leaves out."""
    found, left_out = _found(editing), []
    for path, problem in found.items():
        if problem:
            left_out.append(LeftOut(path=escaped(path), reason=problem, formats=FORMATS))
        elif export.has_line_break(str(editing.index.root / path)):
            left_out.append(
                LeftOut(path=escaped(path), reason="holds a line break", formats=["txt"])
            )
    return ExportPlan(photos=list(found.values()).count(None), left_out=left_out)


@router.get("/{kind}", response_class=Response)
def download(editing: TheSearch, kind: Literal["txt", "csv", "zip"]) -> Response:
    """The photos found: their whole paths, a `path,class` file, or the files themselves."""
    root, name = editing.index.root, editing.record.name or "found"
    paths = [path for path, problem in _found(editing).items() if not problem]
    if not paths:
        raise CbirError("this search has found no photo to export")
    stem = re.sub(r"[^\w -]+", "_", name).strip("_ -") or "found"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(stem)}.{kind}"}
    if kind == "zip":
        return StreamingResponse(export.as_zip(root, paths), 200, headers, "application/zip")
    if kind == "csv":
        return Response(export.as_labels(paths, name), 200, headers, "text/csv")
    return Response(export.as_list(root, paths), 200, headers, "text/plain")
