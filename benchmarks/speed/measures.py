"""Reading clocks and processes, and writing the figures down."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil


def timed(work: Callable[..., object], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def in_fresh_process[Result](
    work: Callable[..., Result], *arguments: Any, limit: float | None = None
) -> Result:
    """Raises `multiprocessing.TimeoutError` after `limit` seconds, and ends the process."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply_async(work, arguments).get(limit)


@contextmanager
def on_one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def cpu_seconds(process: Any) -> float:
    """User and system time, of all threads."""
    return float(sum(psutil.Process(process.pid).cpu_times()[:2]))


def resident_bytes(process: Any) -> int:
    return int(psutil.Process(process.pid).memory_info().rss)


def peak_bytes(process: Any) -> int:
    """The most that a process has had resident, by Linux's own record; 0 once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0


def duration(seconds: float) -> str:
    for unit, size in (("µs", 1e-6), ("ms", 1e-3)):
        if abs(seconds) < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:,.0f}×"


SPREAD = ("samples", "median", "p99", "longest")


def spread(seconds: Sequence[float]) -> list[str]:
    return [f"{len(seconds):,}", *map(duration, np.percentile(seconds, [50, 99, 100]).tolist())]
