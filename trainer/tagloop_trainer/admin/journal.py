"""What is kept of a site's latest import, so that it can be taken back.

An import's values are known by the number in their stamps. So besides one record, the journal needs
only an image of each entry that the import overwrote. A deletion removes its question's image.
"""

import time
from typing import Any

import msgspec
from msgspec.structs import replace

from tagloop.ledger import SITES, UNKNOWN, Ledger, site_token
from tagloop.ledger.entry import encode_entry
from tagloop.ledger.write_batch import WriteBatch
from tagloop.offsets import Bookmark, Offsets
from tagloop.rules import Rules
from tagloop.store import Table, Transaction

_LATEST = "latest"


class ImportRecord(msgspec.Struct, frozen=True):
    files: list[str]
    started_at: float
    offsets: Bookmark  # how far the workers had read by then
    rules_before: dict[str, Any]  # Both are empty unless the import changed the rules.
    rules_after: dict[str, Any]
    numbers: list[int] = []  # An import has several if it was interrupted and run again.
    is_finished: bool = False
    deleted: int = 0  # questions that it has erased, which cannot come back


class Journal:
    """It follows the record that was stored when it was made, or that it has stored itself."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._store = ledger.store
        self._table = Table(ledger.site, "imports")
        (self._stored,) = self._store.get(self._table, [_LATEST])
        self.has_begun = False

    @property
    def record(self) -> ImportRecord | None:
        return msgspec.json.decode(self._stored, type=ImportRecord) if self._stored else None

    def begin(self, files: list[str], rules_before: Rules, rules_after: Rules, number: int) -> None:
        """Record a new import, or go on with an interrupted one. A second call does nothing."""
        if self.has_begun:
            return
        self.has_begun, record = True, self.record
        if record is None or record.is_finished or record.files != files:
            self.clear()
            is_same = rules_before == rules_after
            before, after = ({} if is_same else r.as_json() for r in (rules_before, rules_after))
            record = ImportRecord(
                files, time.time(), Offsets(self._store).bookmark(), before, after
            )
        self._put(replace(record, numbers=[*record.numbers, number]))

    def keep_images(self, writes: WriteBatch, transaction: Transaction) -> None:
        """Add the images that a batch calls for to its commit, unless another import has begun."""
        if not self.guard(transaction):
            return
        ids = [id for id, entry in writes.entries.items() if entry != writes.before[id]]
        images, undo = {}, self._ledger.tables.undo
        for id, image in zip(ids, self._store.get(undo, ids), strict=True):
            old = writes.before[id]
            # Only a deletion that erases nothing can be taken back.
            is_needed = not (old.text or old.tags) if writes.entries[id].deleted else old != UNKNOWN
            if is_needed and image is None:
                images[id] = encode_entry(old)
        transaction.put(undo, images)

    def guard(self, transaction: Transaction) -> bool:
        """If the stored record is still this one, make the transaction depend on that."""
        if is_current := self._store.get(self._table, [_LATEST]) == [self._stored]:
            transaction.expect(self._table, {_LATEST: self._stored})
        return is_current

    def finish(self, deleted: int) -> None:
        if (record := self.record) and self.guard(Transaction()):
            self._put(replace(record, is_finished=True, deleted=deleted))

    def clear(self) -> None:
        self._put(None)
        for page in self._store.scan(self._ledger.tables.undo):
            transaction = Transaction()
            transaction.remove(self._ledger.tables.undo, page)
            self._store.commit(transaction)

    def _put(self, record: ImportRecord | None) -> None:
        site, transaction = self._ledger.site, Transaction()
        self._stored = msgspec.json.encode(record) if record else None
        transaction.expect(SITES, {site: site_token(self._store, site)})
        transaction.remove(self._table, [_LATEST])
        transaction.put(self._table, {_LATEST: self._stored} if self._stored else {})
        self._store.commit(transaction)
