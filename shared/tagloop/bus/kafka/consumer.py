"""Reading from Kafka, at offsets that the caller gives."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import kafka
from kafka import OffsetAndMetadata, TopicPartition, errors

from tagloop.bus.kafka.config import as_outage, close_quietly, connect, group_of
from tagloop.bus.kafka.patches import decode_whole_batches, remember_rejoin
from tagloop.bus.port import Bus, Fetched, Mirror, Partition
from tagloop.settings import Settings

ISOLATION = "read_committed"
JOIN_SECONDS = 3.0
POSITION_LOST = (
    errors.NoOffsetForPartitionError,
    errors.OffsetOutOfRangeError,
    errors.LogTruncationError,
)


class _Rebalances(kafka.ConsumerRebalanceListener):  # type: ignore[misc]
    """Notes rebalances. It runs on the client's heartbeat loop, so it must not block."""

    def __init__(self, client: Any = None) -> None:
        self._client = client
        self.joining, self.reassigned = True, False
        self.began = time.monotonic()

    def on_partitions_revoked(self, revoked: object) -> None:
        remember_rejoin(self._client)
        if not self.joining:
            self.joining, self.began = True, time.monotonic()

    def on_partitions_assigned(self, assigned: object) -> None:
        self.joining, self.reassigned = False, True


class KafkaConsumer:
    def __init__(
        self, bus: Bus, settings: Settings, topics: Collection[str], *, grouped: bool
    ) -> None:
        self._bus = bus
        self._settings = settings
        self._topics = list(topics)
        self._grouped = grouped
        self._client: Any = None
        self._rebalances = _Rebalances()
        self._offsets: dict[Partition, int | None] = {}
        self._was_full = False

    def assigned(self) -> list[Partition]:
        if not self._grouped:
            return list(self._bus.extents(self._topics, partial=True))
        return sorted(Partition(*each) for each in self._connected().assignment())

    def seek(self, offsets: Mapping[Partition, int | None]) -> None:
        client = self._connected()
        with as_outage(self._settings, self.close):
            if not self._grouped and set(offsets) != client.assignment():
                client.assign([TopicPartition(*each) for each in offsets])
            for partition in client.assignment() & offsets.keys():
                offset, own = offsets[Partition(*partition)], TopicPartition(*partition)
                client.seek(own, offset or 0)
                (client.pause if offset is None else client.resume)(own)
        self._offsets = dict(offsets)
        self._rebalances.reassigned = False

    def poll(self, timeout: float, limit: int) -> list[Fetched] | None:
        client = self._connected()
        with as_outage(self._settings, self.close):
            try:
                polled = client.poll(timeout * 1000, limit)
                if self._grouped and self._rebalances.joining:
                    return None if self._join(client) else []
                if self._rebalances.reassigned or client.assignment() != self._offsets.keys():
                    return None
                fetched = [
                    Fetched(Partition(*each), records, records[-1].offset + 1)
                    for each, records in polled.items()
                ] or self._passed_markers(client)
            except POSITION_LOST:
                return None
        self._offsets.update((each.partition, each.next_offset) for each in fetched)
        self._was_full = sum(map(len, polled.values())) == limit
        return fetched

    def is_behind(self) -> bool:
        if self._client is None or self._was_full:
            return self._was_full
        with suppress(errors.IllegalStateError):  # A partition has just been taken away.
            for partition, offset in self._offsets.items():
                end = self._client.highwater(TopicPartition(*partition))
                if offset is not None and (end is None or end > offset):
                    return True
        return False

    def mirror(self, mirrors: Mapping[Partition, Mirror]) -> None:
        if self._client and not self._rebalances.joining:
            with suppress(errors.KafkaError):
                self._client.commit_async(
                    {TopicPartition(*each): OffsetAndMetadata(*mirrors[each]) for each in mirrors}
                )

    def close(self) -> None:
        if self._client:
            close_quietly(self._client.close, autocommit=False, timeout_ms=2_000)
            self._client = None

    def _join(self, client: Any) -> bool:
        """A join that ends between two polls is begun again, so do nothing else meanwhile."""
        deadline = time.monotonic() + JOIN_SECONDS
        while self._rebalances.joining and time.monotonic() < deadline:
            client.poll(300, 1)
        # A worker that hung here would look healthy, and read nothing.
        patience = 2 * self._settings.group_timeout + JOIN_SECONDS
        if self._rebalances.joining and time.monotonic() > self._rebalances.began + patience:
            raise errors.KafkaTimeoutError(f"not in the workers' group after {patience:.0f} s")
        return not self._rebalances.joining

    def _passed_markers(self, client: Any) -> list[Fetched]:
        """Transaction markers and aborted records take offsets, but no poll returns them."""
        return [
            Fetched(each, [], position)
            for each, offset in self._offsets.items()
            if offset is not None
            and (position := client.position(TopicPartition(*each), 0) or 0) > offset
        ]

    def _connected(self) -> Any:
        if self._client is None:
            timeout_ms = int(self._settings.group_timeout * 1000)
            self._client = connect(
                kafka.KafkaConsumer,
                self._settings,
                group_id=group_of(self._settings) if self._grouped else None,
                session_timeout_ms=timeout_ms,
                heartbeat_interval_ms=min(1_000, timeout_ms // 4),
                enable_auto_commit=False,
                auto_offset_reset="none",
                isolation_level=ISOLATION,
                # A fetch that waits on quiet partitions holds up the next one, for a busy one.
                fetch_max_wait_ms=100,
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )
            decode_whole_batches(self._client)
            self._offsets = {}
            if self._grouped:
                self._rebalances = _Rebalances(self._client)
                self._client.subscribe(self._topics, listener=self._rebalances)
        return self._client
