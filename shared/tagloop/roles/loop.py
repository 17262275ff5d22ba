"""A role's main loop, which runs until it is told to stop and waits out outages."""

import logging
import random
import signal
import threading
from collections.abc import Callable
from types import FrameType

from prometheus_client import Counter, Gauge

from tagloop.errors import UnavailableError
from tagloop.roles import health

log = logging.getLogger(__name__)

FIRST_DELAY = 0.1
LONGEST_DELAY = 5.0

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


def run_loop(name: str, step: Callable[[], object], stop: threading.Event) -> None:
    """Call `step` until `stop` is set, backing off while it raises `UnavailableError`.

    A step does its own waiting, for a second or so at most. Any other error ends the loop.
    """
    delay, outage = FIRST_DELAY, ""
    waiting = WAITING.labels(name)
    while not stop.is_set():
        health.beat(name)
        try:
            step()
        except UnavailableError as error:
            FAILED_TURNS.labels(name).inc()
            waiting.set(1)
            if str(error) != outage:
                outage = str(error)
                log.warning("%s is waiting: %s", name, outage)
            stop.wait(delay * random.uniform(0.5, 1))
            delay = min(2 * delay, LONGEST_DELAY)
        else:
            if outage:
                log.info("%s has resumed", name)
                waiting.set(0)
                delay, outage = FIRST_DELAY, ""
    health.forget(name)
