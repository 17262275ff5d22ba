"""Keeping one site's counts level with its log, and publishing them."""

import logging
import time

from tagloop.errors import DamagedError
from tagloop.ledger import START, Ledger, LogGapError, LogPosition
from tagloop.methods import live_method
from tagloop.methods.interface import Arrays
from tagloop.registry.blobs import COUNTS, SERVED, serialize_delta
from tagloop.registry.manifest import Chain, FitHistory, Manifest, read_manifest
from tagloop.registry.serialization import size_of
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop_trainer.folding.recount import (
    Progress,
    counted_entries,
    load_counts,
    recount,
    recount_renamed,
)
from tagloop_trainer.folding.snapshot import NewSnapshot
from tagloop_trainer.metrics import FOLD_SECONDS, FOLDED_UPDATES
from tagloop_trainer.publisher import OvertakenError, Publisher

log = logging.getLogger(__name__)

FOLD_BATCH = 4000
MOVED_SHARE = 0.1  # of the base's questions, after which its served weights lag too much
LARGEST_CHANGE = 64 << 20
# A base costs by its size, so a larger one may have a longer chain, and erases less often.
CHAIN_LENGTH, BASE_BYTES_FOR_A_LINK = 200, 100_000
CHAIN_BYTES = 8 << 20
ERASE_SECONDS, BASE_BYTES_FOR_A_SECOND = 1.0, 2_000_000
QUICK_BASE_BYTES = 32 << 20  # a larger base is written beside the folds


class CountUpdater:
    """Unless it `is_service`, it finishes every base within `catch_up`."""

    def __init__(
        self,
        ledger: Ledger,
        settings: SiteSettings,
        publisher: Publisher,
        progress: Progress,
        is_service: bool,
    ) -> None:
        self.method = live_method(settings.method, settings.language)
        self._settings = settings
        self._ledger = ledger
        self._publisher = publisher
        self._progress = progress
        self._counts = self.method.load_counts(None)
        self._synonyms = Rules()
        self._position = START
        self._tip: str | None = None  # the stored version that the counts equal, if any
        self._has_removed = False  # since that version
        self._is_service = is_service
        self._new_base: NewSnapshot | None = None
        self._base_request: bytes | None = None  # the latest
        self.answered_request: bytes | None = None

    @property
    def has_base_to_publish(self) -> bool:
        return self._new_base is not None and self._new_base.is_written

    def catch_up(
        self,
        head: Manifest | None,
        rules: Rules,
        *,
        rebuild: bool,
        base_request: bytes | None,
        damaged: bool,
    ) -> Manifest | None:
        """Publish all that is in the log now. `damaged` says that the served side is."""
        self._base_request = base_request
        end = self._ledger.log.head()
        if head is None:
            has_tags = end != START or rules.declared
            return self._rebuild(None, rules, "it has no model") if has_tags else None
        if rebuild:
            return self._rebuild(head, rules, "it was asked for")
        if head.signature != self.method.signature:
            return self._rebuild(head, rules, "the method, language or format has changed")
        try:
            self._load(head)
            if end.batch <= head.position.batch and end != head.position:
                raise LogGapError("the log does not hold the model's last update")
            if rules.synonyms_digest != head.synonyms:
                head = self._rename(head, rules)
            elif damaged or (self._is_base_due(head, end) and not self._can_go_on(head, end)):
                head = self._rebase(head, end, keep_fallback=damaged)
            while self._position.batch < end.batch:
                head = self._advance(head, end)
            if self.has_base_to_publish:
                head = self._publish_base(head, head.chain)
            elif not self._new_base and self._can_go_on(head, end) and self._is_base_due(head, end):
                self._begin_base(head).write_beside()
        except (DamagedError, LogGapError) as error:
            stored = read_manifest(self._ledger.store, self._ledger.site)
            if stored is None or stored.chain.tip != head.chain.tip:
                raise OvertakenError("the version was replaced while it was read") from error
            return self._rebuild(head, rules, str(error))
        return head

    def _is_base_due(self, head: Manifest, end: LogPosition) -> bool:
        chain = head.chain
        return (
            self._base_request not in (None, self.answered_request)
            or (head.erase_by is not None and head.erase_by <= time.time())
            or end.updates - chain.snapshot_updates > MOVED_SHARE * chain.snapshot_questions
            or chain.length >= CHAIN_LENGTH + chain.snapshot_bytes // BASE_BYTES_FOR_A_LINK
            or chain.delta_bytes >= max(CHAIN_BYTES, chain.snapshot_bytes // 2)
        )

    def _can_go_on(self, head: Manifest, end: LogPosition) -> bool:
        """Whether folds go on while a base is written. An import is quicker as a base alone."""
        is_import = (
            end.updates - self._position.updates > MOVED_SHARE * head.chain.snapshot_questions
        )
        return self._is_service and head.chain.snapshot_bytes > QUICK_BASE_BYTES and not is_import

    def _load(self, head: Manifest) -> None:
        if self._tip != head.chain.tip:
            self.forget()
            ledger = self._ledger
            self._counts, self._synonyms = load_counts(ledger.store, ledger.site, head, self.method)
            self._position, self._tip = head.position, head.chain.tip

    def forget(self) -> None:
        """Free the counts. The next `catch_up` loads them again."""
        self._drop_base()
        self._counts, self._tip, self._has_removed = self.method.load_counts(None), None, False

    @FOLD_SECONDS.labels("rebuild").time()
    def _rebuild(self, head: Manifest | None, rules: Rules, reason: str) -> Manifest:
        level = logging.INFO if head else logging.DEBUG
        log.log(level, "site %r: counting the ledger, because %s", self._ledger.site, reason)
        self.forget()
        self._position, self._synonyms = self._ledger.log.head(), rules
        # Updates that are skipped here, and never folded, may be removals.
        self._has_removed = head is not None and head.position != self._position
        self._counts = recount(self.method, self._ledger, self._position, rules, self._progress)
        self._begin_base(head)
        return self._publish_base(head, fallback=None)

    @FOLD_SECONDS.labels("base").time()
    def _rename(self, head: Manifest, rules: Rules) -> Manifest:
        self._tip = None
        recount_renamed(self._counts, self._ledger, self._position, self._synonyms, rules)
        self._synonyms = rules
        self._begin_base(head)
        return self._publish_base(head, head.chain)

    @FOLD_SECONDS.labels("base").time()
    def _rebase(self, head: Manifest, end: LogPosition, keep_fallback: bool = False) -> Manifest:
        while self._position.batch < end.batch:
            self._fold()
        self._begin_base(head)
        return self._publish_base(head, head.fallback if keep_fallback else head.chain)

    def _advance(self, head: Manifest, end: LogPosition) -> Manifest:
        """Publish the next batch of updates as a change, or if that is too large, all as a base."""
        started = time.perf_counter()
        change = self._fold()
        sides = {COUNTS: change, SERVED: self._counts.serve_change(change)}
        if max(map(size_of, sides.values())) > LARGEST_CHANGE:
            return self._rebase(head, end)
        chain, values = serialize_delta(head.chain, sides, self._position)
        erase_by = None
        if self._has_removed:
            erase_by = time.time() + ERASE_SECONDS + chain.snapshot_bytes / BASE_BYTES_FOR_A_SECOND
        if new := self._new_base:
            new.chain, more = serialize_delta(new.chain, sides, self._position)
            new.erase_by, values = new.erase_by or erase_by, values | more
        erase_by = head.erase_by or erase_by
        head = self._publish(self._publisher, head, chain, head.fallback, erase_by, values)
        FOLD_SECONDS.labels("change").observe(time.perf_counter() - started)
        return head

    def _fold(self) -> Arrays:
        updates, position = self._ledger.log.read(self._position, FOLD_BATCH)
        if not updates:
            raise OvertakenError("the log has stepped back")
        self._tip, self._position = None, position
        change = self._counts.fold(
            counted_entries((update.old for update in updates), self._synonyms),
            counted_entries((update.new for update in updates), self._synonyms),
        )
        # Withdrawn tags count too: deleting that question later adds nothing to the log.
        self._has_removed |= any(update.new is None for update in updates)
        FOLDED_UPDATES.labels(self._ledger.site).inc(len(updates))
        self._progress(len(updates))
        return change

    def _begin_base(self, head: Manifest | None) -> NewSnapshot:
        self._drop_base()
        self._new_base = NewSnapshot(
            self._publisher,
            self.method,
            self._counts,
            self._position,
            self._synonyms,
            head.chain.tip if head else None,
            # Every earlier version holds the words that are to go.
            with_twin=bool(head and (self._has_removed or head.erase_by)),
            request=self._base_request,
        )
        return self._new_base

    def _publish_base(self, head: Manifest | None, fallback: Chain | None) -> Manifest:
        new = self._new_base
        assert new is not None
        try:
            chain, twin = new.finish(self._progress)
            head = self._publish(new.publisher, head, chain, twin or fallback, new.erase_by)
        finally:
            self._drop_base()
        self.answered_request = new.request
        self._publisher.collect()
        return head

    def _drop_base(self) -> None:
        if self._new_base:
            self._new_base.close()
        self._new_base = None

    def _publish(
        self,
        publisher: Publisher,
        parent: Manifest | None,
        chain: Chain,
        fallback: Chain | None,
        erase_by: float | None,
        changes: dict[str, bytes] | None = None,
    ) -> Manifest:
        def successor(current: Manifest | None) -> Manifest:
            signature, now = self.method.signature, time.time()
            return Manifest(
                method=self._settings.method,
                language=self._settings.language,
                signature=signature,
                synonyms=self._synonyms.synonyms_digest,
                questions=self._counts.questions,
                position=self._position,
                published_at=now,
                chain=chain,
                fallback=fallback,
                fit_history=current.fit_history
                if current and current.signature == signature
                else FitHistory(),
                removed_at=now if self._has_removed else current.removed_at if current else 0.0,
                erase_by=erase_by,
            )

        head = publisher.publish(parent.chain.tip if parent else None, successor, changes)
        self._tip, self._has_removed = chain.tip, False
        return head
