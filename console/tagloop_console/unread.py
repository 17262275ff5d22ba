"""The events that are on the bus, and that the workers have not yet put in the ledger."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from tagloop.bus import Batch, Bus, Feed, Partition, Position
from tagloop.bus.feed import resume
from tagloop.errors import UnavailableError
from tagloop.events import EventError
from tagloop.ledger import Change
from tagloop.offsets import Offsets
from tagloop.records import decode_record
from tagloop.store import Store
from tagloop.topics import Topics

MAX_RECORDS = 20_000
_MAX_BYTES = 64 * 2**20
_SECONDS_TO_READ = 4

type Changes = dict[str, list[Change]]  # by question id


class UnreadEvents:
    """Reads from the workers' stored offsets to the ends of the inputs. Threads may share it."""

    def __init__(self, topics: Topics, bus: Bus, store: Store) -> None:
        self._topics = topics
        self._bus = bus
        self._offsets = Offsets(store)
        self._lock = threading.Lock()
        self._feed = Feed(bus, topics.inputs, self._positions_of)
        self._start_over({})

    def changes(self, site: str) -> Changes:
        """A site's unread changes. Read the ledger after this, so that none falls between.

        Raises `UnavailableError` if the workers are too far behind for the console to catch up.
        """
        partitions = list(self._bus.extents(self._topics.inputs, partial=True))
        committed = self._offsets.stored(partitions)
        extents = self._bus.extents(self._topics.inputs, partial=True)
        unread = {
            partition: count
            for partition, extent in extents.items()
            if not extent.is_offline
            and (count := extent.end - resume(partition, committed.get(partition), extent)[0])
        }
        behind = UnavailableError(f"the workers are {sum(unread.values()):,} events behind")
        deadline = time.monotonic() + _SECONDS_TO_READ
        if sum(unread.values()) > MAX_RECORDS or not self._lock.acquire(timeout=_SECONDS_TO_READ):
            raise behind
        try:
            if committed != self._committed:
                self._start_over(committed)
            while any(
                resume(each, self._positions.get(each), extents[each])[0] < extents[each].end
                for each in unread
            ):
                if self._bytes > _MAX_BYTES or time.monotonic() > deadline:
                    raise behind
                for batch in self._feed.poll(0.1):
                    self._note(batch)
            return {id: list(changes) for id, changes in self._changes.get(site, {}).items()}
        finally:
            self._lock.release()

    def close(self) -> None:
        self._feed.close()

    def _start_over(self, committed: Mapping[Partition, Position]) -> None:
        self._committed = committed
        self._positions = dict(committed)
        self._changes: dict[str, Changes] = defaultdict(lambda: defaultdict(list))
        self._bytes = 0
        self._feed.rewind()

    def _positions_of(self, partitions: Sequence[Partition]) -> dict[Partition, Position]:
        return {each: self._positions[each] for each in partitions if each in self._positions}

    def _note(self, batch: Batch) -> None:
        self._positions[batch.partition] = batch.position
        for record in batch.records:
            self._bytes += len(record.value or b"")
            with suppress(EventError):  # A worker will reject it.
                site, change = decode_record(record, self._topics.questions)
                self._changes[site][change.id].append(change)
