"""Numba's compiler, and the arrays of the sequential steps that it compiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ids = NDArray[np.int32]
Mask = NDArray[np.bool_]


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` without the interpreter's lock, cached on disk if any folder for that is writable."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:
            return njit(nogil=True, **options)(function)

    return compiled
