"""Putting entries back to an earlier state, which merging changes into them cannot do."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import batched

from msgspec.structs import replace

from tagloop.ledger import UNKNOWN, Change, Entry, Ledger, Stamp
from tagloop.ledger.entry import is_repeat, merge
from tagloop.ledger.write_batch import WriteBatch
from tagloop.registry.keys import WANT_RECORDS, WANT_REFIT, WANT_SNAPSHOT, ask, put_off_refits
from tagloop.rereading import SiteEvents

BATCH_IDS = 1000


@dataclass
class Differences:
    """How many questions a rewrite affects, and how."""

    added: int = 0
    changed: int = 0
    removed: int = 0  # These leave no marker, so their ids can be used again.
    deleted: int = 0
    unchanged: int = 0

    def count(self, writes: WriteBatch) -> None:
        for id, new in writes.entries.items():
            old = writes.before[id]
            was_there, is_there = bool(old.text or old.tags), bool(new.text or new.tags)
            if was_there and is_there:
                is_same = is_repeat(old, new)
                self.unchanged += is_same
                self.changed += not is_same
            self.added += is_there and not was_there
            self.deleted += was_there and new.deleted
            self.removed += was_there and not (is_there or new.deleted)

    def __str__(self) -> str:
        return ", ".join(f"{count:,} {kind}" for kind, count in vars(self).items())


@dataclass
class Replayed:
    """Events from the bus, merged into one entry for each id, which keeps their text compressed."""

    entries: dict[str, Entry] = field(default_factory=dict)
    events: int = 0

    def add(self, change: Change) -> None:
        self.entries[change.id] = merge(self.entries.get(change.id, UNKNOWN), change)
        self.events += 1

    def changes(self, id: str) -> list[Change]:
        return changes_in(id, self.entries.get(id, UNKNOWN))


def changes_in(id: str, entry: Entry, keep: Callable[[Stamp], bool] = bool) -> list[Change]:
    """Take an entry apart into changes that make it, leaving out the fields that fail `keep`."""
    if entry.deleted:
        return [Change(id, (0, 0, 0, 0, 0), deleted=True)]
    by_stamp: dict[Stamp, list[str]] = {}
    for name, stamp in entry.stamps().items():
        if keep(stamp):
            by_stamp.setdefault(stamp, []).append(name)
    question = entry.question() if by_stamp else None
    return [
        Change.of(id, stamp, spelt=entry.spelt, **{name: getattr(question, name) for name in names})
        for stamp, names in by_stamp.items()
    ]


def rebuilt(current: Entry, changes: Iterable[Change]) -> Entry:
    """Return the entry that the changes make. A question keeps its place in the review queue."""
    entry = reduce(merge, changes, UNKNOWN)
    if not entry.text:
        return entry
    return replace(
        entry, first_prediction=current.first_prediction, review_score=current.review_score
    )


def finish_rewrite(ledger: Ledger, events: SiteEvents) -> None:
    """Merge again the events that came during a rewrite, which may have overwritten them."""
    for changes in batched((change for _, change in events.read()), BATCH_IDS):
        ledger.apply(changes)
    ask(ledger.store, ledger.site, [WANT_SNAPSHOT, WANT_REFIT, WANT_RECORDS])
    put_off_refits(ledger.store, ledger.site, 0)
