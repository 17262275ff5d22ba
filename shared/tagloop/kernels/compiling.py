"""How numba compiles kernels and their parts."""

import functools
import gc
import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import compiler, registry, typed_passes, untyped_passes

from tagloop.collector import without_collections
from tagloop.kernels.cache import KernelCache
from tagloop.kernels.calling import PythonApi
from tagloop.kernels.linking import linking_once, stage_library

_OPTIONS: dict[str, Any] = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    # Sums may be reordered, so that loops vectorize; infinities and divisions stay exact.
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
# These serve reports, or parts of Python that kernels do without: closures, `with`, array formulas.
_NEEDLESS_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
    typed_passes.NoPythonSupportedFeatureValidation,
    typed_passes.AnnotateTypes,
)


@functools.cache
def _announce() -> None:
    log = logging.getLogger(__name__)
    # A program that has not set up logging shows only warnings, and would seem to hang.
    level = logging.INFO if log.hasHandlers() else logging.WARNING
    log.log(
        level, "compiling tagloop's model for this processor; that takes 15 to 30 seconds, once"
    )


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    @without_collections
    def compile_extra(self, function: Any) -> Any:
        _announce()
        context = self.state.targetctx
        context.get_python_api = functools.partial(PythonApi, context)  # It is this function's own.
        with linking_once(context.codegen()):
            compiled = super().compile_extra(function)
        self.state.clear()
        gc.collect(0)  # One function's garbage is still in the processor's cache.
        return compiled

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        pipeline.finalize()
        return [pipeline]


class _StageCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = stage_library(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class Part(registry.CPUDispatcher):  # type: ignore[misc]
    """A function that only kernels call. Unless it is inlined, they share its machine code."""

    def __init__(self, function: Callable[..., Any], *, inlined: bool, allocates: bool) -> None:
        options = {"no_cpython_wrapper": True, "forceinline": inlined, "_nrt": allocates}
        pipeline = _Compiler if inlined else _StageCompiler
        super().__init__(function, targetoptions=_OPTIONS | options, pipeline_class=pipeline)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Without this, each constant that a caller passes would compile the function again."""
        return super().get_call_template(tuple(map(numba.types.unliteral, arguments)), keywords)


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function that Python calls. Another kernel that calls it gets it as a part."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=dict(_OPTIONS), pipeline_class=_Compiler)
        self._cache = KernelCache(function)
        self._part = Part(function, inlined=False, allocates=True)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_
