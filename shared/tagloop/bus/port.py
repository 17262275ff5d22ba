"""What tagloop needs of a message bus.

Every method raises `UnavailableError` when the bus cannot serve, and may be called again later.
It raises `RefusedError` when the bus would go on refusing, such as for a missing permission.
Programs read through `Feed` or `TopicReader`, which stand above this port.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

from msgspec import Struct

from tagloop.errors import InputError

# Well above the limit on an event, so that an oversize event reaches a worker and gets a reason.
# With its framing a record fits in 8 MiB, which is the most that some managed Kafkas allow.
MAX_BATCH_BYTES = 8 * 2**20
MAX_RECORD_BYTES = MAX_BATCH_BYTES - 4096

type Message = tuple[bytes | None, bytes | None]  # key and value


class Partition(NamedTuple):
    topic: str
    number: int


class Fingerprint(NamedTuple):
    """Enough of a record to tell it from another that takes its offset."""

    offset: int
    timestamp: int
    checksum: int


class Position(NamedTuple):
    """The next offset to read. The topic's id tells a recreated topic from its predecessor.

    `trail` has the last record that was read, and then a few earlier ones at growing distances. If
    the partition no longer has the first, it has lost its tail, and the others show how much.
    """

    topic_id: str
    offset: int
    trail: tuple[Fingerprint, ...] = ()


class Mirror(NamedTuple):
    """The bus's copy of a stored offset, with a short text that the bus keeps beside it."""

    offset: int
    note: str


class Extent(NamedTuple):
    """A partition holds the offsets from `begin` up to, but without, `end`."""

    topic_id: str
    begin: int
    end: int

    @property
    def is_offline(self) -> bool:
        """Whether the partition has no leader now, so that its offsets are unknown."""
        return self.end < 0


class Record(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int  # milliseconds since the epoch
    key: bytes | None
    value: bytes | None  # A record whose value is None is called a tombstone.


class Fetched(NamedTuple):
    """One partition's records, in order. There are none if only transaction markers came."""

    partition: Partition
    records: Sequence[Record]
    next_offset: int


class Consumer(Protocol):
    """Reads partitions from offsets that the caller gives. It is not thread-safe."""

    def assigned(self) -> list[Partition]:
        """The partitions that are this consumer's to read now."""

    def seek(self, offsets: Mapping[Partition, int | None]) -> None:
        """Read on from these offsets, dropping what was fetched ahead. None pauses a partition."""

    def poll(self, timeout: float, limit: int) -> list[Fetched] | None:
        """Wait up to `timeout` seconds for at most `limit` records, of committed transactions.

        None means that the assignment changed or an offset left its partition's extent: seek
        every assigned partition before the next poll.
        """

    def is_behind(self) -> bool:
        """Whether records are known to be waiting that the last poll did not return."""

    def mirror(self, mirrors: Mapping[Partition, Mirror]) -> None:
        """Tell the bus how far the group has got, for lag tools and retention. Best effort."""

    def close(self) -> None:
        """Leave the group. Never raises."""


class Bus(Protocol):
    """Creates, measures and appends to topics. Threads may share one bus."""

    def create_topics(self, topics: Collection[str]) -> None:
        """Create any of these topics that do not exist yet."""

    def extents(self, topics: Collection[str], *, partial: bool = False) -> dict[Partition, Extent]:
        """Return the extent of every partition, leaving out topics that do not exist.

        A partition that is offline is an outage, unless the caller accepts a `partial` answer.
        """

    def topic_ids(self, topics: Collection[str]) -> list[str]:
        """The ids of those topics that exist, sorted. This costs less than their extents."""

    def mirrored(self, topics: Collection[str]) -> dict[Partition, Mirror]:
        """Return what the workers' group last mirrored, for the partitions that have had any."""

    def publish(self, messages: Mapping[str, Sequence[Message]]) -> None:
        """Append to each topic, creating it if missing, and return once all is acknowledged.

        Messages with one key keep their order, except that another partition stands in for one
        that is offline. After `UnavailableError` any of them may have been written. A message over
        the size limit raises `InputError`.
        """

    def consumer(self, topics: Collection[str], *, grouped: bool) -> Consumer:
        """A `grouped` consumer shares the partitions with the workers; any other reads all."""

    def close(self) -> None:
        """Close the connections. This never raises."""


def size_of(messages: Iterable[Message]) -> int:
    return sum(map(len, filter(None, chain.from_iterable(messages))))


def check_sizes(messages: Mapping[str, Sequence[Message]]) -> None:
    for topic, topic_messages in messages.items():
        if size_of(topic_messages) > MAX_RECORD_BYTES:
            size = max(size_of([message]) for message in topic_messages)
            if size > MAX_RECORD_BYTES:
                raise InputError(
                    f"{topic}: a record of {size:,} bytes is over {MAX_RECORD_BYTES:,}"
                )
