"""A trainer's work on one site, for as long as it holds the lease."""

import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from tagloop.errors import TagloopError
from tagloop.ledger import Ledger
from tagloop.registry import keys
from tagloop.registry.manifest import Manifest, intact_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop_trainer.alarm_log import AlarmLog
from tagloop_trainer.folding.plan import Demand
from tagloop_trainer.folding.updater import CountUpdater
from tagloop_trainer.held_back import HeldBackJob
from tagloop_trainer.metrics import show_model_age, start_site_counters
from tagloop_trainer.progress import Progress
from tagloop_trainer.publisher import OvertakenError, Publisher
from tagloop_trainer.refit.history import has_lost_questions, has_other_rules, is_due
from tagloop_trainer.refit.job import RefitJob
from tagloop_trainer.refit.tag_use import TagUse

log = logging.getLogger(__name__)

WATCHED = (keys.HOLDER, keys.MANIFEST, keys.RULES_REVISION, keys.IMPORTING_UNTIL, *keys.REQUESTS)
IDLE_SECONDS, CHORE_SECONDS = 30.0, 0.5

type Slots = Mapping[str, bytes | None]  # the values of the watched keys


class SiteTrainer:
    def __init__(
        self,
        ledger: Ledger,
        settings: SiteSettings,
        fence: bytes,
        progress: Progress,
        is_service: bool,
        publisher: Publisher | None = None,
    ) -> None:
        start_site_counters(ledger.site)
        self.fence = fence
        self._ledger = ledger
        self._publisher = publisher or Publisher(ledger.store, ledger.site, fence)
        self._updater = CountUpdater(ledger, settings, self._publisher, progress, is_service)
        self.method = self._updater.method
        self._job = RefitJob(ledger, self._updater.method, self._publisher, settings)
        self._held_back = HeldBackJob(
            ledger, self._updater.method, settings, self._publisher, is_service
        )
        self._alarm_log = AlarmLog(ledger)
        self._is_service = is_service
        self._rules, self._rules_revision = Rules(), b""
        self._handled: tuple[Slots, int] | None = None  # what the last turn has dealt with
        self._next_turn = 0.0

    def has_work(self, slots: Slots, last_batch: int, wait_for_refit: bool) -> bool:
        return (
            (slots, last_batch) != self._handled
            or (self._job.is_running if wait_for_refit else self._job.has_result)
            or self._held_back.can_collect(wait_for_refit)
            or self._updater.has_snapshot_to_publish
            or time.monotonic() >= self._next_turn
        )

    def turn(self, wait_for_refit: bool) -> bool:
        """Fold, refit and tidy up, as far as each is due. Return whether there is a new version."""
        try:
            return self._turn(wait_for_refit)
        except Exception as error:
            self._handled = None
            with suppress(TagloopError):  # Half a snapshot must not keep a full store full.
                self._publisher.collect()
            if not isinstance(error, OvertakenError):
                raise
            log.info("site %r: %s", self._ledger.site, error)
            return False

    def _turn(self, wait_for_refit: bool) -> bool:
        store, site = self._ledger.store, self._ledger.site
        slots = dict(zip(WATCHED, store.get(keys.model_table(site), WATCHED), strict=True))
        if slots[keys.HOLDER] != self.fence:
            raise OvertakenError("the lease has passed on")
        before = intact_manifest(slots[keys.MANIFEST])
        if self._handled is None:
            self._publisher.collect()
        if (revision := slots[keys.RULES_REVISION] or b"") != self._rules_revision:
            self._rules, self._rules_revision = read_rules(store, site), revision

        demand = Demand(
            self._ledger.log.head(),
            self._rules,
            rebuild=bool(slots[keys.WANT_REBUILD]),
            repair=bool(before and before.chain.snapshot.encode() == slots[keys.DAMAGED_SNAPSHOT]),
            snapshot_request=slots[keys.WANT_SNAPSHOT],
        )
        manifest = self._updater.catch_up(before, demand)
        has_chores = False
        if manifest:
            has_chores = not self._ledger.log.trim(manifest.position) or bool(manifest.erase_by)
            wanted = self._held_back.collect(slots[keys.WANT_RECORDS], wait_for_refit)
            if wanted or not _is_importing(slots):
                self._held_back.start_if_due(manifest.questions, self._rules, wanted)
            manifest = self._refit(manifest, slots, wait_for_refit)
            self._held_back.collect(wanted, wait_for_refit)
            show_model_age(site, manifest.published_at)
            self._alarm_log.update(manifest, self._rules)
        done = (keys.WANT_REBUILD, keys.DAMAGED_SNAPSHOT, keys.DAMAGED_FIT)
        for request in done if manifest else keys.REQUESTS:
            self._publisher.answer(request, slots[request])
        self._handled = slots, manifest.position.batch if manifest else 0
        self._next_turn = time.monotonic() + (CHORE_SECONDS if has_chores else IDLE_SECONDS)
        return (manifest and manifest.id) != (before and before.id)

    def _refit(self, manifest: Manifest, slots: Slots, wait: bool) -> Manifest:
        job, request = self._job, slots[keys.WANT_REFIT]
        if slots[keys.WANT_REBUILD] or slots[keys.DAMAGED_FIT]:
            manifest = job.drop_damaged(manifest)
        if job.has_result:
            manifest = job.finish(manifest)
            request = None if request == job.request else request
        if not job.is_running:
            is_calm = not (_is_importing(slots) or self._updater.is_behind())
            may_start = request or (is_calm and self._is_service)
            history = manifest.fit_history
            is_wanted = not (history.fits and history.tried_at) or has_lost_questions(manifest)
            counts = self._updater.counts
            if (
                (request and is_wanted)
                or ((request or is_calm) and has_other_rules(manifest))
                or (may_start and (is_due(manifest) or job.has_use_changed(counts)))
            ):
                use = TagUse(counts.questions, counts.tag_counts())
                del counts
                if not self._is_service:  # It folds no more, and the fit needs the memory.
                    self._updater.unload()
                job.start(manifest, use, self._rules, request)
            else:
                self._publisher.answer(keys.WANT_REFIT, request)
        return job.finish(manifest) if wait and job.is_running else manifest


def _is_importing(slots: Slots) -> bool:
    """During an import, a routine job would see only the part of the history that has arrived."""
    return float(slots[keys.IMPORTING_UNTIL] or 0) >= time.time()
