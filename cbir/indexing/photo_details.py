"""The dates, cameras, positions and sizes of a collection's photos, by row."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from cbir.indexing.details import details_of
from cbir.photos.details import Details
from cbir.sources.source import Source, Stamp
from cbir.store import Store
from cbir.store.details import UNKNOWN, read_details_of
from cbir.store.listing import Listing


class PhotoDetails:
    """Read when they are first needed, which most searches never do.

    Those that the index lacks, as an older one does, come from the files of `source`.
    """

    def __init__(self, store: Store, listing: Listing) -> None:
        self._store, self._listing = store, listing
        self.source: Source | None = None

    @cached_property
    def records(self) -> np.ndarray:
        """Of the type `cbir.store.details.DETAILS`."""
        with self._store.reading() as index:
            records, stored = read_details_of(index, self._listing.ids)
        has_files = self.source is None or self.source.kind == "files"
        for row in np.flatnonzero(~stored & has_files).tolist():
            with suppress(OSError):
                pairs = zip(self._from_file(self._listing.photo(row).path), UNKNOWN, strict=True)
                records[row] = tuple(unknown if one is None else one for one, unknown in pairs)
        return records

    def of(self, row: int) -> Details:
        taken, camera, latitude, longitude, width, height = self.records.item(row)
        if np.isnan(latitude):
            latitude = longitude = None
        return Details(taken.decode() or None, camera or None, latitude, longitude, width, height)

    @cached_property
    def cameras(self) -> tuple[list[str], np.ndarray]:
        """The names, "" among them, and each row's position in that list."""
        numbers: dict[str, int] = {}
        rows = [numbers.setdefault(name, len(numbers)) for name in self.records["camera"].tolist()]
        return list(numbers), np.array(rows, np.int64)

    @cached_property
    def by_date(self) -> np.ndarray:
        """The rows from the earliest photo on, and then the undated ones by their paths."""
        by_path = np.array(self._listing.paths(), object).argsort(kind="stable")
        taken = self.records["taken"][by_path]
        return by_path[np.where(taken == b"", b"~", taken).argsort(kind="stable")]

    def _from_file(self, path: str) -> Details:
        source = self.source

        def local_stamp(name: str) -> Stamp | None:
            return None if not source or source.is_in_the_cloud(name) else source.stamp(name)

        return details_of(source, path, local_stamp) if source and local_stamp(path) else Details()
