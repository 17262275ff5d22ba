"""The connector as a long-running role, and as a single pass."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from tagloop.bus import open_bus
from tagloop.errors import UnavailableError
from tagloop.pairing import Pairing
from tagloop.roles import health
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop_connector.client import ServiceError
from tagloop_connector.connector import Connection, Connector
from tagloop_connector.state import LeaseLostError
from tagloop_connector.webhooks import receiving_webhooks

log = logging.getLogger(__name__)

NAME = "connector"
IDLE_SECONDS, MAX_RETRY_SECONDS = 0.25, 30.0


class StoppedError(UnavailableError):
    """The process was told to stop. Every step of the connector is safe to abandon."""


def pause(stop: threading.Event, seconds: float) -> None:
    """Wait, as for a rate limit, without seeming stuck."""
    deadline = time.monotonic() + seconds
    while True:
        health.beat(NAME)
        if stop.wait(min(1.0, deadline - time.monotonic())):
            raise StoppedError("stopped")
        if time.monotonic() >= deadline:
            return


def run_connector(
    settings: Settings, stop: threading.Event, connection: Connection, train: Callable[[], object]
) -> None:
    """Serve until `stop` is set. Any failure of the service is waited out."""
    with (
        _opened(settings, connection, train) as connector,
        receiving_webhooks(settings, connection.service, connector.hints.append),
    ):
        is_started, delay = False, 0.0

        def step() -> None:
            nonlocal is_started, delay
            was_started, is_started = is_started, False
            try:
                pause(stop, delay)
                if not was_started:
                    connector.start()
                    log.info("connector ready: %s", connection.service.address)
                delay = 0.0 if connector.step() else IDLE_SECONDS
                is_started = True
            except ServiceError as error:
                delay = min(settings.poll_interval, MAX_RETRY_SECONDS)
                raise UnavailableError(str(error)) from error
            except StoppedError:
                pass

        run_loop(NAME, step, stop)
    log.info("connector stopped")


def run_once(
    settings: Settings,
    connection: Connection,
    train: Callable[[], object],
    catch_up: Callable[[], object],
) -> None:
    """Make one whole pass. `catch_up` returns once all that is on the bus is served and learned."""
    with _opened(settings, connection, train) as connector:
        deadline = time.monotonic() + settings.lease + 1
        while True:
            try:
                connector.start()
                break
            except LeaseLostError:  # The lease of a connector that was killed soon lapses.
                if time.monotonic() > deadline:
                    raise
                time.sleep(settings.lease / 5)
        catch_up()
        connector.take_orders()
        connector.look_for_changes()
        connector.visit()
        catch_up()
        connector.take_orders()
        connector.visit()
        catch_up()
        connector.check_all_served()


@contextmanager
def _opened(
    settings: Settings, connection: Connection, train: Callable[[], object]
) -> Iterator[Connector]:
    with closing(open_store(settings)) as store, closing(open_bus(settings)) as bus:
        Pairing(settings, store, bus).inspect()
        bus.create_topics(settings.topics)
        with closing(Connector(settings, store, bus, connection, train)) as connector:
            yield connector
