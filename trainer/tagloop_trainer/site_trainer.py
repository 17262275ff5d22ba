"""A trainer's work on one site, for as long as it holds the lease."""

import time
from collections.abc import Mapping
from contextlib import suppress

from tagloop.errors import TagloopError
from tagloop.ledger import Ledger
from tagloop.registry.keys import (
    DAMAGED_FIT,
    DAMAGED_SNAPSHOT,
    HOLDER,
    IMPORTING_UNTIL,
    MANIFEST,
    RULES_REVISION,
    WANT_REBUILD,
    WANT_REFIT,
    WANT_SNAPSHOT,
    model_table,
)
from tagloop.registry.manifest import Manifest, intact_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop.store import Store
from tagloop_trainer.folding.recount import Progress
from tagloop_trainer.folding.updater import CountUpdater
from tagloop_trainer.metrics import show_model_age
from tagloop_trainer.publisher import OvertakenError, Publisher
from tagloop_trainer.refit.challenge import has_lost_questions, is_due
from tagloop_trainer.refit.job import RefitJob

REQUESTS = (WANT_REBUILD, WANT_SNAPSHOT, WANT_REFIT, DAMAGED_SNAPSHOT, DAMAGED_FIT)
WATCHED = (HOLDER, MANIFEST, RULES_REVISION, IMPORTING_UNTIL, *REQUESTS)
IDLE_SECONDS, CHORE_SECONDS = 30.0, 0.5

Slots = Mapping[str, bytes | None]


class SiteTrainer:
    def __init__(
        self,
        store: Store,
        site: str,
        settings: SiteSettings,
        fence: bytes,
        progress: Progress,
        is_service: bool,
    ) -> None:
        self.site = site
        self.fence = fence
        self._store = store
        self._ledger = Ledger(store, site)
        self._publisher = Publisher(store, site, fence)
        self._folder = CountUpdater(self._ledger, settings, self._publisher, progress, is_service)
        self._refitter = RefitJob(
            self._ledger, self._folder.method, self._publisher, settings.max_tags
        )
        self._is_service = is_service
        self._rules, self._rules_revision = Rules(), b""
        self._refit_request: bytes | None = None  # the one that the running refit answers
        self._handled: tuple[Slots, int] | None = None
        self._next_turn = 0.0

    @property
    def is_refitting(self) -> bool:
        return self._refitter.is_running

    def has_work(self, slots: Slots, last_batch: int) -> bool:
        return (
            (slots, last_batch) != self._handled
            or self._refitter.has_result
            or self._folder.has_base_to_publish
            or time.monotonic() >= self._next_turn
        )

    def turn(self, wait_for_refit: bool = False) -> bool:
        """Fold, refit and tidy up, as far as each is due. True if there is a new version."""
        try:
            return self._turn(wait_for_refit)
        except Exception:
            self._handled = None
            with suppress(TagloopError):  # half a base must not keep a full store full
                self._publisher.collect()
            raise

    def _turn(self, wait_for_refit: bool) -> bool:
        slots = dict(zip(WATCHED, self._store.get(model_table(self.site), WATCHED), strict=True))
        if slots[HOLDER] != self.fence:
            raise OvertakenError("the lease has passed on")
        before = intact_manifest(slots[MANIFEST])
        if self._handled is None:
            self._publisher.collect()
        if (revision := slots[RULES_REVISION] or b"") != self._rules_revision:
            self._rules, self._rules_revision = read_rules(self._store, self.site), revision

        head = self._folder.catch_up(
            before,
            self._rules,
            rebuild=bool(slots[WANT_REBUILD]),
            base_request=slots[WANT_SNAPSHOT],
            damaged=bool(before and before.chain.snapshot.encode() == slots[DAMAGED_SNAPSHOT]),
        )
        for request in (WANT_REBUILD, DAMAGED_SNAPSHOT):
            self._publisher.answer(request, slots[request])
        if head is None or slots[WANT_SNAPSHOT] == self._folder.answered_request:
            self._publisher.answer(WANT_SNAPSHOT, slots[WANT_SNAPSHOT])

        has_chores = False
        if head:
            has_chores = not self._ledger.log.trim(head.position) or head.erase_by is not None
            head = self._refit(head, slots, wait_for_refit)
            show_model_age(self.site, head.published_at)
        else:
            self._publisher.answer(WANT_REFIT, slots[WANT_REFIT])
        self._handled = slots, head.position.batch if head else 0
        self._next_turn = time.monotonic() + (CHORE_SECONDS if has_chores else IDLE_SECONDS)
        return (head and head.id) != (before and before.id)

    def _refit(self, head: Manifest, slots: Slots, wait: bool) -> Manifest:
        if damaged := slots[DAMAGED_FIT]:
            head = self._refitter.drop(head, damaged.decode())
            self._publisher.answer(DAMAGED_FIT, damaged)
        if slots[WANT_REBUILD]:
            head = self._refitter.drop_unreadable(head)
        request = slots[WANT_REFIT]
        if self._refitter.has_result:
            head = self._finish_refit(head)
            request = None if request == self._refit_request else request
        if not self._refitter.is_running:
            # During an import a fit would see only the part of the history that has arrived.
            routine = self._is_service and float(slots[IMPORTING_UNTIL] or 0) < time.time()
            is_wanted = not head.fit_history.fits or has_lost_questions(head)
            if (request and is_wanted) or ((request or routine) and is_due(head)):
                self._refit_request = request
                if not self._is_service:  # it folds no more, and the fit needs the memory
                    self._folder.forget()
                self._refitter.start(head, self._rules)
            else:
                self._publisher.answer(WANT_REFIT, request)
        return self._finish_refit(head) if wait and self._refitter.is_running else head

    def _finish_refit(self, head: Manifest) -> Manifest:
        head = self._refitter.finish(head)
        self._publisher.answer(WANT_REFIT, self._refit_request)
        return head
