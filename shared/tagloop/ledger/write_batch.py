"""A batch of changes to one site's questions, from reading them to writing them back."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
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

type Stored = Sequence[bytes | None]
type Entries = Mapping[str, Entry]  # by id

_tags_of = attrgetter("tags")


class Tables(NamedTuple):
    questions: Table  # id -> entry, whatever its state
    counters: Table
    unconfirmed: Table  # index: ids with text and no tags, by when they last changed
    waiting: Table  # index: ids with a confirmation and no text, likewise
    ignored: Table  # see `IgnoredTags`
    review: Table  # index: unconfirmed ids that need review, by review score
    undo: Table  # id -> its entry before the latest import

    @classmethod
    def of(cls, site: str) -> Tables:
        return cls(*(Table(site, name) for name in cls._fields))

    def reads(self, ids: Sequence[str]) -> dict[Table, Sequence[str]]:
        """What a `WriteBatch` of these ids must read."""
        return {self.questions: ids, self.ignored: [IGNORED]}


class WriteBatch:
    """Some entries as they were read (`before`) and as they have been changed since (`entries`)."""

    def __init__(
        self,
        tables: Tables,
        log: UpdateLog,
        ids: Sequence[str],
        read: Mapping[Table, Stored],
        others: Sequence[str] = (),
    ) -> None:
        """`read` is the store's answer to `tables.reads(ids)`. Other ids are absent."""
        stored, self.ignored = read[tables.questions], IgnoredTags(*read[tables.ignored])
        self._tables = tables
        self._log = log
        found = dict(zip(ids, stored, strict=True))
        self._stored = dict.fromkeys(others) | found
        self.before = dict.fromkeys(others, UNKNOWN)
        self.before.update(zip(ids, map(decode_entry, stored), strict=True))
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
        before, stored = self.before, self._stored
        changed = {id: new for id, new in self.entries.items() if new != before[id]}
        written = {id: encode_entry(new) for id, new in changed.items() if new is not UNKNOWN}
        replaced = {id: before[id] for id in changed if stored[id]}
        updates: list[StoredUpdate] = []
        growth = 0
        for id in [id for id, new in changed.items() if new.tags or id in replaced]:
            old, new = before[id], changed[id]
            was_in, is_in = old.confirmed, new.confirmed
            if (was_in or is_in) and (
                old.tags != new.tags or old.text != new.text or old.spelt != new.spelt
            ):
                updates.append((id, stored[id] if was_in else None, written[id] if is_in else None))
                growth += is_in - was_in
        transaction.expect(self._tables.questions, {id: stored[id] for id in changed})
        transaction.put(self._tables.questions, written)
        if written:  # An older release must refuse the store, since it cannot read these entries.
            transaction.put(META, {"format": b"%d" % FORMAT})
        transaction.remove(self._tables.questions, replaced.keys() - written.keys())
        transaction.add(self._tables.counters, CONFIRMED, growth)
        transaction.add(self._tables.counters, AFTER_DELETION, self.after_deletion)
        transaction.add(self._tables.counters, WRITES, int(bool(changed)))
        # Even a repeated deletion counts, since it makes final a marker that an import has set.
        transaction.expect(self._tables.questions, {id: self._stored[id] for id in self._deletions})
        transaction.remove(self._tables.undo, self._deletions)
        self._log.append(transaction, updates)
        self._reindex(transaction, replaced, changed, int(now))

    def _reindex(self, transaction: Transaction, olds: Entries, news: Entries, now: int) -> None:
        """Take each id out of the indexes of its old state, and put it in those of its new."""
        unconfirmed, waiting = self._tables.unconfirmed, self._tables.waiting
        transaction.unrank(unconfirmed, _without_tags(olds))
        transaction.rank(unconfirmed, dict.fromkeys(_without_tags(news), now))
        transaction.unrank(waiting, _without_text(olds))
        transaction.rank(waiting, dict.fromkeys(_without_text(news), now))
        self._requeue(transaction, olds, news)

    def requeue(self, transaction: Transaction) -> None:
        """Bring the entries' places in the review queue up to date with the ignored tags."""
        transaction.expect(self._tables.questions, self._stored)
        self._requeue(transaction, self.before, self.before)

    def _requeue(self, transaction: Transaction, olds: Entries, news: Entries) -> None:
        tables, is_unconfirmed = self._tables, self.ignored.is_unconfirmed
        if any(map(_tags_of, news.values())):
            transaction.expect(tables.ignored, {IGNORED: self.ignored.stored})
        transaction.unrank(
            tables.review, [id for id, old in olds.items() if old.review_score is not None]
        )
        transaction.rank(
            tables.review,
            {
                id: new.review_score
                for id, new in news.items()
                if new.review_score is not None and is_unconfirmed(new)
            },
        )


def _without_tags(entries: Entries) -> list[str]:
    return [id for id, entry in entries.items() if entry.text and not entry.tags]


def _without_text(entries: Entries) -> list[str]:
    return [id for id, entry in entries.items() if entry.tags and not entry.text]
