"""Taking back a site's latest import."""

from itertools import batched
from typing import Any

from tagloop.bus import Bus
from tagloop.errors import InputError
from tagloop.ledger import Ledger, Stamp
from tagloop.ledger.entry import decode_entry, import_number
from tagloop.ledger.write_batch import WriteBatch
from tagloop.offsets import positions_in
from tagloop.registry.keys import put_off_refits
from tagloop.registry.promotion import discard_fits
from tagloop.registry.stored_rules import change_rules
from tagloop.rereading import SiteEvents
from tagloop.rules import Rules
from tagloop.store import Transaction
from tagloop.topics import Topics
from tagloop_trainer.admin.backup import rules_from
from tagloop_trainer.admin.journal import Journal
from tagloop_trainer.admin.rewriting import (
    BATCH_IDS,
    Differences,
    Replayed,
    changes_in,
    finish_rewrite,
    rebuilt,
)
from tagloop_trainer.progress import Progress


class Undo:
    """Call `plan`, which writes nothing, and then `apply`, which can be interrupted and repeated.

    An entry becomes its image from before the import, plus all that events have set since.
    """

    def __init__(self, ledger: Ledger, bus: Bus, topics: Topics) -> None:
        self._ledger = ledger
        self._journal = Journal(ledger)
        if (record := self._journal.record) is None:
            raise InputError(f"site {ledger.site!r} has no import that can be taken back")
        self.record = record
        self._events = SiteEvents(bus, topics, ledger.site, positions_in(record.offsets))
        self._replayed = Replayed()
        self._ids: set[str] = set()

    def plan(self, progress: Progress) -> Differences:
        ledger = self._ledger
        self._ids = {id for page in ledger.store.scan(ledger.tables.undo) for id in page}
        for page in ledger.entries():
            self._ids.update(
                id for id, entry in page if not all(map(self._stays, entry.stamps().values()))
            )
            progress(len(page))
        # An event that lost to one of the import's rows has left no trace in the ledger.
        for _, change in self._events.read():
            if change.id in self._ids:
                self._replayed.add(change)
        return self._rewrite(progress, dry_run=True)

    def apply(self, progress: Progress) -> Differences:
        store, site = self._ledger.store, self._ledger.site
        put_off_refits(store, site)
        discard_fits(store, site, since=self.record.started_at)
        if self.record.rules_after:
            change_rules(store, site, self._without_imported_rules)
        differences = self._rewrite(progress, dry_run=False)
        finish_rewrite(self._ledger, self._events)
        self._journal.clear()
        return differences

    def _stays(self, stamp: Stamp) -> bool:
        return import_number(stamp) not in self.record.numbers

    def _rewrite(self, progress: Progress, dry_run: bool) -> Differences:
        differences = Differences()
        for ids in batched(self._ids, BATCH_IDS):
            if not dry_run:
                put_off_refits(self._ledger.store, self._ledger.site)
            differences.count(self._ledger.edit(ids, self._edit, dry_run=dry_run))
            progress(len(ids))
        return differences

    def _edit(self, writes: WriteBatch, transaction: Transaction) -> None:
        if not self._journal.guard(transaction):
            raise InputError(f"another import or a restore of site {self._ledger.site!r} has begun")
        undo, ids = self._ledger.tables.undo, list(writes.before)
        images = dict(zip(ids, self._ledger.store.get(undo, ids), strict=True))
        transaction.expect(undo, images)
        transaction.remove(undo, ids)
        for id, entry in writes.before.items():
            # A deleted id still has an image only if the import alone has deleted it.
            own = [] if entry.deleted and images[id] else changes_in(id, entry, self._stays)
            earlier = changes_in(id, decode_entry(images[id]), self._stays)
            writes.entries[id] = rebuilt(entry, [*earlier, *own, *self._replayed.changes(id)])

    def _without_imported_rules(self, rules: Rules) -> Rules:
        """Take out the rules that the import added, and keep what has been changed since."""
        reverted: dict[str, Any] = {}
        for kind, now in rules.as_json().items():
            before, after = self.record.rules_before[kind], self.record.rules_after[kind]
            if isinstance(now, dict):
                pairs = ((k, before.get(k) if after.get(k) == v else v) for k, v in now.items())
                reverted[kind] = {key: value for key, value in pairs if value is not None}
            else:
                reverted[kind] = sorted(set(now) - (set(after) - set(before)))
        return rules_from(reverted)
