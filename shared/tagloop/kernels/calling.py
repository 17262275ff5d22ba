"""Takes two lookups out of a call from Python, which a call for one question would notice."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import binding
from numba.core import pythonapi

_ARRAY_CLASS = "tagloop_ndarray"
binding.add_symbol(_ARRAY_CLASS, id(np.ndarray))


class PythonApi(pythonapi.PythonAPI):  # type: ignore[misc]
    """Links to NumPy's array class. numba would unpickle it for each array that it returns."""

    def serialize_object(self, value: Any) -> Any:
        return value if value is np.ndarray else super().serialize_object(value)

    def unserialize(self, serialized: Any) -> Any:
        if serialized is not np.ndarray:
            return super().unserialize(serialized)
        array_class = self.get_c_object(_ARRAY_CLASS)
        self.incref(array_class)
        return array_class


def specialized[Function: Callable[..., Any]](kernel: Function, *arguments: Any) -> Function:
    """The kernel for arguments of exactly these types, which it then does not work out again."""
    return cast(Function, cast(Any, kernel)._compile_for_args(*arguments))
