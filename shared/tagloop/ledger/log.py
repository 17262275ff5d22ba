"""A site's update log: the (old, new) pair of every change to a confirmed question."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec

from tagloop.errors import TagloopError, UnavailableError
from tagloop.ledger.compression import text_size
from tagloop.ledger.entry import Entry, decode_entry
from tagloop.ledger.sizes import MAX_STEP_BYTES, keys_that_fit
from tagloop.store import LAST, Store, Table, Transaction

HOLD_SECONDS = 120
_UPDATES = "updates"  # counts every update ever logged

type StoredUpdate = tuple[str, bytes | None, bytes | None]
_unpack = msgspec.msgpack.Decoder(list[StoredUpdate]).decode


class LogGapError(TagloopError):
    """The log does not continue from a position: it was trimmed, restored or deleted."""


class LogPosition(NamedTuple):
    """A place in the log. Its random mark is never reused, even by a restored store."""

    batch: int = 0
    updates: int = 0  # how many came before it
    mark: str = ""


START = LogPosition()


class Update(NamedTuple):
    """Take `old` out of the counts and put `new` in. A side that is not confirmed is None."""

    id: str
    old: Entry | None
    new: Entry | None


class UpdateLog:
    def __init__(self, store: Store, site: str) -> None:
        self._store = store
        self._site = site
        # A batch and its mark have the same number. The mark is kept longer than the batch,
        # which must go as soon as it is folded because it may hold deleted text.
        self._batches = Table(site, "log")
        self._marks = Table(site, "log-marks")
        self._holds = Table(site, "log-holds")

    def append(self, transaction: Transaction, updates: Sequence[StoredUpdate]) -> None:
        if updates:
            transaction.append(self._batches, msgspec.msgpack.encode(updates))
            transaction.append(self._marks, secrets.token_hex(8).encode())
            transaction.add(self._marks, _UPDATES, len(updates))

    def head(self) -> LogPosition:
        """The position after the last update."""
        while True:
            last, updates = self._store.get(self._marks, [LAST, _UPDATES])
            if last is None:
                return START
            (mark,) = self._store.get(self._marks, [last.decode()])
            if mark is not None:  # else it was trimmed meanwhile
                return LogPosition(int(last), int(updates or 0), mark.decode())

    def unfolded(self, folded: LogPosition) -> int:
        """How many updates follow a position."""
        (updates,) = self._store.get(self._marks, [_UPDATES])
        return max(0, int(updates or 0) - folded.updates)

    def read(self, after: LogPosition, limit: int = 20_000) -> tuple[list[Update], LogPosition]:
        """Read about `limit` updates after a position, or fewer if their texts are long.

        Returns them, and the position after them.
        """
        updates: list[Update] = []
        step, size = 1, 0
        while len(updates) < limit:
            wanted = [str(after.batch + ahead) for ahead in range(1, step + 1)]
            numbers = keys_that_fit(self._store, self._batches, wanted)
            last, *batches = self._store.get(self._batches, [LAST, *numbers])
            # Read second, so that the marks vouch for the batches.
            own_mark, *marks = self._store.get(self._marks, [str(after.batch), *numbers])
            trimmed = batches[0] is None and int(last or 0) > after.batch
            if trimmed or (own_mark or b"").decode() != after.mark:
                raise LogGapError(f"the update log of {self._site!r} has moved on or stepped back")
            before = len(updates)
            for batch, mark in zip(batches, marks, strict=True):
                if batch is None or mark is None or size > 2 * MAX_STEP_BYTES:
                    return updates, after
                stored = _unpack(batch)
                for id, old_bytes, new_bytes in stored:
                    old, new = decode_entry(old_bytes), decode_entry(new_bytes)
                    size += text_size(old.text) + text_size(new.text)
                    updates.append(
                        Update(id, old if old_bytes else None, new if new_bytes else None)
                    )
                after = LogPosition(after.batch + 1, after.updates + len(stored), mark.decode())
            mean_size = (len(updates) - before) // len(numbers)
            step = max(1, min(step * 8, 512, (limit - len(updates)) // mean_size))
        return updates, after

    def require(self, transaction: Transaction, position: LogPosition) -> None:
        """Let the transaction commit only if the position is still part of the log."""
        transaction.expect(self._marks, {str(position.batch): position.mark.encode() or None})

    def trim(self, through: LogPosition) -> bool:
        """Erase the updates before a position. False if a reader holds the log: try later."""
        numbers = [int(key) for key in self._store.keys(self._batches) if key != LAST]
        folded = [number for number in numbers if number <= through.batch]
        if not folded:
            return True
        now, holds = self._store.now(), self._store.lowest(self._holds, 1000)
        if any(until > now for _, until in holds):
            return False
        erase = Transaction()  # removals only, so that it can free a store that is out of memory
        self.require(erase, through)
        erase.unrank(self._holds, [holder for holder, _ in holds])
        erase.remove(self._batches, map(str, folded))
        erase.remove(self._marks, [str(number - 1) for number in folded])
        return self._store.commit(erase)

    @contextmanager
    def held(self) -> Iterator[Callable[[], None]]:
        """Put off trimming. Call what this yields to renew the hold before it lapses."""
        holder = secrets.token_hex(8)

        def renew() -> None:
            hold = Transaction()
            hold.rank(self._holds, {holder: self._store.now() + HOLD_SECONDS})
            with suppress(UnavailableError):  # a full store can still be read
                self._store.commit(hold)

        renew()
        try:
            yield renew
        finally:
            release = Transaction()
            release.unrank(self._holds, [holder])
            with suppress(UnavailableError):
                self._store.commit(release)


def last_batches(store: Store, sites: Sequence[str]) -> dict[str, int]:
    """Each site's `head().batch`, in one round trip."""
    found = store.get_many({Table(site, "log-marks"): [LAST] for site in sites})
    return {table.site: int(last or 0) for table, (last,) in found.items()}
