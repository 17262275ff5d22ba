"""One site's refit job, which runs beside the folds and is published when it is done."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from tagloop.background import in_background
from tagloop.errors import DamagedError, UnavailableError
from tagloop.ledger import Ledger
from tagloop.methods.interface import Counts, LiveMethod
from tagloop.registry.blobs import FIT, SEEN, check_fit
from tagloop.registry.keys import USE_AT_REFIT, WANT_REFIT, ask, model_table
from tagloop.registry.manifest import FitHistory, Manifest
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop_trainer.metrics import REFIT_SECONDS, REFITS
from tagloop_trainer.publisher import Publisher
from tagloop_trainer.refit.challenge import RefitResult, refit
from tagloop_trainer.refit.history import with_fit, without_fits
from tagloop_trainer.refit.tag_use import TagUse, UseAtRefit

log = logging.getLogger(__name__)

LOOK_EVERY = 10  # questions
ONE_AT_A_TIME = threading.Lock()  # However many sites there are, the folds keep a core.


class RefitJob:
    def __init__(
        self, ledger: Ledger, method: LiveMethod, publisher: Publisher, settings: SiteSettings
    ) -> None:
        self._ledger = ledger
        self._method = method
        self._publisher = publisher
        self._settings = settings
        # The running refit, with the manifest, the tags' use and the time at its start.
        self._running: tuple[Future[RefitResult], Manifest, TagUse, float] | None = None
        self.request: bytes | None = None  # the request that the latest refit answers
        self._looked_at = 0  # the number of questions when the tags' use was last compared

    @property
    def is_running(self) -> bool:
        return self._running is not None

    @property
    def has_result(self) -> bool:
        return self._running is not None and self._running[0].done()

    def has_use_changed(self, counts: Counts) -> bool:
        """Whether people tag differently since the latest refit. It looks only now and then."""
        if abs(counts.questions - self._looked_at) < LOOK_EVERY:
            return False
        self._looked_at = counts.questions
        (stored,) = self._ledger.store.get(model_table(self._ledger.site), [USE_AT_REFIT])
        with suppress(msgspec.DecodeError):  # The next regular refit replaces a damaged value.
            before = msgspec.msgpack.decode(stored or b"", type=UseAtRefit)
            return before.is_outdated(counts.questions, counts.tag_counts())
        return False

    def start(self, manifest: Manifest, use: TagUse, rules: Rules, request: bytes | None) -> None:
        def work() -> RefitResult:
            history = manifest.fit_history
            with ONE_AT_A_TIME, REFIT_SECONDS.time():
                return refit(self._method, self._ledger, history, rules, self._settings)

        self._running, self.request = (in_background(work), manifest, use, time.time()), request

    def finish(self, manifest: Manifest) -> Manifest:
        """Wait for the running refit, and publish its result."""
        assert self._running is not None
        (running, before, use, started_at), self._running = self._running, None
        site = self._ledger.site
        try:
            result = running.result()
        except UnavailableError:
            raise
        except Exception as error:
            were_discarded = set(before.fit_history.ids) - set(manifest.fit_history.ids)
            if were_discarded and isinstance(error, DamagedError):
                log.info("site %r: a refit gave up, since its fits were discarded meanwhile", site)
                self.request = None  # The request still stands.
                return manifest
            if (mended := self.drop_damaged(manifest)) is not manifest:
                return mended
            log.exception("site %r: the refit failed; the live fit stays", site)
            REFITS.labels("failed").inc()
            result = RefitResult(floods=before.fit_history.floods)
        new = result.challenger
        for made in filter(None, (*result.renewed.values(), new)):
            self._publisher.write_blob(made.record.id, FIT, made.arrays)
            self._publisher.write_blob(made.record.id, SEEN, made.seen._asdict())

        def record(history: FitHistory) -> FitHistory:
            # If an operator has chosen or discarded fits meanwhile, the trial says nothing.
            earlier = before.fit_history
            is_overruled = (history.live, history.tried_at) != (earlier.live, earlier.tried_at)
            history = result.renew(history)
            if is_overruled:
                return history
            history = replace(
                history,
                tried_at=started_at,
                tried_updates=before.position.updates,
                tried_synonyms=before.synonyms,
                floods=result.floods,
            )
            return with_fit(history, new.record) if new else history

        manifest = self._publish(manifest, record)
        transaction, at_refit = (
            self._publisher.transaction(),
            UseAtRefit(use, result.recent_use or use),
        )
        transaction.put(model_table(site), {USE_AT_REFIT: msgspec.msgpack.encode(at_refit)})
        self._ledger.store.commit(transaction)
        self._publisher.answer(WANT_REFIT, self.request)
        if result.renewed:
            log.info("site %r: %d fits forgot removed questions", site, len(result.renewed))
        if new and new.record in manifest.fit_history.fits:
            log.info("site %r: fit %s is %s", site, new.record.id, new.record.state)
            REFITS.labels(new.record.state).inc()
        return manifest

    def drop_damaged(self, manifest: Manifest) -> Manifest:
        """Load every kept fit. If any is damaged, drop it and ask for a new one."""
        store, site, damaged = self._ledger.store, self._ledger.site, set()
        for fit in manifest.fit_history.ids:
            try:
                check_fit(store, site, fit, self._method)
            except DamagedError as damage:
                log.warning("site %r: dropping the fit %s: %s", site, fit, damage)
                damaged.add(fit)
        if not damaged:
            return manifest
        ask(store, site, [WANT_REFIT])
        return self._publish(manifest, lambda history: without_fits(history, damaged))

    def _publish(self, manifest: Manifest, edit: Callable[[FitHistory], FitHistory]) -> Manifest:
        def successor(current: Manifest | None) -> Manifest:
            assert current is not None, "publishing has checked the parent"
            return replace(current, fit_history=edit(current.fit_history))

        published = self._publisher.publish(manifest.chain.tip, successor)
        self._publisher.collect()
        return published
