"""Immutable `.npy` files that end in a checksum, flushed before the catalogue names them."""

import errno
import os
import re
import uuid
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np
import xxhash

from cbir.store.database import PRIVATE, Spoilt
from cbir.store.mapping import mapped_bytes

CHECKSUM_BYTES = 8
BYTES_ALWAYS_CHECKED = 1 << 21

_OWN_NAME = re.compile(r"cbir-[0-9a-f]{32}\.npy")
_CANNOT_SYNC = errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EBADF

Arrays = Mapping[str, np.ndarray]


class ArrayFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, blocks: Iterable[np.ndarray], dtype: np.dtype, shape: tuple[int, ...]) -> str:
        """Joins blocks along their first axis, holding one at a time. Returns the file's name."""
        return self._write((np.ascontiguousarray(one, dtype) for one in blocks), dtype, shape)

    def _write(self, blocks: Iterable[np.ndarray], dtype: np.dtype, shape: tuple[int, ...]) -> str:
        name = f"cbir-{uuid.uuid4().hex}.npy"
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
        (self.folder / name).touch(PRIVATE, exist_ok=False)
        with (self.folder / name).open("r+b") as file:
            np.lib.format.write_array_header_1_0(file, {**header, "shape": shape})
            for block in blocks:
                file.write(block.reshape(-1).view(np.uint8).data)
            _append_checksum(file)
        return name

    def write_named(self, arrays: Arrays) -> str:
        """Several arrays as the fields of one record, or one named "" as it is."""
        if "" in arrays:
            return self.write([arrays[""]], arrays[""].dtype, arrays[""].shape)
        fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        record = np.dtype(fields, align=True)
        starts = [*(record.fields[name][1] for name in arrays), record.itemsize]  # type: ignore[index]
        blocks = []
        for array, (start, end) in zip(arrays.values(), pairwise(starts), strict=True):
            blocks += [np.ascontiguousarray(array), np.zeros(end - start - array.nbytes, np.uint8)]
        return self._write(blocks, record, (1,))

    def map(self, name: str, thorough: bool | None = None) -> np.ndarray:
        """A private mapping: it outlives the file's deletion, and writes never reach the disk.

        The checksum is compared if `thorough`, which by default a small array is.
        """
        array, end, extra = self._mapped(name)
        if extra and (array.nbytes <= BYTES_ALWAYS_CHECKED if thorough is None else thorough):
            with (self.folder / name).open("rb") as file:
                if _checksum(file, end) != file.read():
                    raise Spoilt(f"{name} has changed")
        return array

    def map_named(self, name: str) -> dict[str, np.ndarray]:
        record = self.map(name)
        return {field: record[field][0, ...] for field in record.dtype.names or ()} or {"": record}

    def intact(self, name: str, thorough: bool = False) -> bool:
        try:
            self.map(name, thorough or None)
        except Spoilt:
            return False
        return True

    def seal(self, name: str) -> None:
        """Gives an array of format 1 its checksum."""
        if not self._mapped(name)[2]:
            with (self.folder / name).open("r+b") as file:
                _append_checksum(file)

    def sync(self) -> None:
        """Flushes the folder's list of names. Windows and some network mounts have no way to."""
        if os.name == "posix":
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            except OSError as error:
                if error.errno not in _CANNOT_SYNC:
                    raise
            finally:
                os.close(descriptor)

    def keep_only(self, names: Set[str]) -> None:
        for path in self.folder.iterdir():
            if _OWN_NAME.fullmatch(path.name) and path.name not in names:
                # Windows keeps a file that a reader has mapped; a later sweep gets it.
                with suppress(OSError):
                    path.unlink()

    def _mapped(self, name: str) -> tuple[np.ndarray, int, int]:
        """The array, where in the file it ends, and the number of bytes that follow it."""
        if not (isinstance(name, str) and _OWN_NAME.fullmatch(name)):
            raise Spoilt(f"{name!r:.60} is not an array's name")
        try:
            with (self.folder / name).open("rb") as file:
                version = np.lib.format.read_magic(file)
                shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
                start, content = file.tell(), mapped_bytes(file)
            if version != (1, 0) or is_fortran or dtype.hasobject or min(shape, default=0) < 0:
                raise ValueError("this header was not written here")
            array = np.ndarray(shape, dtype, content, start)
        except Exception as error:  # NumPy evaluates the header, which can raise anything
            if isinstance(error, OSError) and not isinstance(error, FileNotFoundError):
                raise
            raise Spoilt(f"{name} is missing or spoilt") from error
        end = start + array.nbytes
        if len(content) - end not in (0, CHECKSUM_BYTES):
            raise Spoilt(f"{name} has the wrong length")
        return array, end, len(content) - end


def _checksum(file: BinaryIO, length: int) -> bytes:
    digest = xxhash.xxh3_64()
    file.seek(0)
    while block := file.read(min(1 << 18, length - file.tell())):
        digest.update(block)
    return digest.digest()


def _append_checksum(file: BinaryIO) -> None:
    file.write(_checksum(file, file.seek(0, os.SEEK_END)))
    file.flush()
    os.fsync(file.fileno())
