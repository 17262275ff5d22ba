"""The one loop that serves every service: find what changed, read it, and write tags back."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from tagloop.bus import Bus
from tagloop.errors import InputError, TagloopError
from tagloop.registry.keys import (
    WANT_RECORDS,
    WANT_REFIT,
    WANT_SNAPSHOT,
    ask,
    put_off_refits,
)
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_connector.asking import ask_open_questions
from tagloop_connector.finder import Finder
from tagloop_connector.inbox import Inbox
from tagloop_connector.observer import Observer
from tagloop_connector.people import Accounts
from tagloop_connector.port import Service
from tagloop_connector.state import URGENT, ConnectorState, LeaseLostError
from tagloop_connector.visitor import Visitor

log = logging.getLogger(__name__)

FIRST_SWEEP_PAGES = 50  # After a start there is more to catch up on than between two polls.
PROGRESS_SECONDS = 3.0
IMPORTING_SECONDS = 120
_SAMPLE = 5


@dataclass(frozen=True)
class Connection:
    """What the command line asks for."""

    service: Service
    site: str
    apply: bool = False
    accounts: Accounts = field(default_factory=Accounts)


class Connector:
    """Call `start`, and again after any error. `train` waits for a model of the history."""

    def __init__(
        self,
        settings: Settings,
        store: Store,
        bus: Bus,
        connection: Connection,
        train: Callable[[], object],
    ) -> None:
        self.hints: deque[str] = deque(maxlen=10_000)  # ids from webhooks, of any thread
        self._settings = settings
        self._connection = connection
        self._service = service = connection.service
        self._train = train
        self._state = state = ConnectorState(settings, store, bus, connection.site)
        observer = Observer(service, state, connection.accounts)
        self._finder = Finder(service, state, observer)
        self._visitor = Visitor(service, state, observer, connection.apply)
        self._inbox = Inbox(settings, bus, state)
        self._is_fresh = True
        self._next_poll = self._next_progress = 0.0

    def start(self) -> None:
        """Take the site, go on from the stored position, and read the history if it is unread."""
        state = self._state
        if not state.lease.take():
            raise LeaseLostError(f"site {state.site!r} has another connector")
        state.load()
        if not state.bookmark.address:
            state.bookmark.import_number = state.ledger.next_import_number()
            self._inbox.start_from_now()
        elif state.bookmark.address != self._service.address:
            self._check_is_same_source()
        state.bookmark.address = self._service.address
        if self._is_fresh:  # The token may be a new one, so what was refused is tried again.
            for id in state.postponed_visits():
                state.plan_visit(id)
        state.commit()
        if not state.bookmark.is_trained:
            self._read_history()

    def step(self) -> bool:
        """Do what is due, for about a second. Return whether visits are left to make."""
        self.take_orders()
        if time.monotonic() >= self._next_poll:
            self.look_for_changes()
        return self.visit(seconds=1)

    def take_orders(self) -> None:
        """Take in predictions and decisions, and ask again for those that are outdated."""
        self._inbox.read()
        site_settings = self._settings.site(self._state.site)
        ask_open_questions(self._state, site_settings, self._connection.apply)

    def look_for_changes(self) -> None:
        self._finder.poll()
        self._finder.sweep(FIRST_SWEEP_PAGES if self._is_fresh else self._service.sweep_pages)
        self._is_fresh = False
        self._next_poll = time.monotonic() + self._settings.poll_interval

    def visit(self, seconds: float = math.inf) -> bool:
        """Visit the questions that are due. Return whether the time ran out first."""
        state, deadline = self._state, time.monotonic() + seconds
        if self.hints:
            while self.hints:
                state.plan_visit(self.hints.popleft(), URGENT)
            state.commit()
        while id := state.next_visit():
            self._visitor.visit(id)
            if time.monotonic() > deadline:
                return True
        return False

    def check_all_served(self) -> None:
        """Raise if the service failed or refused any question at its latest visit."""
        if unserved := self._visitor.unserved:
            id, cause = next(iter(unserved.items()))
            raise TagloopError(
                f"the service failed or refused {len(unserved):,} of the questions, "
                f"such as {id}: {cause}"
            )

    def close(self) -> None:
        self._inbox.close()
        self._state.lease.release()

    def _read_history(self) -> None:
        state, listed = self._state, 0
        log.info("reading the history of %s into site %r", self._service.address, state.site)
        while state.bookmark.sweep == 0:
            listed += self._finder.sweep_one_page()
            self._show_progress(f"{listed:,} questions listed")
        while self.visit(seconds=1):
            self._show_progress(f"{state.count_visits():,} questions left to read")
        log.info("history: %s questions with tags", f"{state.ledger.totals().confirmed:,}")
        log.info("training on the history")
        ask(state.store, state.site, [WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS])
        put_off_refits(state.store, state.site, 0)
        self._train()
        state.bookmark.is_trained = True
        state.commit()

    def _show_progress(self, message: str) -> None:
        if time.monotonic() >= self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            log.info("history: %s", message)
            put_off_refits(self._state.store, self._state.site, IMPORTING_SECONDS)

    def _check_is_same_source(self) -> None:
        """A repository may be renamed, but another one's ids would delete this one's questions."""
        known = [
            (id, tracked.created)
            for id, tracked in next(self._state.pages(), {}).items()
            if tracked.tags is not None
        ][:_SAMPLE]
        posts = ((self._service.fetch(id), created) for id, created in known)
        if known and not any(post and post.created == created for post, created in posts):
            raise InputError(
                f"site {self._state.site!r} is connected to {self._state.bookmark.address}, whose "
                f"questions {self._service.address} does not have: choose another --site"
            )
