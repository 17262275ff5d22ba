"""Optimizes a kernel once, as a whole.

By itself numba optimizes every function that a kernel calls, makes machine code of it, and then
does both again within each caller. Here only kernels and stages get that far.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding
from numba.core import codegen

_WRAPPER = "_ZN7cpython"  # how the name begins of a function through which Python calls


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """One function's code. Unless it is whole, it stays a part for its callers to link in."""

    is_stage = False  # whole, and called by its name
    _is_whole = False
    part: Any = None  # the function alone, without those that it calls

    def add_llvm_module(self, module: Any) -> None:
        self._is_whole |= any(each.name.startswith(_WRAPPER) for each in module.functions)
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())
        self._final_module.link_in(module)

    def finalize(self) -> None:
        if not (self._is_whole or self.is_stage):
            self._finalized = True
            self.part = super()._get_module_for_linking()
            return
        # LLVM links in only what something already refers to, so callers go first.
        for library in reversed(_callees(self, {}, into_stages=False)):
            module = getattr(library, "part", None) or library._get_module_for_linking()
            self._final_module.link_in(module, preserve=True)
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)
        self._final_module.verify()
        self._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        """Other users of numba may share a part, such as `np.empty`, and expect it to be whole."""
        if self.part is not None and not self._is_whole:
            self._is_whole, self._shared_module = True, None
            self.finalize()
        return super()._get_module_for_linking()


def _callees(library: Any, found: dict[Any, None], *, into_stages: bool) -> list[Any]:
    """All that a function calls, directly or not. Each comes before its callers."""
    for callee in library._linking_libraries if isinstance(library, _Library) else ():
        if callee not in found and (into_stages or not _is_stage(callee)):
            _callees(callee, found, into_stages=into_stages)
            found[callee] = None
    return list(found)


def _is_stage(library: Any) -> bool:
    return isinstance(library, _Library) and library.is_stage


def stages_of(library: Any) -> list[Any]:
    """The machine code that must be loaded, in this order, before that of a kernel."""
    return list(filter(_is_stage, _callees(library, {}, into_stages=True)))


def stage_library(generator: Any, name: str) -> Any:
    library = _Library(generator, name)
    library.is_stage = True
    library.enable_object_caching()
    return library


class _Codegen(codegen.JITCPUCodegen):  # type: ignore[misc]
    _library_class = _Library

    def set_env(self, env_name: str, env: Any) -> None:
        if self._engine.get_global_value_address(env_name):  # A part has no address.
            super().set_env(env_name, env)


@contextmanager
def linking_once(generator: Any) -> Iterator[None]:
    """Make numba's code generator work so, for a caller that holds the compiler's lock."""
    usual, generator.__class__ = type(generator), _Codegen
    try:
        yield
    finally:
        generator.__class__ = usual
