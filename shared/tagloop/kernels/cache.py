"""Keeps compiled kernels on disk, in a folder that is named after all the kernel sources.

numba's own cache looks only at a kernel's own file. It would go on serving a kernel after a
function that the kernel inlines, or a constant that it reads, has changed in another file.
"""

import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize

from tagloop.kernels.helper import HELPER, name_of
from tagloop.kernels.linking import stages_of

PACKAGE = Path(__file__).parents[1]
SOURCE_FOLDERS = ("kernels", "methods", "text")  # Kernels use no code or constant from elsewhere.


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _cache_folders() -> list[Path]:
    """The places to look in, best first. Outside the package, each installation has its own."""
    sources = sorted(path for name in SOURCE_FOLDERS for path in (PACKAGE / name).rglob("*.py"))
    versions = (numba.__version__, llvmlite.__version__)
    name = f"kernels-{_digest(versions, *map(Path.read_bytes, sources))}"
    own = Path("tagloop", _digest(str(PACKAGE)))
    chosen = [numba.config.CACHE_DIR / own] if numba.config.CACHE_DIR else []
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return [root / name for root in (*chosen, PACKAGE / "__pycache__", users / own)]


FOLDERS = _cache_folders()


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """Reads from any of the folders, and writes to the first that allows it, if any does."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = name_of(function)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = self._file_name(signature, context.codegen())
        paths = [folder / name for folder in FOLDERS]
        while HELPER.is_working_on(self._name) and not any(map(os.path.exists, paths)):
            time.sleep(0.05)
        for path in paths:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                stored = path.read_bytes()
                stages, kernel = pickle.loads(stored)
                for stage in stages:
                    _load_stage(context.codegen(), stage)
                return compiler.CompileResult._rebuild(context, *kernel)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        stages = stages_of(compiled.library)
        for library in (*stages, compiled.library):
            assert not library.has_dynamic_globals, "it holds an address in this process"
        code = [stage.serialize_using_object_code() for stage in stages], compiled._reduce()
        for folder in FOLDERS:
            with suppress(OSError):
                if not folder.exists():
                    folder.mkdir(parents=True, exist_ok=True)
                    _remove_stale(folder)
                partial = folder / uuid.uuid4().hex
                partial.write_bytes(serialize.dumps(code))
                partial.replace(folder / self._file_name(signature, compiled.codegen))
                HELPER.start()  # This looks like a first run, and what it compiles can be shared.
                return

    def _file_name(self, signature: Any, codegen: Any) -> str:
        target = (codegen.magic_tuple(), sys.implementation.cache_tag, numba.config.BOUNDSCHECK)
        return f"{self._name}-{_digest(list(map(str, signature)), target)}"


@functools.cache
def _load_stage(codegen: Any, stage: Any) -> Any:
    """Each kernel's file has its own copy of its stages, and one of them is enough."""
    return codegen.unserialize_library(stage)


def _remove_stale(current: Path) -> None:
    for folder in set(current.parent.glob("kernels-*")) - {current}:
        shutil.rmtree(folder, ignore_errors=True)
    for numbas_own in PACKAGE.rglob("*.nb[ci]"):
        with suppress(OSError):
            numbas_own.unlink()
