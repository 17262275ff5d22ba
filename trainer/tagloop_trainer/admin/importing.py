"""Loading histories and backups into a site's ledger.

The files are read twice. Nothing is written until all of them have proved to be whole, and to
belong to this site.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import chain, count

from tagloop.admission import admit_site
from tagloop.histories import History
from tagloop.ledger import UNKNOWN, Change, Ledger
from tagloop.ledger.entry import AT, ROW
from tagloop.ledger.write_batch import WriteBatch
from tagloop.registry.keys import WANT_RECORDS, WANT_REFIT, WANT_SNAPSHOT, ask, put_off_refits
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules import Rules
from tagloop.tags import Spellings, tag_keys
from tagloop_trainer.admin.journal import Journal
from tagloop_trainer.admin.reading import NEXT_IMPORT, ImportFile, Overlap
from tagloop_trainer.progress import Progress


@dataclass
class Report:
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    deleted: int = 0  # questions that the import has deleted
    already_deleted: int = 0  # ids whose rows do nothing, because a deletion is final
    repeated: int = 0  # rows that another row with the same id supersedes
    outdated: int = 0  # rows whose tags give way to other, later ones in the ledger
    rules_changed: bool = False
    tags: Spellings = field(default_factory=Spellings)

    def add(self, changes: Sequence[Change], writes: WriteBatch, first_seen: Iterable[str]) -> None:
        deletions = {change.id for change in changes if change.deleted}
        for id in first_seen:
            old, new = writes.before[id], writes.entries[id]
            if old.deleted and id not in deletions:
                self.already_deleted += 1
            elif new == old:
                self.unchanged += 1
            elif old is UNKNOWN:
                self.new += 1
            elif new.deleted:
                self.deleted += 1
            else:
                self.changed += 1
        for change in changes:
            if change.tags is not None and not (entry := writes.entries[change.id]).deleted:
                self.outdated += set(tag_keys(entry.tags)) != set(tag_keys(change.tags))
        self.tags.fold((), (change.tags for change in changes if change.tags))


class Import:
    """Call `check`, then `apply`."""

    def __init__(self, ledger: Ledger, histories: Sequence[History]) -> None:
        self._ledger = ledger
        self._files = [ImportFile(history) for history in histories]
        # For each field and id, the (time, row) that wins among the files' rows.
        self._winners: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        self._deleted: set[str] = set()

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self._files)

    def check(self, replace: bool, progress: Progress) -> None:
        """Each file is held against the ledger and the files before it, as if imported in turn."""
        earlier: dict[str, str] = {}
        row_numbers = count(1)
        for file in self._files:
            overlap, own = Overlap(self._ledger), {}
            for rows, changes in file.batches(NEXT_IMPORT, row_numbers):
                for change in changes:
                    self._note(change)
                titles = overlap.compare(changes, earlier)
                if file is not self._files[-1]:
                    own.update(titles)
                progress(rows)
            earlier |= own
            if not replace:
                overlap.check(file.history.name)

    def apply(self, dry_run: bool, max_sites: int, progress: Progress) -> Report:
        ledger, store, site = self._ledger, self._ledger.store, self._ledger.site
        added = reduce(Rules.merge, (file.backup.rules for file in self._files))
        rules = read_rules(store, site)
        report = Report(rules_changed=rules.merge(added) != rules)
        number, journal = NEXT_IMPORT, Journal(ledger)
        begin = partial(
            journal.begin, [file.history.name for file in self._files], rules, rules.merge(added)
        )
        if not dry_run:
            admit_site(store, site, max_sites)
            number = ledger.next_import_number()
            if report.rules_changed:
                begin(number)
                change_rules(store, site, lambda current: current.merge(added))
        reported: set[str] = set()
        row_numbers = count(1)
        for rows, read in chain(*(file.batches(number, row_numbers) for file in self._files)):
            changes = [won for change in read if (won := self._winning(change))]
            # An import that changes nothing must not displace the record of the one before it, so
            # batches are only rehearsed until one makes a difference.
            writes = None if journal.has_begun else ledger.apply(changes, dry_run=True)
            if writes is None or (writes.entries != writes.before and not dry_run):
                begin(number)
                put_off_refits(store, site)
                writes = ledger.apply(changes, also=journal.keep_images)
            report.add(changes, writes, writes.before.keys() - reported)
            reported.update(writes.before)
            progress(rows)
        report.repeated = self.rows - len(reported)
        if journal.has_begun:
            journal.finish(report.deleted)
            ask(store, site, [WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS])
            put_off_refits(store, site, 0)
        return report

    def _note(self, change: Change) -> None:
        if change.deleted:
            self._deleted.add(change.id)
        rank = _rank(change)
        for name in change.fields():
            if rank > self._winners[name].setdefault(change.id, rank):
                self._winners[name][change.id] = rank

    def _winning(self, change: Change) -> Change | None:
        """Drop what other rows supersede, or else a second import would undo and redo it."""
        if change.id in self._deleted:
            return change if change.deleted else None
        rank = _rank(change)
        lost = {name for name, won in self._winners.items() if won.get(change.id, rank) > rank}
        if not lost:
            return change
        kept = {name: value for name, value in change.fields().items() if name not in lost}
        return Change.of(change.id, change.stamp, spelt=change.spelt, **kept) if kept else None


def _rank(change: Change) -> tuple[int, int]:
    return change.stamp[AT], change.stamp[ROW]
