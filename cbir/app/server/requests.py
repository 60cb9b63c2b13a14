"""What the API accepts, and its limits."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from cbir.app.server.replies import Grade
from cbir.photos.boxes import Corners
from cbir.regions.layout import RASTER
from cbir.retrieval.semantic.language import MAX_CHARACTERS
from cbir.sources.patterns import MAX_PATTERNS

MAX_ID = (1 << 63) - 1
MAX_EXAMPLES, MAX_TARGETS, MAX_MARKS, MAX_REGIONS = 16, 16, 1000, 255

PhotoId = Annotated[int, Field(ge=1, le=MAX_ID)]
RegionNumber = Annotated[int, Field(ge=0, lt=MAX_REGIONS)]
Share = Annotated[float, Field(ge=-10, le=10)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_CHARACTERS)]
Pattern = Annotated[str, StringConstraints(min_length=1, max_length=1000)]
Offset = Annotated[int, Query(ge=0, lt=1 << 31)]
Count = Annotated[int, Query(ge=1, le=500)]
OnlyCheck = Annotated[bool, Query(description="Only say whether the download would be refused.")]
CanvasRow = Annotated[str, StringConstraints(max_length=50 * RASTER)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class NewTarget(Body):
    photo: PhotoId | None = None
    regions: list[RegionNumber] = Field(
        default=[], max_length=MAX_REGIONS, description="Empty for all."
    )
    canvas: list[CanvasRow] = Field(
        default=[], max_length=RASTER, description="As in a sketch file."
    )
    weight: float = Field(default=1, ge=-100, le=100)
    absent: PhotoId | Name | None = Field(default=None, description="As a reply gave it.")


class NewBox(Body):
    photo: PhotoId | Name = Field(description="A photo's id, or a picture's name.")
    corners: Corners | None = Field(description="In shares of the photo; null for all of it.")


class NewIndexing(Body):
    words: bool = Field(default=False, description="Whether to add free words to the index.")
    exclude: list[Pattern] = Field(default=[], max_length=MAX_PATTERNS)
    unexclude: list[Pattern] = Field(default=[], max_length=MAX_PATTERNS)


class NewFilter(Body):
    """Only the parts that are given change, and null removes one."""

    within: list[Pattern] | None = Field(default=None, max_length=MAX_PATTERNS)
    without: list[Pattern] | None = Field(default=None, max_length=MAX_PATTERNS)
    taken: Name | None = None
    camera: Name | None = None
    near: tuple[float, float, float] | Name | None = None


class NewReview(Body):
    keep: list[PhotoId] = Field(max_length=MAX_MARKS)
    spare: list[PhotoId] = Field(default=[], max_length=MAX_MARKS)


class Settings(Body):
    """Only those that are given change."""

    name: Name | None = None
    method: Name | None = None
    examples: list[PhotoId] | None = Field(default=None, max_length=MAX_EXAMPLES)
    pictures: list[Name] | None = Field(
        default=None, max_length=MAX_EXAMPLES, description="Those to keep."
    )
    boxes: list[NewBox] = Field(
        default=[], max_length=MAX_EXAMPLES, description="For what is already relevant."
    )
    where: Text | None = None
    text: Text | None = None
    targets: list[NewTarget] | None = Field(default=None, max_length=MAX_TARGETS)
    metric: Literal["cosine", "grid", "region_match"] | None = None
    carried: Literal[False] | None = Field(default=None, description="Drops a file's marks.")
    filter: NewFilter | None = None
    fold: bool | None = Field(default=None, description="Whether certain copies are one photo.")


class Change(Body):
    revision: int = Field(description="That of the search as it was last seen.")


class NewSettings(Change, Settings):
    continues: bool = Field(default=False, description="Whether undo joins it to the last change.")


class NewMarks(Change):
    marks: dict[PhotoId, Grade | None] = Field(
        default={}, max_length=MAX_MARKS, description="By id; null takes a mark back."
    )
    boxes: dict[PhotoId, Corners] = Field(
        default={}, max_length=MAX_MARKS, description="By id; each marks its photo relevant."
    )


class NextRound(NewMarks):
    rest: Literal["irrelevant", "skipped"] = Field(
        default="irrelevant", description="For the unmarked."
    )
    seen: list[PhotoId] | None = Field(
        default=None, max_length=MAX_MARKS, description="If given, `rest` is for these alone."
    )
    check: bool = Field(default=False, description="Whether to draw the next round at random.")


class Acceptance(Change):
    photos: list[PhotoId] = Field(max_length=MAX_MARKS)
    wrong: list[PhotoId] = Field(default=[], max_length=MAX_MARKS)


class RegionMark(Body):
    photo: PhotoId
    region: RegionNumber
    content: int | None = Field(
        default=None,
        ge=-MAX_ID - 1,
        le=MAX_ID,
        description="With `point`, as the region was sent. The mark then outlasts an edit.",
    )
    point: tuple[Share, Share] | None = None


class Lesson(Body):
    yes: list[RegionMark] = Field(default=[], max_length=MAX_MARKS)
    no: list[RegionMark] = Field(default=[], max_length=MAX_MARKS)
    unmarked: list[RegionMark] = Field(
        default=[], max_length=MAX_MARKS, description="Earlier marks to take back."
    )
