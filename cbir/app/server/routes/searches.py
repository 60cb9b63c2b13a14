"""Each route loads a search, calls its session and saves it. None stays in memory."""

import io
from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cbir.app.server.dependencies import TheLibrary, TheSession, TheSnapshot
from cbir.app.server.library import Library
from cbir.app.server.relevance import relevance
from cbir.app.server.replies import (
    Feedback,
    ListedSearch,
    Match,
    Photos,
    Reply,
    Search,
    Searches,
)
from cbir.app.server.requests import (
    MAX_EXAMPLES,
    Acceptance,
    Change,
    NewMarks,
    NewSettings,
    NextRound,
    PhotoId,
    Settings,
)
from cbir.app.server.search_forms import changes_of, photos_of, reply_of
from cbir.errors import CbirError
from cbir.indexing.photo_files import Box
from cbir.photos.decoding import UnreadablePhoto, decode
from cbir.photos.thumbnails import encode_thumbnail, name_card
from cbir.retrieval import Session, Verdict
from cbir.retrieval.keeping import VECTOR
from cbir.retrieval.search_file import SearchFile
from cbir.store.searches import Direction, StaleSearch, drop_search, read_picture

PHOTOS_PER_ROUND = 20
PASSING_SEARCHES_LISTED = 30
DEEPEST_RANK = 600
LARGEST_SIDE_PANEL_MAP = 64

router = APIRouter(prefix="/searches", tags=["searches"])


@router.get("")
def searches(snapshot: TheSnapshot) -> Searches:
    """Every search with a name, marks or paint, and the latest others, newest first."""
    listed = []
    for one in snapshot.index.listed(PASSING_SEARCHES_LISTED):
        covers = [p for p in one.summary["covers"] if snapshot.collection.row_of_id(p) is not None]
        listed.append(ListedSearch(**one._asdict() | one.summary | {"covers": covers}))
    return Searches(searches=listed)


@router.post("", status_code=201)
def start(library: TheLibrary, snapshot: TheSnapshot, settings: Settings | None = None) -> Search:
    """A new search, with its first round."""
    session, settings = snapshot.index.session(), settings or Settings()
    if settings.text:
        snapshot.index.require_words()
    library.in_turn(lambda: session.change(**changes_of(settings, session)))
    return _ranked(library, session)


@router.post("/files", status_code=201)
async def resume(library: TheLibrary, snapshot: TheSnapshot, request: Request) -> Search:
    """The body is an exported search, which becomes a new search of these photos."""

    def resumed(content: bytes) -> Search:
        session, brought = snapshot.index.session(fold=True), SearchFile.from_bytes(content)
        library.in_turn(lambda: session.carry_over(brought))
        return _ranked(library, session)

    return await run_in_threadpool(resumed, await request.body())


@router.get("/{search}")
def reopen(session: TheSession, library: TheLibrary, snapshot: TheSnapshot) -> Search:
    """An empty or untouched round is ranked again if the photos have changed."""
    if not library.indexing().running:
        library.in_turn(session.visit)
    if library.in_turn(lambda: session.refresh(PHOTOS_PER_ROUND)):
        with suppress(CbirError):  # another tab came first, or the index cannot be written
            return _saved(session, amend=True)
        session = snapshot.index.reopen(session.kept.header.id)
    return reply_of(session)


@router.patch("/{search}")
def configure(
    session: TheSession, settings: NewSettings, library: TheLibrary, snapshot: TheSnapshot
) -> Search:
    """Any change but a new name ranks the open round again. Marks are kept."""
    _expect(session, settings.revision)
    if settings.text:
        snapshot.index.require_words()
    changes = changes_of(settings, session)
    library.in_turn(lambda: session.change(**changes))
    if changes.keys() <= {"name"}:
        return _saved(session)
    return _ranked(library, session, amend=settings.continues)


@router.delete("/{search}")
def delete(search: str, library: TheLibrary) -> Reply:
    with library.store.notebook.writing() as notebook:
        drop_search(notebook, search)
    return Reply()


@router.post("/{search}/marks")
def mark(session: TheSession, change: NewMarks) -> Search:
    """Grades photos, shown or not, and leaves the round as it is."""
    _mark(session, change)
    return _saved(session)


@router.post("/{search}/next")
def next_round(session: TheSession, change: NextRound, library: TheLibrary) -> Search:
    """Adds any marks, closes the round, and ranks the next."""
    _mark(session, change)
    rest = Verdict[change.rest.upper()]
    fill = session.check if change.check else session.next
    library.in_turn(lambda: fill(PHOTOS_PER_ROUND, rest, change.seen))
    return _saved(session)


@router.post("/{search}/accept")
def accept(session: TheSession, change: Acceptance, library: TheLibrary) -> Search:
    """Takes many photos at once, but for the wrong ones, and ranks the next round."""
    _expect(session, change.revision)
    session.accept(session.present(change.photos), session.present(change.wrong))
    return _ranked(library, session)


@router.post("/{search}/undo")
def previous_round(session: TheSession, change: Change) -> Search:
    """Drops the open round, and opens the one before with its marks."""
    _expect(session, change.revision)
    session.previous()
    return _saved(session)


@router.post("/{search}/history/{way}")
def step(
    session: TheSession,
    way: Literal["undo", "redo"],
    change: Change,
    library: TheLibrary,
    snapshot: TheSnapshot,
) -> Search:
    """Undoes the last change of any kind, or does it again."""
    _expect(session, change.revision)
    session.step(Direction.BACK if way == "undo" else Direction.FORWARD)
    return reopen(session, library, snapshot)


@router.post("/{search}/pictures")
async def add_picture(
    session: TheSession, library: TheLibrary, request: Request, revision: int, name: str = ""
) -> Search:
    """The body is an image file, which becomes an example. Its `name` tells camera RAW apart."""
    _expect(session, revision)
    return await run_in_threadpool(_with_picture, library, session, await request.body(), name)


def _with_picture(library: Library, session: Session, content: bytes, name: str) -> Search:
    if sum(isinstance(one, str) for one in session.search.examples) >= MAX_EXAMPLES:
        raise CbirError(f"a search has at most {MAX_EXAMPLES} pictures from outside")
    try:
        picture = decode(io.BytesIO(content), name)
    except UnreadablePhoto as error:
        raise CbirError(f"cannot read {name[:100] or 'the picture'}: {error}") from None
    session.add_examples(picture)
    return _ranked(library, session)


@router.get("/{search}/pictures/{name}", response_class=Response)
def picture(search: str, name: str, library: TheLibrary) -> Response:
    """An example from outside the collection, as a PNG."""
    if name.startswith(VECTOR):
        return Response(encode_thumbnail(name_card("a vector")), media_type="image/jpeg")
    with library.store.notebook.reading() as notebook:
        return Response(read_picture(notebook, search, name), media_type="image/png")


@router.get("/{search}/ranking")
def ranking(
    session: TheSession,
    library: TheLibrary,
    offset: Annotated[int, Query(ge=0, lt=DEEPEST_RANK)] = 0,
    count: Annotated[int, Query(ge=1, le=100)] = 12,
) -> Photos:
    """Part of the ranking, leaving the open round's marks aside so that the parts hold still."""
    hits, collection = library.in_turn(lambda: session.peek(offset + count)), session.collection
    earlier = session.search.with_open_round(shown=(), marks={})
    seen = earlier.indexed_examples() | earlier.grades(Verdict.SKIPPED)
    scope, rows = earlier.scope(collection), collection.rows_of_ids(seen)
    spent = np.unique(scope.shown_as[rows[rows >= 0]])
    total = min(DEEPEST_RANK, scope.count - int(scope.passing[spent].sum()))
    return Photos(photos=photos_of(session, [hit.id for hit in hits[offset:]]), total=total)


@router.get("/{search}/matches/{photo}")
def match(session: TheSession, photo: PhotoId, library: TheLibrary) -> Match:
    """Where in a photo its match with the search lies, if that can be told."""
    (box,) = library.in_turn(lambda: session.locate(photo))
    return Match(photo=photo, corners=box.corners if box else None)


@router.get("/{search}/feedback")
def feedback(session: TheSession, library: TheLibrary, snapshot: TheSnapshot) -> Feedback:
    """The convolved feedback on each descriptor's map, at its deepest level of up to 64x64."""
    levels = {
        name: sum(side <= LARGEST_SIDE_PANEL_MAP for side in sides) - 1
        for name, sides in snapshot.sides.items()
    }
    fields = library.in_turn(lambda: relevance(session, snapshot.maps, levels)) if levels else {}
    return Feedback(maps={name: field.tolist() for name, field in fields.items()})


def _expect(session: Session, revision: int) -> None:
    if revision != session.kept.header.revision:
        raise StaleSearch


def _mark(session: Session, change: NewMarks) -> None:
    _expect(session, change.revision)
    grades = ("relevant", "irrelevant", "skipped", None)
    relevant, *others = ([p for p, given in change.marks.items() if given == one] for one in grades)
    boxes = [Box(photo, *corners) for photo, corners in change.boxes.items()]
    session.mark([*relevant, *boxes], *others)


def _ranked(library: Library, session: Session, amend: bool = False) -> Search:
    library.in_turn(lambda: session.next(PHOTOS_PER_ROUND))
    return _saved(session, amend)


def _saved(session: Session, amend: bool = False) -> Search:
    session.save(amend=amend, exactly=True)
    return reply_of(session)
