"""Loading histories and backups into a site's ledger.

The files are read twice: nothing is written until all of them have proved readable, and to be
of this site.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from tagloop.errors import InputError
from tagloop.histories import History, Record, Row
from tagloop.histories.fields import UnreadableFileError, find_fields
from tagloop.ledger import UNKNOWN, Change, Ledger, Stamp, register_site
from tagloop.rules import Rules, change_rules, read_rules
from tagloop.versions.catalog import IMPORTING_UNTIL, WANT_BASE, WANT_REFIT, tell_trainer
from tagloop_trainer.backup import FIELDS, is_backup_line, restore_line, row_stamp
from tagloop_trainer.counting import Progress
from tagloop_trainer.settle import ask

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
    rules_changed: bool = False
    tags: Counter[str] = field(default_factory=Counter)


class Import:
    """Call `check`, then `apply`."""

    def __init__(self, ledger: Ledger, histories: Sequence[History]) -> None:
        self.rows = 0
        self._ledger = ledger
        self._histories = histories
        self._rules = Rules()
        # For each field and id, the (time, row) that wins among the files' rows.
        self._winners: dict[str, dict[str, tuple[int, int]]] = {name: {} for name in FIELDS}
        self._deleted: set[str] = set()

    def check(self, replace_titles: bool, progress: Progress) -> None:
        known, retitled, example = 0, 0, ""
        for batch in _batches(self._read(_NEXT_IMPORT)):
            changes = [change for row in batch for change in row]
            for change in changes:
                self._note(change)
            titled = [change for change in changes if change.title]
            entries = self._ledger.get([change.id for change in titled])
            for change, entry in zip(titled, entries, strict=True):
                if entry.text and (stored := entry.question().title):
                    known += 1
                    if stored.casefold().split() != (change.title or "").casefold().split():
                        retitled += 1
                        example = example or f"{change.id} is {stored!r:.80} in the ledger"
            self.rows += len(batch)
            progress(len(batch))
        if retitled >= MANY_OTHER_TITLES and retitled > known / 2 and not replace_titles:
            raise InputError(
                f"{retitled:,} of the {known:,} ids that site {self._ledger.site!r} knows come "
                f"with other titles ({example}). Is it another site's file? If not, add --replace"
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
        for batch in _batches(self._read(number)):
            if not dry_run:
                tell_trainer(store, site, {IMPORTING_UNTIL: str(time.time() + IMPORTING_SECONDS)})
            changes = [won for row in batch for change in row if (won := self._winning(change))]
            draft = self._ledger.apply(changes, dry_run=dry_run)
            for id in draft.before.keys() - reported:
                if draft.entries[id] == draft.before[id]:
                    report.unchanged += 1
                elif draft.before[id] is UNKNOWN:
                    report.new += 1
                else:
                    report.changed += 1
            reported.update(draft.before)
            report.tags.update(tag for change in changes for tag in change.tags or ())
            progress(len(batch))
        report.repeated = self.rows - len(reported)
        if not dry_run:
            if report.new or report.changed:
                ask(store, site, [WANT_BASE, WANT_REFIT])
            tell_trainer(store, site, {IMPORTING_UNTIL: "0"})
        return report

    def _read(self, number: int) -> Iterator[list[Change]]:
        """Each row's changes: one, or in a backup one for each time that its fields have."""
        row = 0
        for history in self._histories:
            for entry in history.entries(is_backup_line):
                row += 1
                if isinstance(entry, Row):
                    yield [_change(entry, row_stamp(entry.at, number, row))]
                elif changes := self._restore(history, entry, number, row):
                    yield changes

    def _restore(self, history: History, record: Record, number: int, row: int) -> list[Change]:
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
        for name, winners in self._winners.items():
            if getattr(change, name) is not None and rank > winners.setdefault(change.id, rank):
                winners[change.id] = rank

    def _winning(self, change: Change) -> Change | None:
        """The change without what other rows supersede, or a second import would undo and redo."""
        if change.id in self._deleted:
            return change if change.deleted else None
        rank = _rank(change)
        lost = {
            name: None for name, won in self._winners.items() if won.get(change.id, rank) > rank
        }
        if not lost:
            return change
        change = replace(change, **lost)
        return change if any(getattr(change, name) is not None for name in FIELDS) else None


def _rank(change: Change) -> tuple[int, int]:
    return change.stamp[0], change.stamp[3]


def _change(row: Row, stamp: Stamp) -> Change:
    """As in an event, a field that the row leaves out keeps its stored value."""
    keys = find_fields(tuple(row.record))
    title = None if row.record.get(keys.title or "") is None else row.title
    body = None if row.record.get(keys.body or "") is None else row.body
    return Change(row.id, stamp, row.title or title, row.body or body, row.tags)


def _batches(rows: Iterable[list[Change]]) -> Iterator[list[list[Change]]]:
    batch: list[list[Change]] = []
    characters = 0
    for row in rows:
        batch.append(row)
        characters += sum(len(change.body or "") for change in row)
        if len(batch) >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
