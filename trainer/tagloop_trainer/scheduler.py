"""Running the sites' turns side by side, so that a large site delays no other."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial

from tagloop.background import in_background
from tagloop.roles import health

TURNS_AT_ONCE = 4

type Turn = Callable[[], bool]


class Scheduler:
    """Starts a site's turn at most once in `interval` seconds, and never two of them at once."""

    def __init__(self, interval: float) -> None:
        self._interval = interval
        self._started: dict[str, Future[bool]] = {}
        self._not_before: dict[str, float] = {}

    def start(self, turns: Mapping[str, Turn], patience: float = math.inf) -> None:
        """Start turns, longest waiting first, until it has taken `patience` seconds."""
        now = time.monotonic()
        running = {turn for turn in self._started.values() if not turn.done()}
        for site in sorted(turns, key=lambda site: self._not_before.get(site, 0)):
            if site in self._started or self._not_before.get(site, 0) > now:
                continue
            while len(running) >= TURNS_AT_ONCE:
                if time.monotonic() > now + patience:
                    return
                running = wait(running, 0.1, FIRST_COMPLETED).not_done
            self._not_before[site] = now + self._interval
            self._started[site] = in_background(partial(_watched, site, turns[site]))
            running.add(self._started[site])

    def finished(self, timeout: float | None = 0) -> Iterator[tuple[str, Future[bool]]]:
        """Wait up to `timeout` for the started turns, and hand over those that have ended."""
        done = wait(self._started.values(), timeout).done
        for site in [site for site, turn in self._started.items() if turn in done]:
            yield site, self._started.pop(site)

    def rest(self, site: str, seconds: float) -> None:
        self._not_before[site] = time.monotonic() + seconds


def _watched(site: str, turn: Turn) -> bool:
    """Run a turn that fails the health check if it stops calling `note_progress`."""
    threading.current_thread().name = name = f"trainer of {site}"
    health.beat(name)
    try:
        return turn()
    finally:
        health.forget(name)


def note_progress(_: int) -> None:
    health.beat(threading.current_thread().name)
