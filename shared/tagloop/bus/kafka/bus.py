"""Creating and measuring Kafka topics, and publishing to them."""

import threading
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition, errors
from kafka.protocol.consumer import OffsetSpec

from tagloop.bus.kafka.config import as_outage, close_quietly, connect
from tagloop.bus.kafka.consumer import ISOLATION, KafkaConsumer
from tagloop.bus.kafka.producer import BATCH_BYTES, send
from tagloop.bus.port import MAX_RECORD_BYTES, Consumer, Extent, Message, Partition, check_sizes
from tagloop.settings import Settings

MAX_BATCH_BYTES = MAX_RECORD_BYTES + 4096  # a record and its framing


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
                self._create(missing)
        self._existing.update(topics)

    def extents(self, topics: Collection[str]) -> dict[Partition, Extent]:
        with self._admin_lock, as_outage(self._settings, self._close_admin):
            topic_ids = {
                TopicPartition(topic["name"], partition["partition_index"]): topic.get("topic_id")
                for topic in self._describe(topics)
                for partition in topic["partitions"]
            }
            begins, ends = (
                self._admin.list_partition_offsets(dict.fromkeys(topic_ids, spec), ISOLATION)
                for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return {
            Partition(*each): Extent(str(topic_id), begins[each].offset, ends[each].offset)
            for each, topic_id in sorted(topic_ids.items())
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
        self._admin = self._admin or connect(KafkaAdminClient, self._settings)
        described = self._admin.describe_topics(list(topics))
        for topic in described:
            error = errors.for_code(topic["error_code"])
            if error not in (errors.NoError, errors.UnknownTopicOrPartitionError):
                raise error(topic["name"])
        return [topic for topic in described if not topic["error_code"]]

    def _create(self, topics: Collection[str]) -> None:
        layout = {
            "num_partitions": self._settings.partitions,
            "configs": {"max.message.bytes": str(MAX_BATCH_BYTES)},
        }
        created = self._admin.create_topics(dict.fromkeys(topics, layout), raise_errors=False)
        for topic in created["topics"]:
            error = errors.for_code(topic["error_code"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(f"cannot create {topic['name']}: {topic['error_message']}")
        self._admin.wait_for_topics(topics)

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
