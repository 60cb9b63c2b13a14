"""The index as one moment saw it. A request uses one snapshot throughout."""

import io
import math
import secrets
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

from PIL import Image
from starlette.exceptions import HTTPException

from cbir.api import Index
from cbir.retrieval import PicSOM
from cbir.retrieval.photo_keys import PhotoKey
from cbir.store.notebook import Notebook

PICTURES_KEPT = 32


class Snapshot:
    def __init__(self, index: Index) -> None:
        self.index, self.collection = index, index.collection
        self.notebook = Notebook(index.folder)
        self.edition = secrets.token_hex(4)
        self.maps = PicSOM(index.collection)
        self.sides = {
            name: [math.isqrt(len(level.labels)) for level in tree.levels]
            for name, tree in self.maps.trees.items()
        }
        index.method()  # built now, so that no request waits for it
        self.described = lru_cache(PICTURES_KEPT)(partial(_described, index))

    def row(self, photo: int) -> int:
        if (row := self.collection.row_of_id(photo)) is None:
            raise HTTPException(404, f"no photo in the index has the id {photo}")
        return row

    def key(self, photo: int) -> PhotoKey:
        return PhotoKey.at(self.collection, self.row(photo))


def _described(index: Index, png: bytes) -> Mapping[str, Sequence]:
    picture = Image.open(io.BytesIO(png), formats=["PNG"])
    return {stage: output.tolist() for stage, output in index.describe(picture).items()}
