"""Putting a connector together with the worker and the trainer that it needs."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from tagloop.bus import lag, open_bus
from tagloop.offsets import Offsets
from tagloop.registry.keys import WANT_REFIT, ask
from tagloop.roles import health
from tagloop.roles.loop import stop_on_signals
from tagloop.settings import Settings
from tagloop.waitlists import Waitlists
from tagloop_cli.output import say
from tagloop_cli.running import Role, run_roles
from tagloop_cli.training import opened, train
from tagloop_connector.client import Client, ServiceError
from tagloop_connector.connector import Connection
from tagloop_connector.credentials import read_token
from tagloop_connector.people import Accounts
from tagloop_connector.port import Service
from tagloop_connector.report import describe_history
from tagloop_connector.role import NAME, StoppedError, pause, run_connector, run_once
from tagloop_trainer.service import run_trainer
from tagloop_worker.service import run_worker
from tagloop_worker.worker import Worker

log = logging.getLogger(__name__)


def connect(
    make_service: Callable[[Client], Service],
    token_variable: str,
    *,
    settings: Settings,
    url: str,
    site: str,
    apply: bool,
    once: bool,
    bots: Sequence[str],
    people: Sequence[str],
) -> None:
    stop = threading.Event() if once else stop_on_signals()
    read_token(token_variable)
    service = make_service(Client(url, partial(read_token, token_variable), partial(pause, stop)))
    try:
        service.check()
    except StoppedError:
        return
    except ServiceError as error:
        if once or error.is_refusal or error.status == 200:
            raise
    if not apply:
        log.info("nothing is written to %s without --apply", service.address)
    if settings.site(site).auto_threshold is None:
        log.warning("no tag is confident, and so none is added, until you set --auto-threshold")

    connection = Connection(service, site, apply, Accounts(bots, people))
    learn_history = partial(_learn_history, settings, site)
    if once:
        return run_once(settings, connection, learn_history, partial(_catch_up, settings, site))
    roles: list[Role] = [partial(run_connector, connection=connection, train=learn_history)]
    if not settings.kafka:  # A deployment on Kafka has workers and trainers of its own.
        roles += [run_worker, run_trainer]
    run_roles(settings, stop, roles)


def _learn_history(settings: Settings, site: str) -> None:
    health.forget(NAME)  # Training a large site takes longer than a loop may stand still.
    with opened(settings) as store:
        train(store, settings, site)
        for line in describe_history(settings, store, site):
            say(line)


def _catch_up(settings: Settings, site: str) -> None:
    """Serve the records that are on the bus now, and bring the site's model up to date."""
    with opened(settings) as store, closing(open_bus(settings)) as bus:

        def unread() -> int:
            counts = lag(bus, settings.topics.inputs, Offsets(store).stored)
            return sum(count or 0 for count in counts.values())

        if (left := unread()) or Waitlists(store).length():
            with closing(Worker(settings, bus, store, grouped=False)) as worker:
                while left > 0:
                    left = min(left - worker.step(), unread())
                worker.empty_waitlists()
        ask(store, site, [WANT_REFIT])  # The trainer refits only if one is due.
        train(store, settings, site)
