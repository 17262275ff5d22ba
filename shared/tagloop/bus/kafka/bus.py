"""Creating and measuring Kafka topics, and publishing to them."""

import threading
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.protocol.consumer import OffsetSpec

from tagloop.bus.kafka.config import as_outage, close_quietly, connect, group_of
from tagloop.bus.kafka.consumer import ISOLATION, KafkaConsumer
from tagloop.bus.kafka.producer import BATCH_BYTES, send
from tagloop.bus.port import (
    MAX_BATCH_BYTES,
    Consumer,
    Extent,
    Message,
    Mirror,
    Partition,
    check_sizes,
)
from tagloop.errors import UnavailableError
from tagloop.settings import Settings

COORDINATOR_IS_CHANGING = (
    errors.CoordinatorLoadInProgressError,
    errors.CoordinatorNotAvailableError,
    errors.NotCoordinatorError,
)


class KafkaBus:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin: Any = None
        self._admin_lock = threading.Lock()
        self._producer: Any = None
        self._producer_lock = threading.Lock()
        self._existing: set[str] = set()

    def create_topics(self, topics: Collection[str]) -> None:
        with self._admin_lock, as_outage(self._settings, self._close_admin):
            if missing := set(topics) - {topic["name"] for topic in self._describe(topics)}:
                self._create(missing, self._settings.replicas)
        self._existing.update(topics)

    def extents(self, topics: Collection[str], *, partial: bool = False) -> dict[Partition, Extent]:
        with self._admin_lock, as_outage(self._settings, self._close_admin):
            extents, online = {}, []
            for topic in self._describe(topics):
                for described in topic["partitions"]:
                    partition = Partition(topic["name"], described["partition_index"])
                    extents[partition] = Extent(str(topic.get("topic_id")), -1, -1)
                    if described["leader_id"] >= 0:
                        online.append(TopicPartition(*partition))
            begins, ends = (
                self._admin.list_partition_offsets(dict.fromkeys(online, spec), ISOLATION)
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        for partition, (topic_id, _, _) in extents.items():
            if partition in ends:
                extents[partition] = Extent(
                    topic_id, begins[partition].offset, ends[partition].offset
                )
            elif not partial:
                raise UnavailableError(
                    f"{partition.topic} partition {partition.number} has no leader"
                )
        return dict(sorted(extents.items()))

    def topic_ids(self, topics: Collection[str]) -> list[str]:
        with self._admin_lock, as_outage(self._settings, self._close_admin):
            return sorted({str(topic.get("topic_id")) for topic in self._describe(topics)})

    def mirrored(self, topics: Collection[str]) -> dict[Partition, Mirror]:
        group = group_of(self._settings)
        with self._admin_lock, as_outage(self._settings, self._close_admin):
            offsets = self._group_offsets(group)
        return {
            Partition(*each): Mirror(committed.offset, committed.metadata or "")
            for each, committed in offsets.items()
            if each.topic in topics and committed.offset >= 0
        }

    def publish(self, messages: Mapping[str, Sequence[Message]]) -> None:
        check_sizes(messages)
        if not self._existing.issuperset(messages):
            self.create_topics(list(messages))
        producer = self._connected_producer()
        with as_outage(self._settings, lambda: self._close_producer(producer)):
            send(producer, messages, 2 * self._settings.send_timeout)

    def consumer(self, topics: Collection[str], *, grouped: bool) -> Consumer:
        return KafkaConsumer(self, self._settings, topics, grouped=grouped)

    def close(self) -> None:
        self._close_producer(self._producer)
        with self._admin_lock:
            self._close_admin()

    def _describe(self, topics: Collection[str]) -> list[dict[str, Any]]:
        """The metadata of those topics that exist."""
        described = self._connected_admin().describe_topics(list(topics))
        for topic in described:
            error = errors.for_code(topic["error_code"])
            if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
                raise error(topic["name"])
        return [topic for topic in described if not topic["error_code"]]

    def _group_offsets(self, group: str) -> Any:
        """Waits while the group's coordinator is chosen, as it is on a new cluster."""
        deadline = time.monotonic() + self._settings.send_timeout
        while True:
            try:
                return self._connected_admin().list_group_offsets(group)[group]
            except errors.GroupAuthorizationFailedError:
                raise errors.GroupAuthorizationFailedError(group) from None
            except COORDINATOR_IS_CHANGING:
                if time.monotonic() > deadline:
                    raise
                self._close_admin()  # it remembers the coordinator
                time.sleep(0.1)

    def _create(self, topics: Collection[str], replicas: int) -> None:
        """Create topics with this many replicas, or with as many as there are brokers."""
        layout = {
            "num_partitions": self._settings.partitions,
            "replication_factor": replicas,
            "configs": {"max.message.bytes": str(MAX_BATCH_BYTES)},
        }
        created = self._admin.create_topics(dict.fromkeys(topics, layout), raise_errors=False)
        for topic in created["topics"]:
            error = errors.for_code(topic["error_code"])
            if error is errors.InvalidReplicationFactorError and replicas > 1:
                return self._create(topics, replicas - 1)
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(f"cannot create {topic['name']}: {topic['error_message']}")
        self._admin.wait_for_topics(topics)

    def _connected_admin(self) -> Any:
        self._admin = self._admin or connect(KafkaAdminClient, self._settings)
        return self._admin

    def _connected_producer(self) -> Any:
        timeout_ms = int(self._settings.send_timeout * 1000)
        with self._producer_lock:
            self._producer = self._producer or connect(
                KafkaProducer,
                self._settings,
                acks="all",
                # A repeat is harmless here, and without idempotence every send ends by its
                # deadline. One request at a time keeps the order.
                enable_idempotence=False,
                max_in_flight_requests_per_connection=1,
                delivery_timeout_ms=timeout_ms,
                max_block_ms=timeout_ms,
                linger_ms=timeout_ms // 4,  # `flush` sends
                batch_size=BATCH_BYTES,
                max_request_size=MAX_BATCH_BYTES,
                allow_auto_create_topics=False,
                metrics_enabled=False,
            )
            return self._producer

    def _close_producer(self, producer: Any) -> None:
        with self._producer_lock:
            if producer is None or producer is not self._producer:
                return
            self._producer = None
            self._existing = set()
        close_quietly(producer.close, timeout=self._settings.send_timeout)

    def _close_admin(self) -> None:
        if self._admin:
            close_quietly(self._admin.close)
            self._admin = None
