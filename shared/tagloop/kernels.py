"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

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
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that loops vectorize; infinities keep their meaning.
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def step(function: Function) -> Function:
    """Part of a kernel. It is inlined, and allocates nothing, so it counts no references."""
    return cast(Function, numba.njit(_nrt=False, forceinline=True, **_OPTIONS)(function))


def _prefetch(_: Any, array_type: Any, row_type: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array = context.make_array(array_type)(context, builder, arguments[0])
        row = context.cast(builder, arguments[1], row_type, numba.intp)
        offset = builder.mul(row, builder.extract_value(array.strides, 0))
        address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
        to_read, keep_close, is_data = map(cgutils.int32_t, (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(instruction, [address, to_read, keep_close, is_data])

    return numba.void(array_type, row_type), generate


# Within a kernel, starts to bring an array's row into the cache. Safe even past the end.
prefetch: Callable[[NDArray[Any], Any], None] = numba.extending.intrinsic(_prefetch)


def bounds_of(lengths: Any) -> Bounds:
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds
