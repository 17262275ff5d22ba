"""Arrays that can grow without being copied. Memory that is never written to costs nothing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A smaller array is quick to copy, and the allocator may give it memory that is already resident.
_LARGE_BYTES = 32 << 20


def with_room(shape: Sequence[int], dtype: Any) -> NDArray[Any]:
    """An unfilled array; a large one is the first half of its allocation."""
    if math.prod(shape) * np.dtype(dtype).itemsize < _LARGE_BYTES:
        return np.empty(shape, dtype)
    return np.empty((2 * shape[0], *shape[1:]), dtype)[: shape[0]]


def and_its_room(array: NDArray[Any]) -> NDArray[Any]:
    """All the rows that `with_room` allocated, or for any other array just its own."""
    whole = array.base
    if isinstance(whole, np.ndarray) and whole.ctypes.data == array.ctypes.data:
        return whole if whole.shape == (2 * len(array), *array.shape[1:]) else array
    return array
