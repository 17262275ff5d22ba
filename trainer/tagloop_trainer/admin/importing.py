"""Loading histories and backups into a site's ledger.

The files are read twice: nothing is written until all of them have proved readable, and to be
of this site.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from tagloop.errors import InputError
from tagloop.histories import History, RawRow, Row
from tagloop.histories.fields import UnreadableFileError
from tagloop.ledger import UNKNOWN, Change, Ledger, register_site
from tagloop.ledger.entry import AT, ROW
from tagloop.ledger.write_batch import WriteBatch
from tagloop.registry.keys import (
    IMPORTING_UNTIL,
    WANT_RECORDS,
    WANT_REFIT,
    WANT_SNAPSHOT,
    ask,
    tell_trainer,
)
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules import Rules
from tagloop.tags import Spellings, tag_keys
from tagloop_trainer.admin.backup import is_backup_line, restore_line, row_stamp
from tagloop_trainer.folding.recount import Progress

BATCH_ROWS, BATCH_CHARACTERS = 2000, 8 << 20
MANY_OTHER_TITLES = 5  # and more than half of the known ids
IMPORTING_SECONDS = 30
_NEXT_IMPORT = sys.maxsize  # stands for the import's number where nothing is written


@dataclass
class Report:
    new: int = 0
    changed: int = 0
    unchanged: int = 0
    repeated: int = 0  # rows that another row with the same id supersedes
    outdated: int = 0  # rows whose tags give way to other, later ones in the ledger
    rules_changed: bool = False
    tags: Spellings = field(default_factory=Spellings)

    def add(self, changes: Sequence[Change], writes: WriteBatch, first_seen: Iterable[str]) -> None:
        for id in first_seen:
            if writes.entries[id] == writes.before[id]:
                self.unchanged += 1
            elif writes.before[id] is UNKNOWN:
                self.new += 1
            else:
                self.changed += 1
        self.tags.fold((), (change.tags for change in changes if change.tags))
        for change in changes:
            if change.tags is not None:
                entry = writes.entries[change.id]
                self.outdated += not entry.deleted and set(tag_keys(entry.tags)) != set(
                    tag_keys(change.tags)
                )


@dataclass
class _Titles:
    """How a file's titles compare with those that its ids already have."""

    known: int = 0
    other: int = 0
    example: str = ""

    def compare(self, id: str, known: str, title: str) -> None:
        if known:
            self.known += 1
            if known.casefold().split() != title.casefold().split():
                self.other += 1
                self.example = self.example or f"{id} was {known!r:.80}"

    @property
    def are_of_another_site(self) -> bool:
        return self.other >= MANY_OTHER_TITLES and self.other > self.known / 2


class Import:
    """Call `check`, then `apply`."""

    def __init__(self, ledger: Ledger, histories: Sequence[History]) -> None:
        self.rows = 0
        self._ledger = ledger
        self._histories = histories
        self._rules = Rules()
        # For each field and id, the (time, row) that wins among the files' rows.
        self._winners: dict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
        self._deleted: set[str] = set()

    def check(self, replace_titles: bool, progress: Progress) -> None:
        """Each file is held against the ledger and the files before it, as if imported in turn."""
        earlier: dict[str, str] = {}
        rows = count(1)
        for history in self._histories:
            titles = _Titles()
            own: dict[str, str] = {}
            for batch in _batches(self._read(history, _NEXT_IMPORT, rows)):
                changes = [change for row in batch for change in row]
                for change in changes:
                    self._note(change)
                titled = {each.id: each.content.title for each in changes if each.content.title}
                entries = self._ledger.get(list(titled))
                for (id, title), entry in zip(titled.items(), entries, strict=True):
                    titles.compare(id, earlier.get(id) or entry.question().title, title)
                if history is not self._histories[-1]:
                    own |= titled
                self.rows += len(batch)
                progress(len(batch))
            earlier |= own
            if titles.are_of_another_site and not replace_titles:
                raise InputError(
                    f"{history.name}: {titles.other:,} of the {titles.known:,} ids that are known "
                    f"for site {self._ledger.site!r} come with other titles ({titles.example}). "
                    "Is it another site's file? If not, add --replace"
                )

    def apply(self, dry_run: bool, max_sites: int, progress: Progress) -> Report:
        store, site = self._ledger.store, self._ledger.site
        rules = read_rules(store, site)
        report = Report(rules_changed=rules.merge(self._rules) != rules)
        number = _NEXT_IMPORT
        if not dry_run:
            register_site(store, site, max_sites)
            change_rules(store, site, lambda current: current.merge(self._rules))
            number = self._ledger.next_import_number()
        reported: set[str] = set()
        rows = count(1)
        read = (row for history in self._histories for row in self._read(history, number, rows))
        for batch in _batches(read):
            if not dry_run:
                tell_trainer(store, site, {IMPORTING_UNTIL: str(time.time() + IMPORTING_SECONDS)})
            changes = [won for row in batch for change in row if (won := self._winning(change))]
            writes = self._ledger.apply(changes, dry_run=dry_run)
            report.add(changes, writes, writes.before.keys() - reported)
            reported.update(writes.before)
            progress(len(batch))
        report.repeated = self.rows - len(reported)
        if not dry_run:
            if report.new or report.changed:
                ask(store, site, [WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS])
            tell_trainer(store, site, {IMPORTING_UNTIL: "0"})
        return report

    def _read(self, history: History, number: int, rows: Iterator[int]) -> Iterator[list[Change]]:
        """Each row's changes: one, or in a backup one for each time that its fields have."""
        for entry, row in zip(history.entries(is_backup_line), rows, strict=False):
            if isinstance(entry, Row):
                yield [
                    Change(entry.id, row_stamp(entry.at, number, row), entry.content, entry.tags)
                ]
            elif changes := self._restore(history, entry, number, row):
                yield changes

    def _restore(self, history: History, record: RawRow, number: int, row: int) -> list[Change]:
        try:
            restored = restore_line(record.fields, number, row)
        except UnreadableFileError as error:
            raise InputError(f"{history.name}: line {record.line}: {error}") from error
        except InputError as error:
            history.skipped.add(str(error), record.line)
            return []
        if isinstance(restored, Rules):
            self._rules = self._rules.merge(restored)
            return []
        return restored

    def _note(self, change: Change) -> None:
        if change.deleted:
            self._deleted.add(change.id)
        rank = _rank(change)
        for name in change.fields():
            if rank > self._winners[name].setdefault(change.id, rank):
                self._winners[name][change.id] = rank

    def _winning(self, change: Change) -> Change | None:
        """The change without what other rows supersede, or a second import would undo and redo."""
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


def _batches(rows: Iterable[list[Change]]) -> Iterator[list[list[Change]]]:
    batch: list[list[Change]] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += sum(len(change.content.body or "") for change in row)
        if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
