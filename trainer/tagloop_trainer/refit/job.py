"""One site's refits: begun when due, run beside the folds, published when done."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from msgspec.structs import replace

from tagloop.background import in_background
from tagloop.errors import DamagedError, UnavailableError
from tagloop.ledger import Ledger
from tagloop.methods.interface import LiveMethod
from tagloop.registry.blobs import FIT, SEEN, read_blob
from tagloop.registry.manifest import FitHistory, Manifest
from tagloop.rules import Rules
from tagloop_trainer.metrics import REFIT_SECONDS, REFITS
from tagloop_trainer.publisher import Publisher
from tagloop_trainer.refit.challenge import Outcome, refit, with_fit, with_renewed, without_fit

log = logging.getLogger(__name__)

_ONE_AT_A_TIME = threading.Lock()  # however many sites there are, folds keep a core


class _Running(NamedTuple):
    result: Future[Outcome]
    head: Manifest  # as it was at the start
    started_at: float


class RefitJob:
    def __init__(
        self, ledger: Ledger, method: LiveMethod, publisher: Publisher, max_tags: int
    ) -> None:
        self._ledger = ledger
        self._method = method
        self._publisher = publisher
        self._max_tags = max_tags
        self._running: _Running | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def has_result(self) -> bool:
        return self._running is not None and self._running.result.done()

    def start(self, head: Manifest, rules: Rules) -> None:
        def work() -> Outcome:
            with _ONE_AT_A_TIME, REFIT_SECONDS.time():
                return refit(self._method, self._ledger, head.fit_history, rules, self._max_tags)

        self._running = _Running(in_background(work), head, time.time())

    def finish(self, head: Manifest) -> Manifest:
        """Wait for the running refit, and publish its outcome."""
        assert self._running is not None
        running, self._running = self._running, None
        site, rival = self._ledger.site, running.head.fit_history.live
        try:
            outcome = running.result.result()
        except UnavailableError:
            raise
        except DamagedError:
            return self.drop_unreadable(head)
        except Exception:
            log.exception("site %r: the refit failed; the live fit stays", site)
            REFITS.labels("failed").inc()
            outcome = Outcome({}, None)
        new = outcome.new
        for made in filter(None, (*outcome.renewed.values(), new)):
            self._publisher.write_blob(made.record.id, FIT, made.arrays)
            self._publisher.write_blob(made.record.id, SEEN, {SEEN: made.seen})

        def record(fitting: FitHistory) -> FitHistory:
            is_overruled = fitting.live != rival  # by an operator, so the trial says nothing
            fitting = with_renewed(fitting, outcome.renewed)
            if is_overruled:
                return fitting
            updates = running.head.position.updates
            fitting = replace(fitting, tried_at=running.started_at, tried_updates=updates)
            return with_fit(fitting, new.record) if new else fitting

        head = self._publish(head, record)
        if outcome.renewed:
            log.info("site %r: %d fits forgot removed questions", site, len(outcome.renewed))
        if new and new.record in head.fit_history.fits:
            log.info("site %r: fit %s is %s", site, new.record.id, new.record.state)
            REFITS.labels(new.record.state).inc()
        return head

    def drop(self, head: Manifest, damaged: str) -> Manifest:
        if damaged not in (fit.id for fit in head.fit_history.fits):
            return head
        log.warning("site %r: dropping the damaged fit %s", self._ledger.site, damaged)
        return self._publish(head, lambda fitting: without_fit(fitting, damaged))

    def drop_unreadable(self, head: Manifest) -> Manifest:
        for fit in head.fit_history.fits:
            try:
                for part in (FIT, SEEN):
                    read_blob(self._ledger.store, self._ledger.site, fit.id, part)
            except DamagedError:
                head = self.drop(head, fit.id)
        return head

    def _publish(self, head: Manifest, edit: Callable[[FitHistory], FitHistory]) -> Manifest:
        def successor(current: Manifest | None) -> Manifest:
            assert current is not None, "publishing has checked the parent"
            return replace(current, fit_history=edit(current.fit_history))

        published = self._publisher.publish(head.chain.tip, successor)
        self._publisher.collect()
        return published
