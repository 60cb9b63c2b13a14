"""A search in the API's forms: the changes that a request asks for, and the reply."""

from dataclasses import replace
from functools import partial
from typing import Any

from cbir.app.server import replies
from cbir.app.server.replies import Photo
from cbir.app.server.requests import NewBox, NewTarget, Settings
from cbir.errors import CbirError
from cbir.indexing.photo_files import Box
from cbir.photos.boxes import Corners, checked_corners
from cbir.photos.spots import Spot
from cbir.retrieval import Search, Session, Verdict
from cbir.retrieval.filtering import Filter
from cbir.retrieval.findings import present_copies
from cbir.retrieval.search import Example
from cbir.retrieval.semantic import Target
from cbir.retrieval.semantic.sketch import CLEAR
from cbir.retrieval.semantic.sketch_file import canvas_text, flat_metric, with_name
from cbir.store.searches import Direction


def changes_of(settings: Settings, session: Session) -> dict[str, Any]:
    """What the API cannot show, such as an example that is missing for now, is left as it is."""
    search = session.search
    changes = settings.model_dump(
        exclude_none=True, include={"name", "method", "where", "text", "fold"}
    )
    if settings.carried is not None:
        changes["carried"] = ""
    if settings.filter is not None:
        changes["filter"] = search.filter.changed(**settings.filter.model_dump(exclude_unset=True))
    if settings.examples is not None or settings.pictures is not None:
        examples, pictures = _examples(session)
        liked = examples if settings.examples is None else settings.examples
        kept = pictures if settings.pictures is None else settings.pictures
        dropped = {*examples, *pictures} - {*liked, *kept}
        rest = {one: grade for one, grade in search.examples.items() if one not in dropped}
        changes["examples"] = rest | session.naming.graded(liked).grades
        changes["boxes"] = {one: box for one, box in search.boxes.items() if one not in dropped}
    if settings.boxes:
        changes["boxes"] = _boxes(settings.boxes, replace(search, **changes), session)
    if settings.targets is not None:
        changes["targets"] = [_target(one, at, session) for at, one in enumerate(settings.targets)]
    if settings.metric is not None:
        changes["metric"] = with_name(search.metric, settings.metric)
    return changes


def reply_of(session: Session) -> replies.Search:
    search, kept, collection = session.search, session.kept, session.collection

    photos = partial(photos_of, session)
    (examples, pictures), last, found = _examples(session), search.rounds[-1], search.found()
    there = session.present(found)
    unliked = {p: g for p, g in search.indexed_examples().items() if g != Verdict.RELEVANT}
    grades = unliked | search.grades()
    scope = search.scope(collection) if search.filter or search.fold else None
    if scope and search.fold:  # a mark covers the copies
        marked = zip(grades.values(), collection.rows_of_ids(grades).tolist(), strict=True)
        covered = {
            int(collection.ids[one]): g
            for g, row in marked
            if row >= 0
            for one in scope.copies(row)
        }
        grades = covered | grades
    indexed = zip(grades.items(), collection.rows_of_ids(grades) >= 0, strict=True)
    return replies.Search(
        id=kept.header.id,
        revision=kept.header.revision,
        name=search.name,
        method=search.method,
        examples=photos(examples),
        pictures=pictures,
        boxes=[
            replies.Box(photo=p, corners=box) for p, box in search.boxes_now(collection).items()
        ],
        where=search.where,
        text=search.text,
        targets=[_shown_target(target, session) for target in search.targets],
        metric=flat_metric(search.metric)[0],
        filter=_shown_filter(search.filter),
        fold=search.fold,
        passing=scope.count if scope else len(collection),
        round=len(search.rounds),
        shown=photos(session.present(last.shown)),
        marked=len(last.marks),
        grades={photo: replies.GRADES[grade] for (photo, grade), known in indexed if known},
        found=photos(there),
        accepted=search.graded(Verdict.ACCEPTED),
        checking=bool(last.chances),
        carried=bool(search.carried),
        new=len(session.new),
        lost=[replies.escaped(path) for path in session.missing] if len(there) < len(found) else [],
        weights=session.weights,
        can_undo=kept.can_step[Direction.BACK],
        can_redo=kept.can_step[Direction.FORWARD],
        notes=[replies.escaped(note) for note in session.notes],
        stale=bool(session.stale),
    )


def photos_of(session: Session, ids: list[int]) -> list[Photo]:
    collection, search = session.collection, session.search
    rows = collection.rows_of_ids(ids).tolist()
    photos = [Photo.at(collection, row) for row in rows]
    for photo, row in zip(photos, rows if search.fold else (), strict=False):
        photo.copies = len(present_copies(session.context.files, search.filter, row))
    return photos


def _shown_filter(chosen: Filter) -> replies.Filter:
    within, without = ([*map(replies.as_pattern, one)] for one in (chosen.within, chosen.without))
    return replies.Filter.model_validate(vars(chosen) | {"within": within, "without": without})


def _boxes(given: list[NewBox], search: Search, session: Session) -> dict[Example, Corners]:
    boxes, grades = dict(search.boxes), {**search.examples}
    grades.update(search.grades().items())
    for new in given:
        if grades.get(new.photo) != Verdict.RELEVANT:
            raise CbirError(f"only what is relevant can have a box, and {new.photo} is not")
        if new.corners is None:
            boxes.pop(new.photo, None)
        elif isinstance(new.photo, str):
            boxes[new.photo] = checked_corners(*new.corners)
        else:
            boxes |= session.naming.graded(Box(new.photo, *new.corners)).boxes
    return boxes


def _examples(session: Session) -> tuple[list[int], list[str]]:
    """Those that still count: a later mark may have taken one back."""
    examples, grades = session.search.examples, session.search.grades()
    liked = [
        one
        for one, grade in examples.items()
        if (grades.get(one, grade) if isinstance(one, int) else grade) == Verdict.RELEVANT
    ]
    return session.present(liked), [one for one in liked if isinstance(one, str)]


def _target(new: NewTarget, position: int, session: Session) -> Target:
    targets, canvas = session.search.targets, new.canvas
    if new.absent is not None:
        if (old := next((one for one in targets if one.photo == new.absent), None)) is None:
            raise CbirError(f"the sketch has no absent photo {new.absent}")
        return replace(old, canvas=canvas, weight=new.weight)
    if not "".join(canvas).strip() and not new.photo:
        canvas = [CLEAR]
    old = next((one for one in targets[position : position + 1] if one.photo == new.photo), None)
    return Target(new.photo, canvas, new.weight, old.regions if old else None, new.regions)


def _shown_target(target: Target, session: Session) -> replies.Target:
    named = target.photo if isinstance(target.photo, int | str) else None
    shown = replies.Target(canvas=canvas_text(target), weight=target.weight, absent=named)
    for photo in session.present([named] if named else []):
        (row,) = session.collection.rows_of_ids([photo]).tolist()
        spots = (one for one in target.picked if isinstance(one, Spot))
        regions = (session.collection.region_at(row, spot) for spot in spots)
        shown.photo, shown.absent = Photo.at(session.collection, row), None
        shown.regions = [region for region in regions if region is not None]
    return shown
