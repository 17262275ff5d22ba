"""Reading from positions that the caller stores, together with what the records caused."""

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from tagloop.bus.port import Bus, Extent, Partition, Position, Record

log = logging.getLogger(__name__)

StoredPositions: TypeAlias = Callable[[Sequence[Partition]], Mapping[Partition, Position]]

CHECK_INTERVAL = 2.0


class Gap(NamedTuple):
    """Reports that the bus no longer has the `stored` offset, so reading went on at `resumed`."""

    partition: Partition
    reason: Literal["aged out", "topic recreated", "past the end"]
    stored: int
    resumed: int

    def __str__(self) -> str:
        topic, number = self.partition
        lost = (
            f"{self.resumed - self.stored} records were"
            if self.reason == "aged out"
            else "any records that followed it were"
        )
        return (
            f"gap in {topic} partition {number}: stored offset {self.stored}, {self.reason};"
            f" {lost} never read; going on from offset {self.resumed}"
        )


class Batch(NamedTuple):
    """One partition's records. Store `position`, but only if `expected` is still stored.

    A batch without records still moves the position: past transaction markers, or over a gap.
    """

    partition: Partition
    records: Sequence[Record]
    expected: Position | None
    position: Position
    gap: Gap | None = None


def resume(partition: Partition, stored: Position | None, extent: Extent) -> tuple[int, Gap | None]:
    """Choose the offset to read next. In doubt it is the first, since repeats are harmless."""
    if stored is None:
        return extent.begin, None
    if stored.topic_id != extent.topic_id:
        return extent.begin, Gap(partition, "topic recreated", stored.offset, extent.begin)
    if stored.offset < extent.begin:
        return extent.begin, Gap(partition, "aged out", stored.offset, extent.begin)
    if stored.offset > extent.end:
        return extent.begin, Gap(partition, "past the end", stored.offset, extent.begin)
    return stored.offset, None


def lag(bus: Bus, topics: Collection[str], stored: StoredPositions) -> dict[Partition, int]:
    """How many records of each partition lie beyond its stored position."""
    # Positions first: one read after the extents could lie past their end.
    positions = stored(list(bus.extents(topics)))
    return {
        partition: extent.end - resume(partition, positions.get(partition), extent)[0]
        for partition, extent in bus.extents(topics).items()
    }


class Feed:
    """Yields the records that follow the positions which `stored` returns.

    It asks for them again after a rebalance or an error, and every few seconds in case the store
    went back to an older state. Store the positions of one poll's batches before the next poll, or
    else call `rewind`. Only `poll` calls `stored`, and lets its errors through.
    """

    def __init__(
        self, bus: Bus, topics: Collection[str], stored: StoredPositions, *, grouped: bool = True
    ) -> None:
        self._bus = bus
        self._topics = topics
        self._stored = stored
        self._grouped = grouped
        self._consumer = bus.consumer(topics, grouped=grouped)
        self._expected: dict[Partition, Position] = {}
        self._extents: dict[Partition, Extent] = {}
        self._placed = False
        self._next_check = 0.0

    @property
    def assigned(self) -> list[Partition]:
        """The partitions being read, as of the last poll."""
        return list(self._extents)

    @property
    def lag(self) -> int:
        """Unread records in the assigned partitions, as of a few seconds ago. Costs nothing."""
        return sum(
            max(0, extent.end - self._expected.get(partition, Position("", extent.begin)).offset)
            for partition, extent in self._extents.items()
        )

    def poll(self, timeout: float, limit: int = 1000) -> list[Batch]:
        """At most one batch for each partition. May come back empty before `timeout`.

        Raises when the bus or `stored` does, and then starts again from the stored positions.
        """
        try:
            return self._poll(timeout, limit)
        except BaseException:
            self.rewind()
            raise

    def rewind(self) -> None:
        """Read again from the stored positions, after a commit that failed or was refused."""
        self._placed = False

    def close(self) -> None:
        if self._placed and self._grouped:
            self._mirror()
        self._consumer.close()

    def _poll(self, timeout: float, limit: int) -> list[Batch]:
        if self._placed and time.monotonic() >= self._next_check:
            self._placed = self._still_placed()
        if not self._placed and (gaps := self._place()):
            return gaps
        if not (self._extents or self._grouped):
            self._placed = False  # waiting for the topic to appear
            timeout = min(timeout, 0.1)
        fetched = self._consumer.poll(min(timeout, CHECK_INTERVAL), limit)
        if fetched is None:
            return self._place()
        return [self._advance(*each) for each in fetched]

    def _place(self) -> list[Batch]:
        """Seek to the stored positions. Returns an empty batch for each gap, to get it stored."""
        if self._grouped:
            self._bus.create_topics(self._topics)
        assigned = self._consumer.assigned()
        self._expected = dict(self._stored(assigned))
        extents = self._bus.extents(self._topics)
        self._extents = {each: extents[each] for each in assigned if each in extents}
        resumed = {
            partition: resume(partition, self._expected.get(partition), extent)
            for partition, extent in self._extents.items()
        }
        self._consumer.seek({partition: offset for partition, (offset, _) in resumed.items()})
        self._placed = True
        self._next_check = time.monotonic() + CHECK_INTERVAL
        gaps = [gap for _, gap in resumed.values() if gap]
        for gap in gaps:
            log.warning("%s", gap)
        return [self._advance(gap.partition, [], gap.resumed, gap) for gap in gaps]

    def _still_placed(self) -> bool:
        """Check that the stored positions and the topics are unchanged. A fetch cannot tell."""
        self._next_check = time.monotonic() + CHECK_INTERVAL
        if self._stored(self.assigned) != self._expected:
            return False
        extents = self._bus.extents(self._topics)
        if {partition.topic for partition in extents} != set(self._topics):
            return False
        if not self._grouped and extents.keys() != self._extents.keys():
            return False
        for partition, known in self._extents.items():
            if partition not in extents or extents[partition].topic_id != known.topic_id:
                return False
            self._extents[partition] = extents[partition]
        if self._grouped:
            self._mirror()
        return True

    def _mirror(self) -> None:
        self._consumer.mirror({each: position.offset for each, position in self._expected.items()})

    def _advance(
        self, partition: Partition, records: Sequence[Record], offset: int, gap: Gap | None = None
    ) -> Batch:
        expected = self._expected.get(partition)
        position = self._expected[partition] = Position(self._extents[partition].topic_id, offset)
        return Batch(partition, records, expected, position, gap)
