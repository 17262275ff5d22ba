"""The count updater, which keeps a site's stored counts level with its log, as `plan` decides."""

import logging
import time

from tagloop.encoders.loading import absolute_name
from tagloop.errors import DamagedError
from tagloop.ledger import START, Ledger, LogGapError
from tagloop.methods import live_method
from tagloop.methods.interface import Arrays, Counts
from tagloop.registry.blobs import COUNTS, SERVED, serialize_delta
from tagloop.registry.keys import WANT_REFIT, WANT_SNAPSHOT, ask
from tagloop.registry.manifest import DEFAULT_FIT, Chain, FitHistory, Manifest, read_manifest
from tagloop.registry.serialization import size_of
from tagloop.rules import NO_RULES, Rules
from tagloop.settings import SiteSettings
from tagloop.tags.spellings import Tally
from tagloop_trainer.folding import plan
from tagloop_trainer.folding.counts import WorkingCounts
from tagloop_trainer.folding.plan import Action, Demand
from tagloop_trainer.folding.snapshot import NewSnapshot
from tagloop_trainer.metrics import FOLD_SECONDS, FOLDED_UPDATES
from tagloop_trainer.progress import Progress
from tagloop_trainer.publisher import OvertakenError, Publisher

log = logging.getLogger(__name__)

FOLD_BATCH = 4000
MAX_DELTA_BYTES = 64 << 20


class CountUpdater:
    """Unless it `is_service`, it finishes every snapshot within `catch_up`."""

    def __init__(
        self,
        ledger: Ledger,
        settings: SiteSettings,
        publisher: Publisher,
        progress: Progress,
        is_service: bool,
    ) -> None:
        self.method = live_method(settings.method, settings.language, settings.encoder)
        self._encoder = settings.encoder and absolute_name(settings.encoder)
        self._settings = settings
        self._ledger = ledger
        self._publisher = publisher
        self._progress = progress
        self._is_service = is_service
        self._snapshot: NewSnapshot | None = None
        self.unload()

    @property
    def counts(self) -> Counts:
        return self._working.counts

    @property
    def has_snapshot_to_publish(self) -> bool:
        return self._snapshot is not None and self._snapshot.is_written

    def is_behind(self) -> bool:
        """Whether a backlog awaits the next turn. Work beside the folds would then slow them."""
        return self._ledger.log.unfolded(self._working.position) >= FOLD_BATCH

    def unload(self) -> None:
        """Free the counts. The next `catch_up` loads them again."""
        self._drop_snapshot()
        self._working = WorkingCounts(self.method.load_counts(None), START, Rules())

    def catch_up(self, manifest: Manifest | None, demand: Demand) -> Manifest | None:
        """Publish all that is in the log up to `demand.end`, and return the latest manifest."""
        counted_under = manifest.synonyms if manifest else NO_RULES.counting_digest
        if counted_under != demand.rules.counting_digest and demand.end != START:
            self._ledger.requeue()
        if manifest is None:
            return self._rebuild(None, demand, "it has no model") if demand.needs_model else None
        if reason := plan.reason_to_rebuild(manifest, demand, self.method.signature):
            return self._rebuild(manifest, demand, reason)
        try:
            if self._working.version != manifest.chain.tip:
                self.unload()
                self._working = WorkingCounts.load(self._ledger, manifest, self.method)
            action = plan.choose_action(manifest, demand, self._is_service)
            while action is Action.DELTAS and self._working.position.batch < demand.end.batch:
                if published := self._publish_delta(manifest):
                    manifest = published
                else:
                    action = Action.SNAPSHOT
            if action is not Action.DELTAS:
                return self._snapshot_now(manifest, demand, action)
            if self.has_snapshot_to_publish:
                return self._publish_snapshot(manifest, manifest.chain)
            is_due = self._is_service and plan.is_background_due(manifest, demand)
            # An erasure has a deadline, and so does not wait for a backlog.
            if is_due and not self._snapshot and (manifest.erase_by or not self.is_behind()):
                self._begin_snapshot(manifest, demand).write_in_background()
        except (DamagedError, LogGapError) as error:
            stored = read_manifest(self._ledger.store, self._ledger.site)
            if stored is None or stored.chain.tip != manifest.chain.tip:
                raise OvertakenError("the version was replaced while it was read") from error
            return self._rebuild(manifest, demand, str(error))
        return manifest

    @FOLD_SECONDS.labels("rebuild").time()
    def _rebuild(self, manifest: Manifest | None, demand: Demand, reason: str) -> Manifest:
        ledger, rules = self._ledger, demand.rules
        level = logging.INFO if manifest else logging.DEBUG
        log.log(level, "site %r: counting the ledger, because %s", ledger.site, reason)
        if manifest and manifest.encoder and not self.method.signature.endswith(manifest.weights):
            change = f"the other weights of {self._encoder!r}" if self._encoder else "no encoder"
            message = "site %r: its model had the encoder %r, and is made again with %s, as is set"
            log.warning(message, ledger.site, manifest.encoder, change)
        if manifest and manifest.signature != self.method.signature and manifest.fit_history.fits:
            ask(ledger.store, ledger.site, [WANT_REFIT])  # The old fits go with the old counts.
        self.unload()
        position = ledger.log.head()
        self._working = WorkingCounts.recount(ledger, position, self.method, rules, self._progress)
        # The updates that a rebuild skips may include removals.
        self._working.has_removed = manifest is not None and manifest.position != position
        self._begin_snapshot(manifest, demand)
        return self._publish_snapshot(manifest, fallback=None)

    @FOLD_SECONDS.labels("base").time()
    def _snapshot_now(self, manifest: Manifest, demand: Demand, action: Action) -> Manifest:
        if action is Action.RENAME:
            self._working.use_rules(self._ledger, demand.rules)
        while self._working.position.batch < demand.end.batch:
            self._fold()
        self._begin_snapshot(manifest, demand)
        return self._publish_snapshot(
            manifest, manifest.fallback if demand.repair else manifest.chain
        )

    def _publish_delta(self, manifest: Manifest) -> Manifest | None:
        """Fold the next batch of updates and publish it, unless it is too large for a delta."""
        started, working = time.perf_counter(), self._working
        delta, tally = self._fold()
        sides = {COUNTS: delta, SERVED: working.counts.serve_delta(delta)}
        if max(map(size_of, sides.values())) > MAX_DELTA_BYTES:
            return None
        chain, values = serialize_delta(manifest.chain, sides, tally, working.position)
        erase_by = plan.erase_deadline(chain) if working.has_removed else None
        if new := self._snapshot:
            new.chain, more = serialize_delta(new.chain, sides, tally, working.position)
            new.erase_by, values = new.erase_by or erase_by, values | more
        erase_by = manifest.erase_by or erase_by
        manifest = self._publish(
            self._publisher, manifest, chain, manifest.fallback, erase_by, values
        )
        FOLD_SECONDS.labels("change").observe(time.perf_counter() - started)
        return manifest

    def _fold(self) -> tuple[Arrays, Tally]:
        updates, end = self._ledger.log.read(self._working.position, FOLD_BATCH)
        if not updates:
            raise OvertakenError("the log has stepped back")
        folded = self._working.fold(updates, end)
        FOLDED_UPDATES.labels(self._ledger.site).inc(len(updates))
        self._progress(len(updates))
        return folded

    def _begin_snapshot(self, manifest: Manifest | None, demand: Demand) -> NewSnapshot:
        self._drop_snapshot()
        self._snapshot = NewSnapshot(
            self._publisher, self.method, self._working, manifest, demand.snapshot_request
        )
        return self._snapshot

    def _publish_snapshot(self, manifest: Manifest | None, fallback: Chain | None) -> Manifest:
        new = self._snapshot
        assert new is not None
        try:
            chain, twin = new.finish(self._progress)
            manifest = self._publish(new.publisher, manifest, chain, twin or fallback, new.erase_by)
        finally:
            self._drop_snapshot()
        self._publisher.collect()
        self._publisher.answer(WANT_SNAPSHOT, new.request)
        return manifest

    def _drop_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.close()
        self._snapshot = None

    def _publish(
        self,
        publisher: Publisher,
        parent: Manifest | None,
        chain: Chain,
        fallback: Chain | None,
        erase_by: float | None,
        deltas: dict[str, bytes] | None = None,
    ) -> Manifest:
        working, signature = self._working, self.method.signature

        def successor(current: Manifest | None) -> Manifest:
            now, history = time.time(), current.fit_history if current else FitHistory()
            if current and current.signature != signature:
                history = FitHistory(pinned=DEFAULT_FIT if history.pinned == DEFAULT_FIT else None)
            return Manifest(
                method=self._settings.method,
                language=self._settings.language,
                signature=signature,
                synonyms=working.rules.counting_digest,
                questions=working.counts.questions,
                position=working.position,
                published_at=now,
                chain=chain,
                fallback=fallback,
                fit_history=history,
                removed_at=now if working.has_removed else current.removed_at if current else 0.0,
                erase_by=erase_by,
                ignored=working.ignored,
                encoder=self._encoder,
            )

        manifest = publisher.publish(parent.chain.tip if parent else None, successor, deltas)
        working.version, working.has_removed = chain.tip, False
        return manifest
