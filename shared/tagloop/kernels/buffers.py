"""The one way in which an array grows."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

# Zeros of this size come straight from the system, and take no memory until they are written to.
_LARGE_BYTES = 32 << 20


def grown[Buffer: NDArray[Any]](array: Buffer, length: int) -> Buffer:
    """Return the array if it has `length` rows, or else a copy with more, which are zero.

    >>> grown(np.ones(2, int), 3)[:3].tolist()
    [1, 1, 0]
    """
    if length <= len(array):
        return array
    spare = length if array.nbytes >= _LARGE_BYTES else length // 8
    larger = np.zeros((length + spare, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return cast(Buffer, larger)
