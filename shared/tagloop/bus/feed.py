"""Reading from positions that the caller stores, together with what the records caused."""

import logging
import time
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
from typing import Literal, NamedTuple, get_args

from tagloop.bus.port import Bus, Extent, Fetched, Fingerprint, Partition, Position, Record
from tagloop.bus.progress import Progress, StoreName

log = logging.getLogger(__name__)

type StoredPositions = Callable[[Sequence[Partition]], Mapping[Partition, Position]]
type GapReason = Literal["aged out", "topic recreated", "past the end", "tail lost"]

GAP_REASONS = get_args(GapReason.__value__)
CHECK_INTERVAL = 2.0
MIRROR_INTERVAL = 0.1


class Gap(NamedTuple):
    """Reports that the bus no longer has the `stored` offset, so reading went on at `resumed`."""

    partition: Partition
    reason: GapReason
    stored: int
    resumed: int

    def __str__(self) -> str:
        topic, number = self.partition
        consequence = {
            "aged out": f"{self.resumed - self.stored} records were never read",
            "topic recreated": "any records that followed it were never read",
        }.get(self.reason, "the bus has lost records that it had acknowledged")
        return (
            f"gap in {topic} partition {number}: stored offset {self.stored}, {self.reason};"
            f" {consequence}; going on from offset {self.resumed}"
        )


class Batch(NamedTuple):
    """One partition's records. Store `position`, but only if `expected` is still stored.

    A batch without records still moves the position: past transaction markers, or over a gap.
    The first `repeats` records were handled before, though the store no longer shows it.
    """

    partition: Partition
    records: Sequence[Record]
    expected: Position | None
    position: Position
    gap: Gap | None = None
    repeats: int = 0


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


def lag(bus: Bus, topics: Collection[str], stored: StoredPositions) -> dict[Partition, int | None]:
    """How many records of each partition lie beyond its stored position. None if it is offline."""
    # Positions first: one read after the extents could lie past their end.
    positions = stored(list(bus.extents(topics, partial=True)))
    return {
        each: None
        if extent.is_offline
        else extent.end - resume(each, positions.get(each), extent)[0]
        for each, extent in bus.extents(topics, partial=True).items()
    }


class Feed:
    """Yields the records that follow the positions which `stored` returns.

    It asks for them again after a rebalance or an error, and every few seconds in case the store
    went back to an older state. Store the positions of one poll's batches before the next poll, or
    else call `rewind`.

    With `claim` it reads as one of the workers' group, and otherwise reads every partition. `claim`
    is called before the group is joined and as often as `stored`, and returns the store's name for
    the bus to remember. Only `poll` calls either function, and lets their errors through.

    A caller that stores records before it answers them keeps in `unanswered` each partition's
    first such offset. No record from there on counts as a repeat if the store steps back.
    """

    def __init__(
        self,
        bus: Bus,
        topics: Collection[str],
        stored: StoredPositions,
        claim: Callable[[], StoreName] | None = None,
    ) -> None:
        self.unanswered: Mapping[Partition, int] = {}
        self._bus = bus
        self._topics = topics
        self._stored = stored
        self._claim = claim
        self._store_name: StoreName | None = None
        self._consumer = bus.consumer(topics, grouped=claim is not None)
        self._progress = Progress()
        self._expected: dict[Partition, Position] = {}
        self._extents: dict[Partition, Extent] = {}
        self._unverified: dict[Partition, Fingerprint] = {}  # records that are being read again
        self._vanished: set[Fingerprint] = set()
        self._unmirrored: dict[Partition, Position] = {}
        self._placed = False
        self._next_check = self._next_claim = self._next_mirror = 0.0

    @property
    def assigned(self) -> list[Partition]:
        """The partitions being read, as of the last poll."""
        return list(self._extents)

    @property
    def offline(self) -> list[Partition]:
        """The assigned partitions that wait for a leader."""
        return [each for each, extent in self._extents.items() if extent.is_offline]

    @property
    def lag(self) -> int:
        """Unread records in the assigned partitions, as of a few seconds ago. Costs nothing."""
        return sum(
            max(0, extent.end - self._expected.get(partition, Position("", extent.begin)).offset)
            for partition, extent in self._extents.items()
        )

    def is_behind(self) -> bool:
        return self._consumer.is_behind()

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
        if self._placed:
            self._mirror(at_once=True)
        self._consumer.close()

    def _poll(self, timeout: float, limit: int) -> list[Batch]:
        if self._placed:
            self._mirror()
        if self._placed and self._claim and time.monotonic() >= self._next_claim:
            self._next_claim = inf
            self._store_name = self._claim()
        if self._placed and time.monotonic() >= self._next_check:
            self._placed = self._still_placed()
        if not self._placed and (gaps := self._place()):
            return gaps
        if not (self._extents or self._claim):
            self._placed = False  # waiting for the topic to appear
            timeout = min(timeout, 0.1)
        fetched = self._consumer.poll(min(timeout, CHECK_INTERVAL), limit)
        if fetched is None or not self._tails_hold(fetched):
            return self._place()
        unverified = len(self._unverified)
        batches = [batch for each in fetched if (batch := self._batch(each))]
        if not batches and len(self._unverified) < unverified:
            return self._poll(0, limit)  # Records that were only checked may have used the limit.
        return batches

    def _place(self) -> list[Batch]:
        """Seek to the stored positions. Returns an empty batch for each gap, to get it stored."""
        if self._claim:
            self._store_name = self._claim()
            self._bus.create_topics(self._topics)
            self._progress.recall(self._bus.mirrored(self._topics))
        assigned, was_offline = self._consumer.assigned(), self.offline
        self._expected = dict(self._stored(assigned))
        extents = self._bus.extents(self._topics, partial=True)
        self._extents = {each: extents[each] for each in assigned if each in extents}
        for partition in set(self.offline) - set(was_offline):
            log.warning("%s partition %d has no leader; reading on from the others", *partition)
        if any(self._progress.is_ahead_of(each, self._expected.get(each)) for each in assigned):
            log.warning(
                "the store has gone back to an older state; reading its lost events again. Repeat "
                "any import, restore, change of rules, pin or deletion of a site made since then"
            )
        self._unverified, self._unmirrored = {}, {}
        starts = {partition: self._start(partition) for partition in self._extents}
        self._consumer.seek({partition: offset for partition, (offset, _) in starts.items()})
        self._placed = True
        self._plan_checks()
        self._queue_all_mirrors()
        return [
            self._advance(gap.partition, [], gap.resumed, (), gap)
            for _, gap in starts.values()
            if gap
        ]

    def _start(self, partition: Partition) -> tuple[int | None, Gap | None]:
        """The offset to fetch from. Where it can be, that is a record read before, to check it."""
        stored, extent = self._expected.get(partition), self._extents[partition]
        if extent.is_offline:
            return None, None
        offset, gap = resume(partition, stored, extent)
        if stored is None or (gap and gap.reason != "past the end"):
            return offset, gap
        trail = [each for each in stored.trail if extent.begin <= each.offset < stored.offset]
        for record in trail:
            if record.offset < extent.end and record not in self._vanished:
                self._unverified[partition] = record
                return record.offset, None
        if trail or gap:
            return extent.begin, self._lost_tail(partition, extent.begin)
        return offset, None

    def _lost_tail(self, partition: Partition, resumed: int) -> Gap:
        stored = self._expected[partition].offset
        has_regrown = stored <= self._extents[partition].end
        return Gap(partition, "tail lost" if has_regrown else "past the end", stored, resumed)

    def _tails_hold(self, fetched: Sequence[Fetched]) -> bool:
        """Whether each partition that was read again began with the record that it had before."""
        vanished = {
            known
            for partition, records, _ in fetched
            if (known := self._unverified.get(partition))
            and not (records and _matches(records[0], known))
        }
        self._vanished |= vanished
        return not vanished

    def _plan_checks(self) -> None:
        """The two come apart, since records wait while either asks the bus."""
        now = time.monotonic()
        self._next_claim, self._next_check = now + CHECK_INTERVAL / 2, now + CHECK_INTERVAL

    def _still_placed(self) -> bool:
        """Check that the stored positions and the topics are unchanged. A fetch cannot tell."""
        self._plan_checks()
        if self._stored(self.assigned) != self._expected:
            return False
        extents = self._bus.extents(self._topics, partial=True)
        if {partition.topic for partition in extents} != set(self._topics):
            return False
        if not self._claim and extents.keys() != self._extents.keys():
            return False
        for partition, known in self._extents.items():
            now = extents.get(partition)
            if not now or (now.topic_id, now.is_offline) != (known.topic_id, known.is_offline):
                return False
            if not now.is_offline and resume(partition, self._expected.get(partition), now)[1]:
                return False
            self._extents[partition] = now
        self._queue_all_mirrors()
        return True

    def _queue_all_mirrors(self) -> None:
        """Also an idle partition is mirrored, so that the bus knows its store from the start."""
        for partition, extent in self._extents.items():
            if not extent.is_offline:
                start = Position(extent.topic_id, extent.begin)
                self._unmirrored[partition] = self._expected.get(partition, start)

    def _mirror(self, *, at_once: bool = False) -> None:
        """Mirror the positions that the caller has stored by now."""
        if not (self._store_name and self._unmirrored):
            return
        self._progress.reach(self._unmirrored, self.unanswered)
        if at_once or time.monotonic() >= self._next_mirror:
            self._next_mirror = time.monotonic() + MIRROR_INTERVAL
            self._consumer.mirror(self._progress.mirrors(self._store_name, self._unmirrored))
            self._unmirrored = {}

    def _batch(self, fetched: Fetched) -> Batch | None:
        partition, records, offset = fetched
        stored = self._expected.get(partition, Position("", 0))
        trail, gap = stored.trail, None
        if verified := self._unverified.pop(partition, None):
            records, trail = records[1:], trail[trail.index(verified) :]
            if trail != stored.trail or stored.offset > self._extents[partition].end:
                gap = self._lost_tail(partition, verified.offset + 1)
        if not (records or gap or offset > stored.offset):
            return None
        return self._advance(partition, records, offset, trail, gap)

    def _advance(
        self,
        partition: Partition,
        records: Sequence[Record],
        offset: int,
        trail: tuple[Fingerprint, ...],
        gap: Gap | None,
    ) -> Batch:
        """Make a batch, and expect the caller to store its position."""
        if gap:
            log.warning("%s", gap)
        if gap and gap.reason != "aged out":
            self._progress.forget(partition)
        if records:
            trail = _extended(trail, _fingerprint(records[-1]))
        position = Position(self._extents[partition].topic_id, offset, trail)
        before = self._expected.get(partition)
        self._expected[partition] = self._unmirrored[partition] = position
        repeats = self._progress.repeats(partition, position.topic_id, records)
        return Batch(partition, records, before, position, gap, repeats)


def _extended(trail: tuple[Fingerprint, ...], last: Fingerprint) -> tuple[Fingerprint, ...]:
    """Put `last` first. Of the earlier records, keep the oldest for each power of 4 in distance."""
    oldest = {((last.offset - each.offset).bit_length() + 1) // 2: each for each in trail}
    return last, *oldest.values()


def _matches(record: Record, last: Fingerprint) -> bool:
    """A record that `forget` has erased keeps only its place and its time."""
    is_erased = record.value is None and (record.offset, record.timestamp) == last[:2]
    return is_erased or _fingerprint(record) == last


def _fingerprint(record: Record) -> Fingerprint:
    checksum = zlib.crc32(record.value or b"", zlib.crc32(record.key or b""))
    return Fingerprint(record.offset, record.timestamp, checksum)
