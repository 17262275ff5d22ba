"""Declares a model's stored arrays, and checks arrays against that before a kernel reads them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tagloop.errors import DamagedError
from tagloop.kernels import Bytes
from tagloop.methods.interface import Arrays


class ArraySpec(NamedTuple):
    """An axis of `shape` is a number, or a name that has one length in all arrays of a group."""

    dtype: type[np.generic]
    shape: tuple[int | str, ...]
    meaning: str
    within: tuple[float, float] | None = None  # the least and the greatest value allowed
    distinct: bool = False

    def empty(self) -> NDArray[Any]:
        """Return an array of zeros in which each named axis has no length."""
        return np.zeros([axis if isinstance(axis, int) else 0 for axis in self.shape], self.dtype)


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise DamagedError(f"the model's arrays are damaged: {fault}")


def check_arrays(specs: Mapping[str, ArraySpec], arrays: Arrays) -> dict[str, int]:
    """Raise `DamagedError` unless the arrays are as declared. Return each named axis's length."""
    require(specs.keys() == arrays.keys(), f"missing or unknown: {sorted({*specs} ^ {*arrays})}")
    lengths: dict[str, int] = {}
    for name, spec in specs.items():
        if fault := _fault(spec, arrays[name], lengths):
            require(False, f"{name} {fault}")
    return lengths


def _fault(spec: ArraySpec, array: NDArray[Any], lengths: dict[str, int]) -> str | None:
    """An axis whose name is not yet in `lengths` is noted there."""
    if array.dtype != spec.dtype:
        return f"holds {array.dtype}"
    shape = [
        lengths.setdefault(axis, length) if isinstance(axis, str) else axis
        for axis, length in zip(spec.shape, array.shape, strict=False)
    ]
    if array.ndim != len(spec.shape) or array.shape != tuple(shape):
        return f"has the shape {array.shape}"
    if array.size and (spec.within or array.dtype.kind == "f"):
        low, high = spec.within or (-1e9, 1e9)
        if not (low <= array.min() and array.max() <= high):
            return "has a value out of range"
    if spec.distinct and not np.diff(np.sort(array)).all():
        return "repeats a value"
    return None


def pack_names(names: Sequence[str | None]) -> Bytes:
    return np.frombuffer(msgspec.json.encode(names), np.uint8).copy()


def unpack_names(packed: Bytes, count: int, distinct: bool = True) -> list[str]:
    """Return the names from `pack_names`, of which there must be `count`."""
    try:
        names = msgspec.json.decode(packed.tobytes(), type=list[str])
    except msgspec.DecodeError, UnicodeError:
        raise DamagedError("the model's arrays are damaged: the names cannot be read") from None
    require(len(names) == count, "there are too many names, or too few")
    require(not distinct or len(set(names)) == count, "the names do not match the tags")
    return names
