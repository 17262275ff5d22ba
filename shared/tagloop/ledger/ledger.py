"""One site's questions in the store."""

import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tagloop.ledger.entry import Change, Entry, decode_entry, without_text
from tagloop.ledger.ignored import IGNORED, IgnoredTags
from tagloop.ledger.log import HOLD_SECONDS, LogPosition, UpdateLog
from tagloop.ledger.sites import SITES, site_token
from tagloop.ledger.sizes import keys_that_fit
from tagloop.ledger.write_batch import AFTER_DELETION, CONFIRMED, Tables, WriteBatch
from tagloop.questions import Question
from tagloop.store import Store, Transaction

type Page = list[tuple[str, Entry]]
type Edit = Callable[[WriteBatch, Transaction], None]


class Totals(NamedTuple):
    confirmed: int
    unconfirmed: int
    waiting: int  # confirmations whose question has not come
    review: int


class Ledger:
    def __init__(self, store: Store, site: str) -> None:
        self.store = store
        self.site = site
        self.tables = Tables.of(site)
        self.log = UpdateLog(store, site)

    def get(self, ids: Sequence[str]) -> list[Entry]:
        """Entries by id; `UNKNOWN` where there is none."""
        return list(map(decode_entry, self.store.get(self.tables.questions, ids)))

    def write_batch(self, ids: Sequence[str]) -> WriteBatch:
        return WriteBatch(self.tables, self.log, ids, self.store.get_many(self.tables.reads(ids)))

    def ignored(self) -> IgnoredTags:
        return IgnoredTags(*self.store.get(self.tables.ignored, [IGNORED]))

    def requeue(self) -> None:
        """Put tagged questions into the review queue or take them out, as the ignored tags say."""
        for page in self.entries():
            ids = [id for id, entry in page if entry.tags and entry.review_score is not None]
            while ids:
                transaction = Transaction()
                self.write_batch(ids).requeue(transaction)
                if self.store.commit(transaction):
                    break

    def apply(
        self, changes: Sequence[Change], *, dry_run: bool = False, also: Edit | None = None
    ) -> WriteBatch:
        """Merge changes into a registered site. `also` may add writes to the same commit."""

        def merge(batch: WriteBatch, transaction: Transaction) -> None:
            for change in changes:
                batch.apply(change)
            if also:
                also(batch, transaction)

        return self.edit(list(dict.fromkeys(each.id for each in changes)), merge, dry_run=dry_run)

    def edit(self, ids: Sequence[str], edit: Edit, *, dry_run: bool = False) -> WriteBatch:
        """Change entries of a registered site in one commit. After a race, `edit` runs again."""
        while True:
            batch, transaction = self.write_batch(ids), Transaction()
            edit(batch, transaction)
            if dry_run:
                return batch
            transaction.expect(SITES, {self.site: site_token(self.store, self.site)})
            batch.write(transaction, time.time())
            if self.store.commit(transaction):
                return batch

    def next_import_number(self) -> int:
        """A number for `import_stamp`, greater than that of any earlier import."""
        while True:
            (last,) = self.store.get(self.tables.counters, ["imports"])
            transaction = Transaction()
            transaction.expect(self.tables.counters, {"imports": last})
            transaction.add(self.tables.counters, "imports", 1)
            if self.store.commit(transaction):
                return int(last or 0) + 1

    def totals(self) -> Totals:
        tables = self.tables
        (confirmed,) = self.store.get(tables.counters, [CONFIRMED])
        indexes = (tables.unconfirmed, tables.waiting, tables.review)
        return Totals(int(confirmed or 0), *map(self.store.count, indexes))

    def events_after_deletion(self) -> int:
        """How many events have come for ids that were already deleted, and so did nothing."""
        return int(self.store.get(self.tables.counters, [AFTER_DELETION])[0] or 0)

    def entries(self) -> Iterator[Page]:
        """Every entry once, in no order: also unconfirmed, waiting and deleted ones."""
        seen: set[str] = set()
        for page in self.store.scan(self.tables.questions):
            yield [(id, decode_entry(stored)) for id, stored in page.items() if id not in seen]
            seen.update(page)

    def as_of(self, position: LogPosition) -> Iterator[Page]:
        """The confirmed questions as they stood at a log position, in no order.

        Works under traffic: an id that was logged after the position is read from its first
        update instead. Raises `LogGapError` if the log no longer reaches back that far.
        """
        logged: set[str] = set()
        seen: set[str] = set()
        with self.log.held() as renew:
            renewed = time.monotonic()
            pages = self.entries()
            page: Page | None = []
            while page is not None:
                page = next(pages, None)
                while True:  # the log is read after the page, so it covers all the page shows
                    updates, position = self.log.read(position)
                    if not updates:
                        break
                    earlier: Page = []
                    for id, old, _ in updates:
                        if old is not None and id not in logged and id not in seen:
                            earlier.append((id, old))
                        logged.add(id)
                    yield earlier
                unchanged = [row for row in page or () if row[1].confirmed and row[0] not in logged]
                seen.update(id for id, _ in unchanged)
                yield unchanged
                if time.monotonic() - renewed > HOLD_SECONDS / 4:
                    renew()
                    renewed = time.monotonic()

    def latest(self, limit: int) -> Page:
        """The `limit` most lately confirmed questions, oldest first; imports in file order."""
        confirmed = (row for page in self.entries() for row in page if row[1].confirmed)
        return heapq.nlargest(limit, confirmed, key=lambda row: row[1].tags_stamp or ())[::-1]

    def history(self, limit: int) -> dict[str, Question]:
        """The `latest` questions with their text, by id."""
        return {id: entry.question() for id, entry in self.latest(limit)}

    def expire(self, before: float, limit: int = 1000) -> tuple[WriteBatch, Page]:
        """Prepare to forget what has been unconfirmed, or waiting for its text, since `before`.

        Returns the batch to write, and the confirmations whose question never came.
        """

        def overdue() -> list[str]:
            indexes = (self.tables.unconfirmed, self.tables.waiting)
            return [
                id for index in indexes for id, _ in self.store.lowest(index, limit, at_most=before)
            ]

        batch = self.write_batch(keys_that_fit(self.store, self.tables.questions, overdue()))
        # Asked again, because an entry may have changed between the index and the read.
        ids = [id for id in overdue() if id in batch.before] if batch.before else []
        for id in ids:
            if not batch.before[id].confirmed and not batch.before[id].deleted:
                batch.entries[id] = without_text(batch.before[id])
        waited = [(id, batch.before[id]) for id in ids]
        return batch, [(id, entry) for id, entry in waited if entry.tags and not entry.text]
