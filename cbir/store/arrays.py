"""Immutable `.npy` files, flushed to disk before the catalogue names them."""

import os
import re
import uuid
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError

import numpy as np

_OWN_NAME = re.compile(r"cbir-[0-9a-f]{32}\.npy")


class DamagedArray(Exception):
    pass


class ArrayFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, blocks: Iterable[np.ndarray], dtype: np.dtype, shape: tuple[int, ...]) -> str:
        """Joins blocks along their first axis, holding one at a time. Returns the file's name."""
        name = f"cbir-{uuid.uuid4().hex}.npy"
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False}
        with (self.folder / name).open("xb") as file:
            np.lib.format.write_array_header_1_0(file, {**header, "shape": shape})
            for block in blocks:
                file.write(np.ascontiguousarray(block, dtype).reshape(-1).view(np.uint8).data)
            file.flush()
            os.fsync(file.fileno())
        return name

    def write_named(self, arrays: Mapping[str, np.ndarray]) -> str:
        """Several arrays as the fields of one record, so that they share a file and a mapping."""
        fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        record = np.zeros(1, np.dtype(fields, align=True))
        for name, array in arrays.items():
            record[name][0] = array
        return self.write([record], record.dtype, record.shape)

    def map(self, name: str) -> np.ndarray:
        """A private mapping: it outlives the file's deletion, and writes never reach the disk."""
        if not _OWN_NAME.fullmatch(name):
            raise DamagedArray(f"{name!r} is not an array's name")
        try:
            return np.asarray(np.lib.format.open_memmap(self.folder / name, mode="c"))
        except (FileNotFoundError, ValueError, SyntaxError, TypeError, TokenError) as error:
            raise DamagedArray(f"{name} is missing or spoilt") from error

    def map_named(self, name: str) -> dict[str, np.ndarray]:
        record = self.map(name)
        return {field: record[field][0, ...] for field in record.dtype.names or ()}

    def intact(self, name: str) -> bool:
        try:
            self.map(name)
        except DamagedArray:
            return False
        return True

    def sync(self) -> None:
        if os.name == "posix":
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def keep_only(self, names: Set[str]) -> None:
        for path in self.folder.iterdir():
            if _OWN_NAME.fullmatch(path.name) and path.name not in names:
                # Windows keeps a file that a reader has mapped; a later sweep gets it.
                with suppress(OSError):
                    path.unlink()
