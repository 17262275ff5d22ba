"""The workers' group on the embedded bus: a locked file for each live member."""

import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tagloop.errors import UnavailableError

REFRESH_INTERVAL = 0.25


class Membership:
    """A member that dies loses its lock at once; one that freezes stops touching its file."""

    def __init__(self, folder: Path, timeout: float) -> None:
        self._path = folder / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}"
        self._lock = FileLock(self._path, thread_local=False)
        self._timeout = timeout
        self._members: list[Path] = []
        self._next_refresh = 0.0

    def share(self, topics: Sequence[str]) -> Sequence[str]:
        """Return this member's topics. If two claim one for a moment, only one can commit."""
        if time.monotonic() >= self._next_refresh:
            try:
                self._refresh()
            except OSError as error:
                raise UnavailableError(f"{self._path.parent}: {error.strerror}") from error
            self._next_refresh = time.monotonic() + REFRESH_INTERVAL
        return topics[self._members.index(self._path) :: len(self._members)]

    def leave(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._lock.release(force=True)

    def _refresh(self) -> None:
        if not self._path.exists():
            self._lock.release(force=True)
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        os.utime(self._path)
        others = [path for path in self._path.parent.iterdir() if path != self._path]
        self._members = sorted([self._path, *filter(self._is_live, others)])

    def _is_live(self, path: Path) -> bool:
        try:
            with FileLock(path, blocking=False):
                path.unlink()
        except Timeout:
            with suppress(FileNotFoundError):
                return time.time() - path.stat().st_mtime < self._timeout
        except FileNotFoundError:
            pass
        return False
