"""A helper process compiles some kernels into the cache, while this one compiles the others."""

import atexit
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from tagloop.background import in_background


def name_of(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"


class Helper:
    """If it fails, or cannot start, this process compiles its kernels after all."""

    def __init__(self) -> None:
        self._job: Callable[[], None] | None = None
        self._kernels: set[str] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def assign(self, job: Callable[[], None], kernels: Iterable[Callable[..., Any]]) -> None:
        """`job` is a module's own function, which compiles those kernels and assigns no job."""
        self._job, self._kernels = job, set(map(name_of, kernels))

    def start(self) -> None:
        """Start the job, unless there is none or it has been started before."""
        # In a program that embeds Python, the executable is that program.
        if self._process or not self._job or not Path(sys.executable).name.startswith("python"):
            return
        program = f"from {self._job.__module__} import {self._job.__name__} as job; job()"
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            atexit.register(_end, self._process)
            in_background(partial(_reap, self._process))

    def is_working_on(self, kernel: str) -> bool:
        return bool(self._process and self._process.poll() is None and kernel in self._kernels)


def _reap(process: subprocess.Popen[bytes]) -> None:
    """`wait` would hold a lock meanwhile, which a forked process could never get."""
    while process.poll() is None:
        time.sleep(0.2)


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


HELPER = Helper()
