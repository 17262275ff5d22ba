"""How numba compiles kernels and their parts."""

import functools
import gc
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import compiler, registry

from tagloop.kernels.cache import KernelCache
from tagloop.kernels.linking import linking_once

_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that loops vectorize; infinities and divisions stay exact.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}


@functools.cache
def _announce() -> None:
    logging.getLogger(__name__).info(
        "compiling the model's code for this processor; that takes up to 20 seconds, once"
    )


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        _announce()
        collects = gc.isenabled()
        gc.disable()  # It would go through the compiler's many objects again and again.
        try:
            with linking_once(self.state.targetctx.codegen()):
                return super().compile_extra(function)
        finally:
            if collects:
                gc.enable()


class Part(registry.CPUDispatcher):  # type: ignore[misc]
    """A function that only kernels call."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options = _OPTIONS | {"no_cpython_wrapper": True} | options
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Without this, each constant that a caller passes would compile the function again."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function that Python calls. Another kernel that calls it gets it as a part."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS), pipeline_class=_Compiler)
        self._cache, self._part = KernelCache(function), Part(function)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_
