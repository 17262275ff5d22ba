"""A role's main loop, which runs until it is told to stop and waits out outages."""

import logging
import random
import signal
import threading
import time
from collections.abc import Callable
from types import FrameType

from prometheus_client import Counter, Gauge

from tagloop.errors import UnavailableError
from tagloop.roles import health

log = logging.getLogger(__name__)

FIRST_DELAY = 0.1
LONGEST_DELAY = 5.0
CHECK_SECONDS = 1.0

FAILED_TURNS = Counter("tagloop_failed_turns", "Turns that met an outage.", ["loop"])
WAITING = Gauge("tagloop_outage", "1 while a loop waits for the bus or the store.", ["loop"])


def stop_on_signals() -> threading.Event:
    """Return an event that SIGTERM or Ctrl-C sets. Only the main thread may call this."""
    stop = threading.Event()

    def handle(number: int, _: FrameType | None) -> None:
        if stop.is_set() and number == signal.SIGINT:  # a second Ctrl-C interrupts at once
            raise KeyboardInterrupt
        # The interrupted thread may hold the event's lock.
        threading.Thread(target=stop.set).start()

    signal.signal(signal.SIGTERM, handle)
    signal.signal(signal.SIGINT, handle)
    return stop


def run_loop(
    name: str,
    step: Callable[[], object],
    stop: threading.Event,
    check: Callable[[], object] = lambda: None,
) -> None:
    """Call `step` until `stop` is set, backing off while it raises `UnavailableError`.

    A step does its own waiting, for a second or so at most. `check` comes before it once a second,
    and after each failure, to find an outage that an idle step would miss. Any other error ends
    the loop.
    """
    delay, outage, next_check = FIRST_DELAY, "", 0.0
    waiting, failures = WAITING.labels(name), FAILED_TURNS.labels(name)
    health.set_ready(name, False)
    try:
        while not stop.is_set():
            health.beat(name)
            try:
                if outage or time.monotonic() >= next_check:
                    check()
                    next_check = time.monotonic() + CHECK_SECONDS
                step()
            except UnavailableError as error:
                health.set_ready(name, False)
                failures.inc()
                waiting.set(1)
                if str(error) != outage:
                    outage = str(error)
                    log.warning("%s is waiting: %s", name, outage)
                stop.wait(delay * random.uniform(0.5, 1))
                delay = min(2 * delay, LONGEST_DELAY)
            else:
                health.set_ready(name, True)
                if outage:
                    log.info("%s has resumed", name)
                    waiting.set(0)
                    delay, outage = FIRST_DELAY, ""
    finally:
        health.forget(name)
