"""The trainer as a role. Sites take their turns side by side, so a large one delays no other."""

import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing

from tagloop.background import in_background
from tagloop.errors import TagloopError, UnavailableError
from tagloop.methods import live_method, warm
from tagloop.roles import health
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop_trainer.metrics import FAILED_SITE_TURNS
from tagloop_trainer.publisher import OvertakenError
from tagloop_trainer.trainer import Trainer

log = logging.getLogger(__name__)

TURNS_AT_ONCE = 4
SECONDS_AFTER_FAILURE = 10.0
SECONDS_TO_FINISH = 2.0
# A fold gives up the GIL hundreds of times, and beside a refit waits this long to get it back.
SWITCH_SECONDS = 0.0005


def run_trainer(settings: Settings, stop: threading.Event) -> None:
    """Train every site that has no other trainer, until `stop` is set."""
    sys.setswitchinterval(SWITCH_SECONDS)
    with closing(open_store(settings)) as store:
        # Before any lease is taken, and abandoned on a signal: a first compilation is slow.
        warming = in_background(lambda: warm(live_method(settings.method, settings.language)))
        while not (warming.done() or stop.wait(0.05)):
            pass
        with Trainer(store, settings, progress=_beat) as trainer:
            scheduler = _Scheduler(trainer, settings.fold_interval, stop)
            log.info("trainer is ready")
            run_loop("trainer", scheduler.step, stop)
            wait(scheduler.running.values(), SECONDS_TO_FINISH)  # the rest is safe to abandon


class _Scheduler:
    def __init__(self, trainer: Trainer, interval: float, stop: threading.Event) -> None:
        self._trainer = trainer
        self._interval = interval
        self._stop = stop
        self.running: dict[str, Future[None]] = {}
        self._not_before: dict[str, float] = {}

    def step(self) -> None:
        self._reap()
        now = time.monotonic()
        waiting = [
            site
            for site in self._trainer.sites_with_work()
            if site.site not in self.running and self._not_before.get(site.site, 0) <= now
        ]
        waiting.sort(key=lambda site: self._not_before.get(site.site, 0), reverse=True)
        while waiting and time.monotonic() < now + 1:
            if len(self.running) < TURNS_AT_ONCE:
                site = waiting.pop()
                self._not_before[site.site] = now + self._interval
                self.running[site.site] = in_background(_watched(site.site, site.turn))
            else:
                wait(self.running.values(), 0.1, FIRST_COMPLETED)
                self._reap()
        self._stop.wait(now + min(self._interval, 1) - time.monotonic())

    def _reap(self) -> None:
        for site in [site for site, turn in self.running.items() if turn.done()]:
            error = self.running.pop(site).exception()
            if isinstance(error, UnavailableError):
                raise error
            if isinstance(error, OvertakenError):
                log.info("site %r: %s", site, error)
            elif error:
                trace = None if isinstance(error, TagloopError) else error
                log.error("site %r cannot be trained: %s", site, error, exc_info=trace)
                FAILED_SITE_TURNS.labels(site).inc()
                self._not_before[site] = time.monotonic() + SECONDS_AFTER_FAILURE


def _watched(site: str, turn: Callable[[], object]) -> Callable[[], None]:
    """A turn that fails the health check if it stops making progress."""

    def run() -> None:
        threading.current_thread().name = name = f"trainer of {site}"
        health.beat(name)
        try:
            turn()
        finally:
            health.forget(name)

    return run


def _beat(_: int) -> None:
    health.beat(threading.current_thread().name)
