"""An index of vectors that were computed elsewhere."""

import os
from array import array as typed_list
from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np
import torch
import xxhash

from cbir.errors import CbirError
from cbir.indexing.given import as_picture
from cbir.indexing.parallel import in_parallel
from cbir.indexing.stages import digest
from cbir.indexing.vector_identity import ids_by_content, ids_by_name
from cbir.photos.decoding import as_decoded, read_photo
from cbir.photos.thumbnails import THUMBNAIL, encode_thumbnail
from cbir.progress import progress
from cbir.sources.items import Photo
from cbir.sources.paths import user_path
from cbir.store import Store, Transaction, compaction
from cbir.store.given import PICTURE_FILES, Remains, record_origin
from cbir.store.listing import (
    VectorListing,
    current_fingerprint,
    fingerprint_of,
    name_arrays,
    positions_in,
    read_vector_listing,
)
from cbir.store.mapping import release_pages
from cbir.store.photos import last_id
from cbir.store.repair import repair_arrays
from cbir.store.search_setup import GIVEN, SearchSetup
from cbir.store.shards import Column, add_shard, name_stage

DEFAULT_NAME, MAX_NAME, MAX_ITEMS = "vectors", 1000, 250_000_000
BYTES_PER_BLOCK = 1 << 24
LARGEST_VALUE = 1e15  # its square must fit in float32


class GivenVectors:
    """(N, D) arrays by name, read a block at a time, since a file may be larger than memory."""

    def __init__(self, vectors: Any, names: Any = None, pictures: Any = None) -> None:
        several = vectors if isinstance(vectors, Mapping) else {DEFAULT_NAME: vectors}
        if not several or not all(isinstance(n, str) and n and n != THUMBNAIL for n in several):
            raise CbirError("several sets of vectors are given in a dict, each under a name")
        self.arrays = {name: as_array(one) for name, one in several.items()}
        if odd := [one.shape for one in self.arrays.values() if one.ndim != 2 or not one.size]:
            raise CbirError(f"vectors have the shape (items, values), not {odd[0]}")
        self.count = len(next(iter(self.arrays.values())))
        if self.count > MAX_ITEMS:
            raise CbirError(f"an index holds at most {MAX_ITEMS:,} vectors, not {self.count:,}")
        self.pictures = pictures
        for kind, each in {**self.arrays, "names": names, "pictures": pictures}.items():
            if each is not None and (
                isinstance(each, str | Mapping | Set) or not hasattr(each, "__len__")
            ):
                raise CbirError(f"{kind} are a list with one for each vector, not {each!r:.40}")
            if each is not None and len(each) != self.count:
                raise CbirError(f"there are {self.count:,} vectors and {len(each):,} {kind}")
        self.names = {} if names is None else _checked_names(names)
        self.contents = self._hashes()

    @property
    def fingerprint(self) -> str:
        hashed = xxhash.xxh3_64(self.contents.data)
        for array in self.names.values():
            hashed.update(array.data)
        return hashed.hexdigest()

    def put_in(self, store: Store) -> None:
        """For an experiment, which leaves an index with these vectors as it is."""
        if SearchSetup.read(store) is None:
            self.write(store)
            return
        with store.reading() as index:
            if current_fingerprint(index) != fingerprint_of(np.sort(self.contents)):
                raise CbirError(f"{store.folder} is the index of something else; choose another")

    def write(self, store: Store) -> SearchSetup:
        """Makes these the index's items. Those that it already has keep their ids and marks."""
        keys = {
            n: digest(GIVEN, n, one.shape[1], _stored_type(one).str)
            for n, one in self.arrays.items()
        }
        keys |= {} if self.pictures is None else {THUMBNAIL: digest(GIVEN, THUMBNAIL)}
        setup = SearchSetup([GIVEN + name for name in self.arrays], list(self.arrays), keys, True)
        order = self.contents.argsort(kind="stable").astype(np.int32)
        contents = self.contents[order]
        distinct = order[np.append(True, contents[1:] != contents[:-1])]
        thumbnails = [] if self.pictures is None else self._thumbnails(np.sort(distinct))
        with store.exclusive():
            record_origin(store, Remains(store, "vectors"))
            repair_arrays(store)
            noted = store.notebook.photos()
            with store.writing() as index:
                old = read_vector_listing(index)
                ids = self._ids(index, old, noted)
                listing = VectorListing.of(ids[order], contents, order, self.count, self.names)
                listing.store(index, keys)
                for name, key in keys.items():
                    name_stage(index, key, name)
                    if name != THUMBNAIL:
                        is_stored = Column(index, key).has(self.contents[distinct])
                        self._add(index, name, key, np.sort(distinct[~is_stored]))
                index.delete("shards", "stage", [digest(GIVEN, THUMBNAIL)])
                if thumbnails:
                    lengths = np.array([*map(len, thumbnails)])
                    shown = self.contents[np.sort(distinct)]
                    add_shard(index, keys[THUMBNAIL], shown, lengths, thumbnails, thumbnails[0])
                index.set(PICTURE_FILES, self._files(listing))
                index.set("stages", list(keys.values()))
                index.set("search", vars(setup))
            rows = listing.rows_by_id.take([photo.id for photo in noted], mode="clip")
            store.notebook.revise_photos(listing.photo(row) for row in rows if row >= 0)
            if old is not None and (positions_in(contents, old.contents) < 0).any():
                compaction.drop_unused_entries(store)
            compaction.merge_small_shards(store)
        return setup

    def _ids(self, index: Transaction, old: VectorListing | None, noted: list[Photo]) -> np.ndarray:
        """By position. A name that was given is the identity. A mere position is not, and then the
        vector is. An item that has left gets its id back if a search has `noted` it."""
        noted_ids = [photo.id for photo in noted]
        rows = [-1] * len(noted) if old is None else old.rows_by_id.take(noted_ids, mode="clip")
        gone = [photo for photo, row in zip(noted, rows, strict=True) if row < 0]
        if self.names and (old is None or old.is_named):
            hashes = np.empty(self.count, np.uint64)
            hashes[self.names["name_order"]] = self.names["name_hashes"]
            ids = ids_by_name(hashes, old, gone)
        else:
            ids = ids_by_content(self.contents, old, gone)
        last, is_new = max([last_id(index), *noted_ids]), ids == 0
        ids[is_new] = np.arange(last + 1, (last := last + int(is_new.sum())) + 1)
        index.set("last_id", last)
        return ids

    def _add(self, index: Transaction, name: str, key: str, positions: np.ndarray) -> None:
        like = np.empty((0, self.arrays[name].shape[1]), _stored_type(self.arrays[name]))
        step = -(-compaction.FULL_BYTES // (like.shape[1] * like.itemsize))
        for first in range(0, len(positions), step):
            some = positions[first : first + step]
            blocks = (block for _, block in self._blocks(name, some))
            add_shard(index, key, self.contents[some], None, blocks, like)

    def _blocks(self, name: str, positions: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        array = self.arrays[name]
        step = max(1, BYTES_PER_BLOCK // array[0].nbytes)
        for first in range(0, len(positions), step):
            some = positions[first : first + step]
            yield some, array[some]
            release_pages(array)

    def _hashes(self) -> np.ndarray:
        seed = xxhash.xxh3_64_intdigest(ascii(sorted(self.arrays)).encode())
        hashes = np.full(self.count, seed, np.uint64)
        for name in sorted(self.arrays):
            for some, block in self._blocks(name, np.arange(self.count)):
                if not (sound := _is_sound(block)).all():
                    at = some[sound.all(axis=1).argmin()]
                    raise CbirError(f"row {at} of {name} holds NaN, or a value that is too large")
                rows = np.ascontiguousarray(block, _stored_type(block))
                hashes[some] = [*map(xxhash.xxh3_64_intdigest, rows, hashes[some].tolist())]
        return hashes.view(np.int64)

    def _files(self, listing: VectorListing) -> dict[str, str]:
        listed = self.pictures if isinstance(self.pictures, list | tuple | np.ndarray) else ()
        return {
            listing.photo(row).path: str(user_path(one))
            for row, one in zip(listing.arrays["rows_by_position"], listed, strict=False)
            if isinstance(one, str | os.PathLike)
        }

    def _thumbnails(self, rows: np.ndarray) -> list[np.ndarray]:
        def thumbnail(row: int) -> np.ndarray:
            one = self.pictures[row]
            is_file = isinstance(one, str | os.PathLike)
            picture = read_photo(user_path(one)) if is_file else as_decoded(as_picture(one))
            return np.frombuffer(encode_thumbnail(picture), np.uint8)

        thumbnails = []
        with progress("Thumbnails", len(rows)) as bar:
            for one in in_parallel(thumbnail, rows.tolist()):
                thumbnails.append(one)
                bar.advance()
        return thumbnails


def as_array(vectors: Any) -> np.ndarray:
    """From an array, a tensor, nested lists or a `.npy` file, which is mapped and not read."""
    try:
        if isinstance(vectors, str | os.PathLike):
            vectors = np.lib.format.open_memmap(user_path(vectors), "r")
        if isinstance(vectors, torch.Tensor):
            vectors = (vectors.float() if vectors.dtype == torch.bfloat16 else vectors).numpy(
                force=True
            )
        array = np.asarray(vectors)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise CbirError(f"cannot read vectors from {vectors!s:.80}: {cause}") from None
    if array.dtype.kind not in "fiub":
        raise CbirError(f"vectors hold real numbers, not {vectors!r:.60}")
    return array


def _stored_type(array: np.ndarray) -> np.dtype:
    return array.dtype if array.dtype in (np.uint8, np.float16) else np.dtype(np.float32)


def _is_sound(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind != "f" or block.itemsize == 2:  # these cannot be too large
        return np.isfinite(block)
    return np.abs(block) <= np.float64(LARGEST_VALUE)


def _checked_names(given: Any) -> dict[str, np.ndarray]:
    """As `VectorListing` keeps them."""
    joined, lengths, hashes = bytearray(), typed_list("H"), typed_list("Q")
    for one in given.tolist() if isinstance(given, torch.Tensor) else given:
        name = str(one)
        if not 0 < len(name) <= MAX_NAME or "\0" in name:
            raise CbirError(f"a name has 1 to {MAX_NAME:,} characters, unlike {name!r:.40}")
        joined += (encoded := name.encode(errors="replace"))
        lengths.append(len(encoded))
        hashes.append(xxhash.xxh3_64_intdigest(encoded))
    names = name_arrays(joined, np.asarray(lengths), np.asarray(hashes))
    is_repeated = names["name_hashes"][1:] == names["name_hashes"][:-1]
    for at in names["name_order"][1:][is_repeated][:1]:
        twice = joined[slice(*names["name_bounds"][at : at + 2])].decode()
        raise CbirError(f"two vectors are named {twice!r:.60}")
    return names
