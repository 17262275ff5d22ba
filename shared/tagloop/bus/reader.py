"""Reading one topic from a cursor, outside any group."""

import re
import time
from collections.abc import Sequence

from tagloop.bus.feed import Feed, resume
from tagloop.bus.port import Bus, Fingerprint, Partition, Position, Record
from tagloop.errors import InputError, UnavailableError

# The topic's id, and for each partition the next offset and perhaps the last record's fingerprint.
CURSOR = re.compile(r"[\w-]{1,64}(\.\d{1,18}((_\d{1,18}){3})?)+", re.ASCII)


class TopicReader:
    """Reads every partition of a topic, from its start until told otherwise.

    The topic need not exist yet. One thread uses a reader at a time.
    """

    def __init__(self, bus: Bus, topic: str) -> None:
        self._bus = bus
        self._topic = topic
        self._positions: dict[Partition, Position] = {}
        self._feed = Feed(bus, [topic], self._stored)

    @property
    def cursor(self) -> str:
        """The reader's positions as URL-safe text, which is empty at the start of the topic."""
        if not self._positions:
            return ""
        topic_id = next(iter(self._positions.values())).topic_id
        places = {each.number: _encode(position) for each, position in self._positions.items()}
        return ".".join([topic_id, *(places.get(n, "0") for n in range(max(places) + 1))])

    def seek(self, cursor: str) -> None:
        """Go to a `cursor` that some reader of this topic gave. Raises InputError on any other."""
        if cursor and not CURSOR.fullmatch(cursor):
            raise InputError("not a cursor that tagloop gave")
        if cursor != self.cursor:
            topic_id, *places = cursor.split(".")
            self.seek_to(
                {
                    Partition(self._topic, number): _decode(topic_id, place)
                    for number, place in enumerate(places)
                    if place != "0"
                }
            )

    def seek_to(self, positions: dict[Partition, Position]) -> None:
        """Read on from these positions, and from the start of any other partition."""
        self._positions = positions
        self._feed.rewind()

    def seek_to_end(self) -> None:
        self.seek_to(self.ends())

    def ends(self, *, partial: bool = False) -> dict[Partition, Position]:
        """Where each partition ends now, for `reached`. `partial` leaves out any offline one."""
        extents = self._bus.extents([self._topic], partial=partial)
        return {
            each: Position(extent.topic_id, extent.end)
            for each, extent in extents.items()
            if extent.end > extent.begin
        }

    def reached(self, ends: dict[Partition, Position]) -> bool:
        """Whether all that the topic held at `ends` has been read, or is gone."""
        extents = self._bus.extents([self._topic], partial=True)
        for each, end in ends.items():
            extent = extents.get(each)
            if extent and extent.is_offline:
                raise UnavailableError(f"{each.topic} partition {each.number} has no leader")
            is_same = extent and extent.topic_id == end.topic_id
            if (
                extent
                and is_same
                and resume(each, self._positions.get(each), extent)[0] < end.offset
            ):
                return False
        return True

    def read(self, timeout: float, limit: int = 1000) -> list[Record]:
        """The next records, as soon as there are any; none after `timeout` seconds.

        On Kafka the first records after a seek take some milliseconds to come. To tell an empty
        answer from a slow one, ask `reached(ends())`.
        """
        deadline = time.monotonic() + timeout
        while True:
            records: list[Record] = []
            for batch in self._feed.poll(max(0.0, deadline - time.monotonic()), limit):
                self._positions[batch.partition] = batch.position
                records += batch.records
            if records or time.monotonic() >= deadline:
                return records

    def close(self) -> None:
        self._feed.close()

    def _stored(self, partitions: Sequence[Partition]) -> dict[Partition, Position]:
        self._positions = {p: self._positions[p] for p in partitions if p in self._positions}
        return self._positions


def _encode(position: Position) -> str:
    last = position.trail[0] if position.trail and position.trail[0].timestamp >= 0 else ()
    return "_".join(map(str, (position.offset, *last)))


def _decode(topic_id: str, place: str) -> Position:
    offset, *last = map(int, place.split("_"))
    return Position(topic_id, offset, (Fingerprint(*last),) if last else ())
