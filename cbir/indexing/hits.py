"""A photo that a search gives, which a notebook shows as its thumbnail."""

from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, ClassVar

from cbir.progress import printable

MOST_SHOWN = 200
_FIGURE = "display:inline-block;margin:4px;max-width:160px;overflow-wrap:anywhere"


@dataclass(frozen=True)
class Hit:
    """Beside its fields, it has `row`, which is its row of `index.vectors`, `file`, a path
    that opens or None, and `index`, the folder of the index in which its id holds."""

    id: int
    path: str  # relative to the photo folder, with forward slashes
    score: float

    # No fields, so that hits are equal, and turn into JSON, as three plain values.
    index: ClassVar[Path | None] = None
    row: ClassVar[int] = -1
    file: ClassVar[Path | None] = None
    _thumbnail: ClassVar[Any] = None

    def placed(
        self, index: Path, row: int, file: Path | None, thumbnail: Callable[[], bytes]
    ) -> "Hit":
        vars(self).update(index=index, row=row, file=file, _thumbnail=thumbnail)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_thumbnail": None}

    def _repr_html_(self) -> str:
        jpeg = b64encode(self._thumbnail()).decode() if self._thumbnail else ""
        name = escape(printable(self.path))
        return (
            f'<figure style="{_FIGURE}">'
            f'<img src="data:image/jpeg;base64,{jpeg}" alt="" style="max-height:120px">'
            f"<figcaption><small>{name} ({self.score:.2f})</small></figcaption></figure>"
        )


class Hits(list[Hit]):
    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Hits(found) if isinstance(at, slice) else found

    def _repr_html_(self) -> str:
        more = f"<p>and {len(self) - MOST_SHOWN:,} more</p>" * (len(self) > MOST_SHOWN)
        return f"<div>{''.join(hit._repr_html_() for hit in self[:MOST_SHOWN])}{more}</div>"
