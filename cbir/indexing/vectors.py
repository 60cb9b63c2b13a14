"""An index of vectors that were computed elsewhere."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np
import torch
import xxhash

from cbir.errors import CbirError
from cbir.indexing.given import as_picture
from cbir.indexing.parallel import in_parallel
from cbir.indexing.stages import digest
from cbir.photos.decoding import as_decoded, read_photo
from cbir.photos.thumbnails import THUMBNAIL, encode_thumbnail
from cbir.progress import progress
from cbir.sources.items import UNKNOWN_STAMP, Photo
from cbir.sources.paths import user_path
from cbir.store import Store, compaction
from cbir.store.given import PICTURE_FILES, Remains, record_origin
from cbir.store.photos import put_photos, read_contents, read_photos
from cbir.store.search_setup import GIVEN, SearchSetup
from cbir.store.shards import Column, add_shard, name_stage

DEFAULT_NAME, MAX_NAME = "vectors", 1000
NAMED = "named"  # the setting that says whether the items' names were given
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
        self.is_named, self.pictures = names is not None, pictures
        for kind, each in {**self.arrays, "names": names, "pictures": pictures}.items():
            if each is not None and (
                isinstance(each, str | Mapping | Set) or not hasattr(each, "__len__")
            ):
                raise CbirError(f"{kind} are a list with one for each vector, not {each!r:.40}")
            if each is not None and len(each) != self.count:
                raise CbirError(f"there are {self.count:,} vectors and {len(each):,} {kind}")
        self.names = _checked_names(range(self.count) if names is None else names)
        self.contents = self._hashes()

    @property
    def fingerprint(self) -> str:
        return xxhash.xxh3_64_hexdigest(self.contents.tobytes() + ascii(self.names).encode())

    def put_in(self, store: Store) -> None:
        """For an experiment, which leaves an index with these vectors as it is."""
        if SearchSetup.read(store) is None:
            self.write(store)
            return
        with store.reading() as index:
            if not np.array_equal(np.sort(read_contents(index)), np.sort(self.contents)):
                raise CbirError(f"{store.folder} is the index of something else; choose another")

    def write(self, store: Store) -> SearchSetup:
        """Makes these the index's items. Those that it already has keep their ids and marks."""
        keys = {
            n: digest(GIVEN, n, one.shape[1], _stored_type(one).str)
            for n, one in self.arrays.items()
        }
        keys |= {} if self.pictures is None else {THUMBNAIL: digest(GIVEN, THUMBNAIL)}
        setup = SearchSetup([GIVEN + name for name in self.arrays], list(self.arrays), keys, True)
        _, rows = np.unique(self.contents, return_index=True)
        thumbnails = [] if self.pictures is None else self._thumbnails(np.sort(rows))
        with store.exclusive():
            record_origin(store, Remains(store, "vectors"))
            with store.writing() as index:
                here, gone = read_photos(index), read_photos(index, "gone")
                photos = self._identified(
                    [*here, *gone], self.is_named and bool(index.setting(NAMED))
                )
                index.set(NAMED, self.is_named)
                kept = {photo.id for photo in photos}
                put_photos(index, (photo for photo in here if photo.id not in kept), "gone")
                put_photos(index, sorted(set(photos) - set(here), key=self._position))
                for name, key in keys.items():
                    name_stage(index, key, name)
                    if name != THUMBNAIL:
                        new = np.sort(rows[~Column(index, key).has(self.contents[rows])])
                        blocks, like = self._blocks(name, new), next(self._blocks(name, rows[:1]))
                        if len(new):
                            add_shard(index, key, self.contents[new], None, blocks, like)
                index.delete("shards", "stage", [digest(GIVEN, THUMBNAIL)])
                if thumbnails:
                    lengths = np.array([*map(len, thumbnails)])
                    contents = self.contents[np.sort(rows)]
                    add_shard(index, keys[THUMBNAIL], contents, lengths, thumbnails, thumbnails[0])
                index.set(PICTURE_FILES, self.files())
                index.set("stages", list(keys.values()))
                index.set("search", vars(setup))
            compaction.drop_unused_entries(store)
            compaction.merge_small_shards(store)
        return setup

    def _position(self, photo: Photo) -> int:
        return self.names[photo.path]

    def _identified(self, known: Sequence[Photo], by_name: bool) -> list[Photo]:
        """A name that was given is the identity. A mere position is not, and then the vector is."""
        photos = [
            Photo(0, name, UNKNOWN_STAMP, content, content)
            for name, content in zip(self.names, self.contents.tolist(), strict=True)
        ]
        free = {photo.id: photo for photo in known}
        for fields in (("path", "content"), ("path",) if by_name else ("content",)):
            ids: dict[Any, list[int]] = {}
            for photo in reversed(free.values()):
                ids.setdefault(tuple(getattr(photo, one) for one in fields), []).append(photo.id)
            for at, photo in enumerate(photos if free else ()):
                if not photo.id and (same := ids.get(tuple(getattr(photo, one) for one in fields))):
                    photos[at] = photo._replace(id=free.pop(same.pop()).id)
        return photos

    def _blocks(self, name: str, rows: np.ndarray) -> Iterator[np.ndarray]:
        array = self.arrays[name]
        step = max(1, BYTES_PER_BLOCK // array[0].nbytes)
        for first in range(0, len(rows), step):
            block = array[rows[first : first + step]]
            if (
                block.dtype.kind == "f"
                and not (sound := np.abs(block) <= np.float64(LARGEST_VALUE)).all()
            ):
                row = rows[first + sound.all(axis=1).argmin()]
                raise CbirError(f"row {row} of {name} holds NaN, or a value that is too large")
            yield np.ascontiguousarray(block, _stored_type(array))

    def _hashes(self) -> np.ndarray:
        hashes = [xxhash.xxh3_64_intdigest(ascii(sorted(self.arrays)).encode())] * self.count
        for name in sorted(self.arrays):
            rows = (row for block in self._blocks(name, np.arange(self.count)) for row in block)
            hashes = [*map(xxhash.xxh3_64_intdigest, rows, hashes)]
        return np.array(hashes, np.uint64).view(np.int64)

    def files(self) -> dict[str, str]:
        listed = isinstance(self.pictures, list | tuple | np.ndarray)
        pairs = zip(self.names, self.pictures if listed else (), strict=False)
        return {
            name: str(user_path(one)) for name, one in pairs if isinstance(one, str | os.PathLike)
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


def _checked_names(given: Any) -> dict[str, int]:
    """Each name's position."""
    listed = given.tolist() if isinstance(given, torch.Tensor | np.ndarray) else given
    names = [str(one).encode(errors="replace").decode() for one in listed]
    if bad := [one for one in names if not 0 < len(one) <= MAX_NAME or "\0" in one]:
        raise CbirError(f"a name has 1 to {MAX_NAME:,} characters, unlike {bad[0]!r:.40}")
    if len(positions := {name: at for at, name in enumerate(names)}) < len(names):
        raise CbirError(f"two vectors are named {Counter(names).most_common(1)[0][0]!r:.60}")
    return positions
