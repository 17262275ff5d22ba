"""The job that gives a site's tags their first track record, from held-back questions."""

import logging
from concurrent.futures import Future
from contextlib import nullcontext

from tagloop.background import in_background
from tagloop.errors import UnavailableError
from tagloop.ledger import Ledger
from tagloop.methods.interface import Method
from tagloop.registry.keys import WANT_RECORDS
from tagloop.registry.track_records import HeldBack, read_held_back, write_held_back
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop.track_records.held_back import MAX_QUESTIONS, MIN_QUESTIONS, held_back_outcomes
from tagloop_trainer.publisher import Publisher
from tagloop_trainer.refit.job import ONE_AT_A_TIME

log = logging.getLogger(__name__)


class HeldBackJob:
    """Runs after an import, and, given an `auto_threshold`, whenever the history has doubled."""

    def __init__(
        self,
        ledger: Ledger,
        method: Method,
        settings: SiteSettings,
        publisher: Publisher,
        is_service: bool,
    ) -> None:
        self._ledger = ledger
        self._method = method
        self._settings = settings
        self._publisher = publisher
        # A command waits for this job and the refit alone, so there they run side by side.
        self._lock = ONE_AT_A_TIME if is_service else nullcontext()
        self._running: Future[HeldBack] | None = None
        self._request: bytes | None = None  # that the latest run answers
        self._questions: int | None = None  # that the site had at the latest run

    def can_collect(self, wait: bool) -> bool:
        return self._running is not None and (wait or self._running.done())

    def start_if_due(self, questions: int, rules: Rules, request: bytes | None) -> None:
        def work() -> HeldBack:
            with self._lock:
                history = list(self._ledger.history(MAX_QUESTIONS).values())
                max_tags = self._settings.max_tags
                return HeldBack(
                    questions, held_back_outcomes(self._method, history, rules, max_tags)
                )

        if self._running is None and (request or self._has_doubled(questions)):
            self._running, self._request, self._questions = in_background(work), request, questions

    def collect(self, request: bytes | None, wait: bool) -> bytes | None:
        """Store the outcomes of a run that is done. Return the request, if it is still open."""
        if self._running is None or not self.can_collect(wait):
            return request
        running, self._running = self._running, None
        try:
            transaction = self._publisher.transaction()
            write_held_back(transaction, self._ledger.site, running.result())
            self._ledger.store.commit(transaction)
        except UnavailableError:
            self._questions = None
            raise
        except Exception:
            log.exception("site %r: held-back questions could not be scored", self._ledger.site)
        self._publisher.answer(WANT_RECORDS, self._request)
        return None if request == self._request else request

    def _has_doubled(self, questions: int) -> bool:
        if self._settings.auto_threshold is None:
            return False
        if self._questions is None:
            self._questions = read_held_back(self._ledger.store, self._ledger.site).questions
        return questions >= max(MIN_QUESTIONS, 2 * self._questions)
