"""The index as one moment saw it. A request uses one snapshot throughout."""

import math
import secrets
from functools import cached_property

from cbir.api import Index
from cbir.app.server.grouping import Grouping
from cbir.errors import CbirError
from cbir.indexing.search_models import is_mapped
from cbir.retrieval import PicSOM


class Snapshot:
    def __init__(self, index: Index) -> None:
        self.index, self.collection = index, index.collection
        self.edition = secrets.token_hex(4)
        trees = self.maps.trees if is_mapped(index.collection) else {}
        self.sides = {
            name: [math.isqrt(len(level.labels)) for level in tree.levels]
            for name, tree in trees.items()
        }
        self.left_out = index.left_out
        self.groupings: dict[bool, Grouping] = {}  # by whether they take in bursts
        index.method()  # built now, so that no request waits for it

    @cached_property
    def maps(self) -> PicSOM:
        return PicSOM(self.collection)

    def no_words(self) -> str | None:
        """Why it cannot search by free words now, if it cannot."""
        try:
            self.index.require_words()
        except CbirError as error:
            return str(error)
        return None
