"""Making a site what a backup and the bus's later events say that it is."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import batched, count

from tagloop.admission import admit_site
from tagloop.bus import Bus, Partition
from tagloop.errors import InputError
from tagloop.histories import History
from tagloop.ledger import UNDATED, Change, Ledger, Stamp
from tagloop.ledger.entry import AT, TIMESTAMP, import_number
from tagloop.ledger.write_batch import WriteBatch
from tagloop.offsets import Offsets, positions_in
from tagloop.present_tags import read_present_tags
from tagloop.registry.keys import put_off_refits
from tagloop.registry.promotion import discard_fits
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rereading import SiteEvents
from tagloop.settings import Settings
from tagloop.store import Transaction
from tagloop_trainer.admin.journal import Journal
from tagloop_trainer.admin.reading import NEXT_IMPORT, ImportFile, Overlap, another_sites_file
from tagloop_trainer.admin.rewriting import (
    BATCH_IDS,
    Differences,
    Replayed,
    changes_in,
    finish_rewrite,
    rebuilt,
)
from tagloop_trainer.progress import Progress


class Restore:
    """Call `plan`, which writes nothing, and then `apply`.

    Each entry is replaced in one step by a value that does not depend on earlier attempts, so a
    restore can be interrupted and run again. `until` is compared with the records' timestamps,
    which an event cannot choose as it can its `at`.
    """

    def __init__(
        self,
        ledger: Ledger,
        bus: Bus,
        settings: Settings,
        history: History,
        until: float = math.inf,
    ) -> None:
        self._ledger = ledger
        self._bus = bus
        self._settings = settings
        self._file = ImportFile(history)
        self._until = until * 1000
        self._events = SiteEvents(bus, settings.topics, ledger.site, {})
        self._last_left_out: dict[Partition, int] = {}
        self.replayed = Replayed()
        self.left_out = 0  # events after `until`
        self.warnings: list[str] = []
        self.planned = Differences()
        self.rules_change = False

    def plan(self, replace: bool, progress: Progress) -> None:
        name, site, overlap = self._file.history.name, self._ledger.site, Overlap(self._ledger)
        newest = UNDATED
        for rows, changes in self._file.batches(NEXT_IMPORT, count(1)):
            overlap.compare(changes, {})
            newest = max(newest, *(change.stamp[AT] for change in changes))
            progress(rows)
        backup = self._file.backup
        if not backup.is_backup or len(backup.origins) > 1:
            raise InputError(f"{name}: not one backup that `tagloop export` wrote; use `import`")
        if skipped := self._file.history.report():
            raise InputError(f"the backup is damaged: {skipped}")
        if newest / 1000 > self._until:
            self.warnings.append("the backup itself has changes after --until, and they stay")
        self._read_bus(progress)
        self.planned = self._rewrite(NEXT_IMPORT, progress)
        self.rules_change = backup.rules != read_rules(self._ledger.store, site)
        origin = backup.origins[0].site if backup.origins else None
        if replace or origin == site:
            return
        overlap.check(name)
        if origin and (self.planned.removed or self.planned.changed):
            raise another_sites_file(name, f"it is a backup of site {origin!r}, not of {site!r}")
        if self.planned.removed and not overlap.known:
            raise another_sites_file(name, f"it has none of the questions of site {site!r}")

    @property
    def is_ahead_of_workers(self) -> bool:
        """Whether an event that is left out is still unread, so that a worker would apply it."""
        stored = Offsets(self._ledger.store).stored(list(self._last_left_out))
        return any(
            partition not in stored or stored[partition].offset <= offset
            for partition, offset in self._last_left_out.items()
        )

    def apply(self, progress: Progress) -> Differences:
        ledger, store, site = self._ledger, self._ledger.store, self._ledger.site
        admit_site(store, site, self._settings.max_sites)
        put_off_refits(store, site)
        Journal(ledger).clear()
        if self.planned.changed or self.planned.removed:
            discard_fits(store, site, since=0)  # They may have learned what is being taken out.
        change_rules(store, site, lambda _: self._file.backup.rules)
        differences = self._rewrite(ledger.next_import_number(), progress)
        finish_rewrite(ledger, self._events)
        return differences

    def _read_bus(self, progress: Progress) -> None:
        """Collect the events after the backup, and every deletion, whenever it came."""
        origins = self._file.backup.origins
        taken = positions_in(origins[0].offsets) if origins else {}
        starts: dict[Partition, int] = {}
        for partition, extent in self._bus.extents(self._settings.topics.inputs).items():
            at, lost = taken.get(partition), None
            if at and (at.topic_id != extent.topic_id or at.offset > extent.end):
                at, lost = None, "whatever followed the backup before it was recreated or cut"
            starts[partition] = at.offset if at else 0
            if lost is None and (missing := extent.begin - starts[partition]) > 0:
                when = "followed the backup" if origins else "may have followed the backup"
                lost = f"{missing:,} records, of any site, that {when}"
            if lost:
                where = f"{partition.topic} partition {partition.number}"
                self.warnings.append(f"the bus no longer has, in {where}, {lost}")
        self.warnings += [
            f"the bus no longer has {topic}, nor whatever followed the backup there"
            for topic in sorted({each.topic for each in taken.keys() - starts.keys()})
        ]
        for record, change in self._events.read():
            partition = Partition(record.topic, record.partition)
            if not change.deleted and record.offset < starts.get(partition, 0):
                continue
            if change.deleted or record.timestamp <= self._until:
                self.replayed.add(change)
            else:
                self.left_out += 1
                self._last_left_out[partition] = record.offset
            progress(1)

    def _rewrite(self, number: int, progress: Progress) -> Differences:
        """Replace every entry, or with `NEXT_IMPORT` only count what that would do."""

        def in_time(stamp: Stamp) -> bool:
            return stamp[TIMESTAMP] <= self._until

        def stays(stamp: Stamp) -> bool:
            # What an event has set in time stays, even if that event has left the bus.
            return in_time(stamp) and import_number(stamp) in (None, number)

        def edit(backed_up: dict[str, list[Change]], writes: WriteBatch, _: Transaction) -> None:
            present = read_present_tags(self._ledger.store, self._ledger.site, list(writes.before))
            for (id, entry), tags in zip(writes.before.items(), present, strict=True):
                changes = [*backed_up[id], *self.replayed.changes(id)]
                # A connector reads history without events, and lifts its own deletions.
                is_on_service = tags is not None and not entry.deleted
                if is_on_service:
                    changes = [change for change in changes if not change.deleted]
                has_no_other_source = is_on_service and all(each.deleted for each in backed_up[id])
                changes += changes_in(id, entry, in_time if has_no_other_source else stays)
                writes.entries[id] = rebuilt(entry, changes)

        differences, dry_run = Differences(), number == NEXT_IMPORT
        for backed_up in self._by_id(number):
            if not dry_run:
                put_off_refits(self._ledger.store, self._ledger.site)
            writes = self._ledger.edit(list(backed_up), partial(edit, backed_up), dry_run=dry_run)
            differences.count(writes)
            progress(len(backed_up))
        return differences

    def _by_id(self, number: int) -> Iterator[dict[str, list[Change]]]:
        """Yield batches of ids with their changes in the backup: first its ids, then all others."""
        others = {id for page in self._ledger.entries() for id, _ in page} | set(
            self.replayed.entries
        )
        for _, changes in self._file.batches(number, count(1)):
            grouped = defaultdict(list)
            for change in changes:
                grouped[change.id].append(change)
            others.difference_update(grouped)
            yield grouped
        for ids in batched(others, BATCH_IDS):
            yield {id: [] for id in ids}
