"""A batch of changes to one site's questions, from reading them to writing them back."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tagloop.ledger.entry import (
    UNKNOWN,
    Change,
    Entry,
    decode_entry,
    encode_entry,
    import_number,
    merge,
)
from tagloop.ledger.ignored import IGNORED, IgnoredTags
from tagloop.ledger.log import StoredUpdate, UpdateLog
from tagloop.store import FORMAT, META, Table, Transaction

# The counters. `WRITES` grows with every commit, so a commit can require that no other came first.
CONFIRMED, AFTER_DELETION, WRITES = "confirmed", "after-deletion", "writes"

Stored = Sequence[bytes | None]


class Tables(NamedTuple):
    questions: Table  # id -> entry, whatever its state
    counters: Table
    unconfirmed: Table  # index: ids with text and no tags, by when they last changed
    waiting: Table  # index: ids with a confirmation and no text, likewise
    ignored: Table  # see `IgnoredTags`
    review: Table  # index: unconfirmed ids that need review, by review score
    undo: Table  # id -> its entry before the latest import

    @classmethod
    def of(cls, site: str) -> "Tables":
        return cls(*(Table(site, name) for name in cls._fields))

    def reads(self, ids: Sequence[str]) -> dict[Table, Sequence[str]]:
        """What a `WriteBatch` of these ids must read."""
        return {self.questions: ids, self.ignored: [IGNORED]}


class WriteBatch:
    """Some entries as they were read (`before`) and as they have been changed since (`entries`)."""

    def __init__(
        self, tables: Tables, log: UpdateLog, ids: Sequence[str], read: Mapping[Table, Stored]
    ) -> None:
        """`read` is the store's answer to `tables.reads(ids)`."""
        stored, self.ignored = read[tables.questions], IgnoredTags(*read[tables.ignored])
        self._tables = tables
        self._log = log
        self._stored = dict(zip(ids, stored, strict=True))
        self.before = dict(zip(ids, map(decode_entry, stored), strict=True))
        self.entries = self.before.copy()
        self._deletions: list[str] = []
        self.after_deletion = 0  # how many events came for ids that were already deleted

    def apply(self, change: Change) -> Entry:
        entry = self.entries[change.id] = merge(self.entries[change.id], change)
        if entry.deleted:
            if change.deleted:
                self._deletions.append(change.id)
            elif import_number(change.stamp) is None:
                self.after_deletion += 1
        return entry

    def write(self, transaction: Transaction, now: float) -> None:
        """Write the changed entries and their count updates, unless another writer came first."""
        expected: dict[str, bytes | None] = {}
        written: dict[str, bytes] = {}
        updates: list[StoredUpdate] = []
        changed: list[tuple[str, Entry, Entry]] = []
        growth = 0
        for id, new in self.entries.items():
            old = self.before[id]
            if new == old:
                continue
            changed.append((id, old, new))
            old_bytes = expected[id] = self._stored[id]
            new_bytes = None
            if new is not UNKNOWN:
                new_bytes = written[id] = encode_entry(new)
            if (old.tags or new.tags) and (
                old.tags != new.tags or old.text != new.text or old.spelt != new.spelt
            ):
                was_in, is_in = old.confirmed, new.confirmed
                if was_in or is_in:
                    updates.append(
                        (id, old_bytes if was_in else None, new_bytes if is_in else None)
                    )
                    growth += is_in - was_in
        transaction.expect(self._tables.questions, expected)
        transaction.put(self._tables.questions, written)
        if written:  # An older release must refuse the store, since it cannot read these entries.
            transaction.put(META, {"format": b"%d" % FORMAT})
        transaction.remove(self._tables.questions, expected.keys() - written.keys())
        transaction.add(self._tables.counters, CONFIRMED, growth)
        transaction.add(self._tables.counters, AFTER_DELETION, self.after_deletion)
        transaction.add(self._tables.counters, WRITES, int(bool(changed)))
        # Even a repeated deletion counts, since it makes final a marker that an import has set.
        transaction.expect(self._tables.questions, {id: self._stored[id] for id in self._deletions})
        transaction.remove(self._tables.undo, self._deletions)
        self._log.append(transaction, updates)
        self._reindex(transaction, changed, int(now))

    def _reindex(
        self, transaction: Transaction, changed: list[tuple[str, Entry, Entry]], now: int
    ) -> None:
        """Take each id out of the indexes of its old state, and put it in those of its new."""
        tables = self._tables
        was_open = [(id, old) for id, old, _ in changed if old.text and not old.tags]
        is_open = [(id, new) for id, _, new in changed if new.text and not new.tags]
        transaction.unrank(tables.unconfirmed, [id for id, _ in was_open])
        transaction.rank(tables.unconfirmed, {id: now for id, _ in is_open})
        self._requeue(transaction, changed)
        transaction.unrank(
            tables.waiting, [id for id, old, _ in changed if old.tags and not old.text]
        )
        transaction.rank(
            tables.waiting, {id: now for id, _, new in changed if new.tags and not new.text}
        )

    def requeue(self, transaction: Transaction) -> None:
        """Bring the entries' places in the review queue up to date with the ignored tags."""
        transaction.expect(self._tables.questions, self._stored)
        self._requeue(transaction, [(id, entry, entry) for id, entry in self.before.items()])

    def _requeue(self, transaction: Transaction, changed: list[tuple[str, Entry, Entry]]) -> None:
        tables, is_unconfirmed = self._tables, self.ignored.is_unconfirmed
        if any(new.tags for _, _, new in changed):
            transaction.expect(tables.ignored, {IGNORED: self.ignored.stored})
        transaction.unrank(
            tables.review, [id for id, old, _ in changed if old.review_score is not None]
        )
        transaction.rank(
            tables.review,
            {
                id: new.review_score
                for id, _, new in changed
                if new.review_score is not None and is_unconfirmed(new)
            },
        )
