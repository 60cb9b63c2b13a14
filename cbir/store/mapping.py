"""Files mapped into memory without being held open.

Before Python 3.13, `mmap` keeps a descriptor for each mapping. A large index has more shards than
the 256 descriptors that macOS allows a process.
"""

import ctypes
import mmap
import os
import sys
import weakref
from typing import BinaryIO

import numpy as np

# To read one entry may map megabytes round it, so more than this is let go of after each read.
BYTES_LEFT_MAPPED = 1 << 30

if sys.platform == "win32":

    def mapped_bytes(file: BinaryIO) -> np.ndarray:
        """Windows counts no descriptor for a mapping."""
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)

    def release_pages(array: np.ndarray) -> None:
        """Windows trims the pages of a mapping by itself."""

    def prefetch_rows(array: np.ndarray, rows: np.ndarray) -> None:
        """Windows reads few pages round the one that is asked for."""

else:
    _LIBC = ctypes.CDLL(None, use_errno=True)
    _RANGE = ctypes.c_void_p, ctypes.c_size_t
    _LIBC.mmap.argtypes = [*_RANGE, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
    _LIBC.mmap.restype = ctypes.c_void_p
    _LIBC.munmap.argtypes = _RANGE
    _LIBC.madvise.argtypes = [*_RANGE, ctypes.c_int]
    _FAILED = ctypes.c_void_p(-1).value

    _MAPPED: set[tuple[int, int]] = set()

    def _unmap(address: int, size: int) -> None:
        _MAPPED.discard((address, address + size))
        _LIBC.munmap(address, size)

    class _Mapping:
        """Lasts as long as any array that is a view of it."""

        def __init__(self, file: BinaryIO) -> None:
            size, access = os.fstat(file.fileno()).st_size, mmap.PROT_READ | mmap.PROT_WRITE
            address = _LIBC.mmap(None, size, access, mmap.MAP_PRIVATE, file.fileno(), 0)
            if address == _FAILED:
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), file.name)
            layout = {"shape": (size,), "typestr": "|u1", "version": 3}
            self.__array_interface__ = {"data": (address, False), **layout}
            # At exit, other threads may still be reading.
            weakref.finalize(self, _unmap, address, size).atexit = False
            _MAPPED.add((address, address + size))

    def mapped_bytes(file: BinaryIO) -> np.ndarray:
        """All of a file that is not empty. Writes to the array never reach the disk."""
        return np.asarray(_Mapping(file))

    def release_pages(array: np.ndarray) -> None:
        """Lets go of the pages behind a view, which are read again if they are needed."""
        owner: object = array
        while isinstance(owner, np.ndarray):
            owner = owner.base
        start, end = np.lib.array_utils.byte_bounds(array)
        # A view through a tensor does not lead back to its mapping, so that is found by address.
        is_ours = any(first <= start <= end <= last for first, last in [*_MAPPED])
        if is_ours or (isinstance(owner, mmap.mmap) and memoryview(owner).readonly):
            start -= start % mmap.PAGESIZE
            _LIBC.madvise(start, end - start, mmap.MADV_DONTNEED)

    def prefetch_rows(array: np.ndarray, rows: np.ndarray) -> None:
        """Asks the disk for some rows all at once, and not for megabytes round each in turn."""
        size = array.strides[0]
        for start in (array.ctypes.data + size * rows.astype(np.uint64)).tolist():
            within = start % mmap.PAGESIZE
            _LIBC.madvise(start - within, within + size, mmap.MADV_WILLNEED)
