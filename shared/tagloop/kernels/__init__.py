"""Kernels are functions that numba compiles to machine code. They do not check their indexes."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from tagloop.kernels.cache import KernelCache

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int32]
Indexes: TypeAlias = NDArray[np.uint32]  # unsigned, which spares kernels the check for negatives
Keys: TypeAlias = NDArray[np.uint64]
# Item i of a batch owns `bounds[i]:bounds[i + 1]` of the arrays beside it.
Bounds: TypeAlias = NDArray[np.int64]

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that loops vectorize; infinities and divisions stay exact.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Part of a kernel, which Python cannot call.

    It allocates nothing, so it counts no references. For that reason only another inline function
    may take an array that it returns.
    """
    compiler = numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


def allocating(function: Function) -> Function:
    """Part of a kernel that allocates arrays."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def bounds_of(lengths: Any) -> Bounds:
    """Turn the lengths of n consecutive items into their n + 1 bounds."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds
