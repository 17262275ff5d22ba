"""A history or a backup as changes to the ledger, and telling whether it is another site's."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tagloop.errors import InputError
from tagloop.histories import History, RawRow, Row
from tagloop.histories.fields import UnreadableFileError
from tagloop.ledger import Change, Ledger
from tagloop_trainer.admin.backup import BackupReader, is_backup_line, row_stamp

BATCH_ROWS, BATCH_CHARACTERS = 2000, 8 << 20
MANY_OTHER_TITLES = 5  # and more than half of the known ids
NEXT_IMPORT = sys.maxsize  # stands for an import's number while nothing is written


class ImportFile:
    """Once `batches` has ended without an error, `rows` and `backup` describe the whole file."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.rows = 0
        self.backup = BackupReader()

    def batches(
        self, number: int, row_numbers: Iterator[int]
    ) -> Iterator[tuple[int, list[Change]]]:
        """Yield some rows at a time: how many they are, and their changes."""
        self.rows, self.backup = 0, BackupReader()
        changes: list[Change] = []
        rows = characters = 0
        for entry, row in zip(self.history.entries(is_backup_line), row_numbers, strict=False):
            own = self._changes(entry, number, row)
            changes += own
            rows += bool(own)
            characters += sum(
                len(each.content.title or "") + len(each.content.body or "") for each in own
            )
            if rows >= BATCH_ROWS or characters >= BATCH_CHARACTERS:
                self.rows += rows
                yield rows, changes
                changes, rows, characters = [], 0, 0
        self._finish()
        if rows:
            self.rows += rows
            yield rows, changes

    def _changes(self, entry: Row | RawRow, number: int, row: int) -> list[Change]:
        if isinstance(entry, Row):
            return [Change(entry.id, row_stamp(entry.at, number, row), entry.content, entry.tags)]
        try:
            return self.backup.read(entry.fields, number, row)
        except UnreadableFileError as error:
            raise InputError(f"{self.history.name}: line {entry.line}: {error}") from error
        except InputError as error:
            self.history.skipped.add(str(error), entry.line)
            return []

    def _finish(self) -> None:
        name, broken = self.history.name, self.history.skipped.first_lines.get("not JSON")
        if self.backup.is_backup and broken:
            raise InputError(f"{name}: the backup is cut short or damaged in line {broken[0]}")
        try:
            self.backup.finish()
        except UnreadableFileError as error:
            raise InputError(f"{name}: {error}") from error


@dataclass
class Overlap:
    """How one file compares with what its ids already stand for."""

    ledger: Ledger
    known: int = 0  # ids that already have a title
    other: int = 0  # those of them that come with another one
    example: str = ""
    deleted: int = 0  # questions in the ledger that the file deletes
    deleted_example: str = ""

    def compare(self, changes: list[Change], earlier: Mapping[str, str]) -> dict[str, str]:
        """Take in a batch, and return its titles. Titles in `earlier` precede the ledger's."""
        titles = {each.id: each.content.title for each in changes if each.content.title}
        for (id, title), entry in zip(titles.items(), self.ledger.get(list(titles)), strict=True):
            if known := earlier.get(id) or entry.question().title:
                self.known += 1
                if known.casefold().split() != title.casefold().split():
                    self.other += 1
                    self.example = self.example or f"{id} was {known!r:.80}"
        ids = list(dict.fromkeys(change.id for change in changes if change.deleted))
        for id, entry in zip(ids, self.ledger.get(ids), strict=True):
            if entry.text or entry.tags:
                self.deleted += 1
                self.deleted_example = (
                    self.deleted_example or f"{id}, {entry.question().title!r:.80}"
                )
        return titles

    def check(self, name: str) -> None:
        """Raise an error if the file looks like another site's, or would delete a question."""
        site, doubts = self.ledger.site, []
        if self.other >= MANY_OTHER_TITLES and self.other > self.known / 2:
            doubts.append(
                f"{self.other:,} of the {self.known:,} ids that are known for site {site!r} "
                f"come with other titles ({self.example})"
            )
        if self.deleted:
            doubts.append(
                f"it would delete {self.deleted:,} of the questions of site {site!r} for good "
                f"(such as {self.deleted_example})"
            )
        if doubts:
            raise another_sites_file(name, ", and ".join(doubts))


def another_sites_file(name: str, doubt: str) -> InputError:
    return InputError(f"{name}: {doubt}. Is it another site's file? If not, add --replace")
