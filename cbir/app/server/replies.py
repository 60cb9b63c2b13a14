"""What the API answers."""

import re
from typing import Literal

from pydantic import BaseModel, Field

from cbir.app.output import JSON_VERSION
from cbir.indexing.collection import Collection
from cbir.photos.boxes import Corners
from cbir.progress import printable
from cbir.retrieval.estimating import Estimate

Grade = Literal["relevant", "irrelevant", "skipped"]
GRADES: dict[int, Grade] = {2: "relevant", 1: "relevant", -1: "irrelevant", 0: "skipped"}
# Control characters, bytes that are not UTF-8, and marks that reorder the text round them.
UNSHOWABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    return UNSHOWABLE.sub(lambda match: printable(match[0]), text)


def as_pattern(path: str) -> str:
    """A pattern that can be shown, and still matches the path."""
    return UNSHOWABLE.sub("?", path)


class Reply(BaseModel):
    version: int = JSON_VERSION


class Failure(Reply):
    error: str


class Photo(BaseModel):
    id: int
    path: str = Field(description="Within the folder; what cannot be shown is escaped, as in \\n.")
    copies: int = Field(default=1, description="How many files it stands for, if they are folded.")

    @classmethod
    def at(cls, collection: Collection, row: int) -> "Photo":
        return cls(id=int(collection.ids[row]), path=escaped(collection.path(row)))


class Photos(Reply):
    photos: list[Photo]
    total: int = Field(description="How many there are, of which these are a part.")


class Details(BaseModel):
    taken: str | None = Field(description="In local time and ISO form, as far as it is known.")
    camera: str | None
    latitude: float | None
    longitude: float | None
    width: int
    height: int
    bytes: int

    @classmethod
    def at(cls, collection: Collection, row: int) -> "Details":
        return cls(**collection.details.of(row)._asdict(), bytes=collection.photo(row).stamp.size)


class DatedPhoto(Photo):
    taken: str | None


class DatedPhotos(Reply):
    photos: list[DatedPhoto]
    total: int


class PhotoFile(Reply, Photo):
    problem: str | None = Field(description="Why the file cannot be shown, if it cannot.")
    details: Details
    same: list[Photo] = Field(description="Its certain copies.")


class Download(BaseModel):
    done: int = Field(description="In MB.")
    total: int


class Indexing(BaseModel):
    running: bool
    download: Download | None = None
    task: str | None = None
    done: int = 0
    total: int = 0
    outcome: str | None = None
    error: str | None = None


class Category(BaseModel):
    name: str
    colour: str
    marks: int | None = Field(description="How many regions taught it; null if it is built in.")
    usable: bool = Field(description="False if it was taught on features that the index has lost.")


class Status(Reply):
    folder: str
    indexing: Indexing
    methods: list[str]
    max_upload_bytes: int
    edition: str | None = Field(
        default=None, description="Changes with the photos; null until one is in."
    )
    photos: int = 0
    away: int = Field(default=0, description="Photos whose drive seems to be unplugged.")
    not_indexed: int = Field(default=0, description="What was passed over or skipped.")
    maps: dict[str, list[int]] = Field(
        default={}, description="Each descriptor's sides, from the top."
    )
    categories: list[Category] = []
    no_regions: str | None = Field(
        default=None, description="How to add regions, if there are none."
    )
    no_words: str | None = Field(
        default=None, description="How to add free words, if there are none."
    )
    words_cost: str | None = Field(default=None, description="What adding them would take.")
    early_words: bool = Field(default=False, description="Whether words rest on estimates so far.")
    things: bool = Field(default=False, description="Whether sentences and brushes take any word.")
    lack: str | None = Field(default=None, description="What a failed download has left out.")


class Filter(BaseModel):
    within: list[str] = Field(description='Patterns; one that starts with "/" starts at the top.')
    without: list[str]
    taken: str
    camera: str
    near: tuple[float, float, float] | None = Field(description="Latitude, longitude and km.")


class FilterInWords(BaseModel):
    words: str = Field(description="The rest of the text.")
    taken: str | None
    without: list[str]


class Completions(Reply):
    filter: FilterInWords | None = Field(default=None, description="Dates or a folder in the text.")
    reading: Literal["sentence", "phrase"] = Field(description="What is more likely meant.")
    problem: str | None = Field(description="Why the text is no sentence of the category language.")
    completions: list[str]


class Target(BaseModel):
    photo: Photo | None = None
    regions: list[int] = []
    absent: int | str | None = Field(description="Stands for a photo that cannot be shown.")
    canvas: list[str]
    weight: float


class Box(BaseModel):
    photo: int | str = Field(description="A photo's id, or a picture's name.")
    corners: Corners | None = Field(description="x0, y0, x1 and y1, in shares of the photo.")


class Match(Reply, Box):
    pass


class Search(Reply):
    id: str
    revision: int
    name: str
    method: str
    examples: list[Photo]
    pictures: list[str]
    boxes: list[Box] = Field(description="Where the thing is in relevant photos and pictures.")
    where: str
    text: str
    targets: list[Target]
    metric: str
    filter: Filter
    fold: bool
    passing: int = Field(description="How many photos pass the filter, with folded copies as one.")
    round: int = Field(description="The open round's number, from 1.")
    shown: list[Photo] = Field(description="The open round's photos, best first.")
    marked: int = Field(description="How many marks the open round holds.")
    grades: dict[int, Grade] = Field(description="Each graded photo's last grade, by id.")
    found: list[Photo]
    accepted: list[int] = Field(description="Those found that were taken many at once.")
    checking: bool = Field(description="Whether the open round was drawn at random.")
    carried: bool = Field(description="Whether it has marks that came in a file.")
    new: int = Field(description="How many new photos fit it; told once, when it is opened.")
    lost: list[str] = Field(description="Photos that were found, and are missing now.")
    weights: dict[str, float] = Field(description="How much each descriptor counted this round.")
    can_undo: bool
    can_redo: bool
    notes: list[str] = Field(description="What it goes on without, such as a deleted category.")
    stale: bool = Field(description="Whether files were found changed since they were indexed.")


class Outlook(Reply):
    """As the search stood before the open round's marks."""

    estimate: Estimate
    has_query: bool = Field(description="Whether anything says yet what is sought.")
    probabilities: dict[int, float] = Field(description="Of the open round's photos, by id.")
    good: float = Field(description="The probability from which a photo matches well.")
    has_good_match: bool = Field(description="Whether any photo that is still unseen does.")
    sure: int = Field(description="About how many could be taken at once; 0 if they are few.")
    doubts: int = Field(description="How many marks look wrong.")


class Arrivals(Reply):
    new: int = Field(description="How many photos fit the search and came since it was opened.")


class ReviewedPhoto(Photo):
    round: int | None = Field(description="The round that showed it.")


class ReviewedPhotos(Reply):
    photos: list[ReviewedPhoto]
    total: int


class ListedSearch(BaseModel):
    id: str
    name: str
    changed: float = Field(description="In seconds since 1970.")
    about: str = ""
    found: int = 0
    round: int = 1
    covers: list[int] = Field(description="The ids of a few of its photos.")


class Searches(Reply):
    searches: list[ListedSearch]


class Feedback(Reply):
    maps: dict[str, list[list[int]]] = Field(description="Qualification values, from -100 to 100.")


class MapWindow(Reply):
    side: int
    row: int
    column: int
    labels: list[list[int]] = Field(
        description="The id of each unit's visual label; 0 if a filter leaves none."
    )
    counts: list[list[int]] = Field(description="How many photos lie in each unit.")
    relevance: list[list[int]] | None = Field(description="From -100 to 100, given a search.")


class Region(BaseModel):
    outline: str = Field(description="An SVG path, filled by the even-odd rule.")
    middle: tuple[float, float] = Field(description="A point well inside it.")
    point: tuple[float, float] = Field(description="The same, as a lesson may give it back.")
    area: float = Field(description="Its share of the photo.")
    cells: int = Field(description="How many cells of a sketch's raster it holds.")
    category: str | None
    scores: dict[str, float]


class Regions(Reply):
    width: int
    height: int
    content: str = Field(description="Changes when the photo is edited, as its regions then do.")
    regions: list[Region] = Field(description="A region's number is its position here.")


class Taught(Reply):
    name: str


class TaughtMark(BaseModel):
    photo: int
    content: str = Field(description="A whole number, too large for JavaScript.")
    region: int
    point: tuple[float, float] | None
    yes: bool
    path: str | None = Field(description="Null while the photo is missing.")


class CategoryUse(Reply):
    searches: list[str] = Field(description="The name or words of each search that uses it.")
    marks: list[TaughtMark] = Field(description="The regions that taught it.")
    confusable: str | None = Field(description="Another category that this word means too.")


class LeftOut(BaseModel):
    path: str
    reason: str
    formats: list[str]


class ExportPlan(Reply):
    photos: int
    with_copies: int = Field(description="How many there are with all their certain copies.")
    left_out: list[LeftOut]


class Folder(BaseModel):
    name: str
    key: str = Field(description="Names it as the `folder` of another request.")
    pattern: str = Field(description="Names it in a filter or an exclusion.")
    photos: int
    has_folders: bool


class Facets(Reply):
    """Each count is of the photos that pass the other parts of the filter."""

    folders: list[Folder]
    months: dict[str, int] = Field(description='By "2019-07", or "2019", or "" for the undated.')
    cameras: dict[str, int]


class SkippedFile(BaseModel):
    path: str
    reason: str


class NotIndexed(Reply):
    excluded: list[str]
    passed_over: dict[str, int] = Field(description="Files and folders, by kind.")
    skipped: list[SkippedFile]
    total: int = Field(description="How many were skipped, of which these are a part.")


class Copy(Photo):
    kind: str = Field(description="Its relation to the first: best, certain, edited or burst.")
    details: Details
    spare: bool
    protection: str | None = Field(description="Why it is never spare.")


class Duplicates(Reply):
    running: bool = Field(description="If so, ask again.")
    done: int = 0
    steps: int = 0
    groups: list[list[Copy]] = []
    total: int = 0
