"""Kernels are functions that numba compiles to machine code. They do not check their indexes."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels.compiling import Kernel, Part

type Bytes = NDArray[np.uint8]
type Flags = NDArray[np.bool_]
type Floats = NDArray[np.float32]
type Ints = NDArray[np.int32]
type Indexes = NDArray[np.uint32]  # unsigned, which spares kernels the check for negatives
type Keys = NDArray[np.uint64]
# Item i of a batch owns `bounds[i]:bounds[i + 1]` of the arrays beside it.
type Bounds = NDArray[np.int64]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return cast(Function, Kernel(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Part of a kernel, which Python cannot call.

    It allocates nothing, so it counts no references. For that reason only another such function
    may take an array that it returns.
    """
    return cast(Function, Part(function, inlined=True, allocates=False))


def stage[Function: Callable[..., Any]](function: Function) -> Function:
    """As `inline`, for a large part that several kernels share. It is compiled only once."""
    return cast(Function, Part(function, inlined=False, allocates=False))


def allocating[Function: Callable[..., Any]](function: Function) -> Function:
    """Part of a kernel that allocates arrays."""
    return cast(Function, Part(function, inlined=False, allocates=True))


def bounds_of(lengths: Any) -> Bounds:
    """Turn the lengths of n consecutive items into their n + 1 bounds."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds
