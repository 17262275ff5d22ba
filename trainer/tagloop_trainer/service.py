"""The trainer as a role, which runs until it is told to stop."""

import logging
import sys
import threading
import time
from contextlib import closing
from functools import partial

from tagloop.background import in_background
from tagloop.errors import TagloopError, UnavailableError
from tagloop.roles import health
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop.warming import warm_methods
from tagloop_trainer.metrics import FAILED_SITE_TURNS
from tagloop_trainer.scheduler import note_progress
from tagloop_trainer.trainer import Trainer

log = logging.getLogger(__name__)

SECONDS_AFTER_FAILURE = 10.0
SECONDS_TO_FINISH = 2.0  # A turn that takes longer is safe to abandon.
# A fold gives up the GIL hundreds of times, and beside a refit waits this long to get it back.
SWITCH_SECONDS = 0.0005


def run_trainer(settings: Settings, stop: threading.Event) -> None:
    """Train every site that has no other trainer, until `stop` is set."""
    health.set_ready("trainer", False)
    sys.setswitchinterval(SWITCH_SECONDS)
    interval = settings.fold_interval
    with closing(open_store(settings)) as store:
        # A first compilation is slow, so it comes before any lease, and a signal abandons it.
        warming = in_background(lambda: warm_methods(settings))
        while not warming.done():
            if stop.wait(0.05):
                return
        warming.result()
        with Trainer(store, settings, progress=note_progress, interval=interval) as trainer:
            log.info("trainer is ready")
            run_loop("trainer", partial(_step, trainer, min(interval, 1), stop), stop, store.check)
            list(trainer.scheduler.finished(SECONDS_TO_FINISH))


def _step(trainer: Trainer, seconds: float, stop: threading.Event) -> None:
    """Start turns without waiting for them. A site whose turn has failed rests for a while."""
    started = time.monotonic()
    for site, turn in trainer.scheduler.finished():
        if isinstance(error := turn.exception(), UnavailableError):
            raise error
        if error:
            trace = None if isinstance(error, TagloopError) else error
            log.error("site %r cannot be trained: %s", site, error, exc_info=trace)
            FAILED_SITE_TURNS.labels(site).inc()
            trainer.scheduler.rest(site, SECONDS_AFTER_FAILURE)
    trainer.scheduler.start(trainer.due_turns(), patience=1)
    stop.wait(started + seconds - time.monotonic())
