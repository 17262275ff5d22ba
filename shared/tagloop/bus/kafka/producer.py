"""Sending through kafka-python's producer, in record batches that are made beforehand."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kafka import TopicPartition, errors

from tagloop.bus.kafka.batches import by_partition, record_batch
from tagloop.bus.kafka.patches import enqueue_batch
from tagloop.bus.port import Message
from tagloop.errors import InputError

BATCH_BYTES = 256 * 1024
_RECORD_OVERHEAD = 16


def send(producer: Any, messages: Mapping[str, Sequence[Message]], timeout: float) -> None:
    """Return once all is acknowledged. A partition has one batch under way, which keeps order."""
    queues = {
        TopicPartition(topic, number): deque(_batches(share))
        for topic, topic_messages in messages.items()
        if topic_messages
        for number, share in enumerate(
            by_partition(topic_messages, len(producer.partitions_for(topic)))
        )
    }
    while queues := {partition: queue for partition, queue in queues.items() if queue}:
        futures = [_enqueue(producer, partition, queue[0]) for partition, queue in queues.items()]
        producer.flush(timeout)  # returns normally when sends have failed, so look at each
        for queue, future in zip(queues.values(), futures, strict=True):
            batch = queue.popleft()
            try:
                future.get(timeout)
            except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError) as error:
                if len(batch) == 1:
                    raise InputError("Kafka refused a record: over max.message.bytes") from error
                queue.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])


def _batches(messages: list[Message]) -> Iterator[list[Message]]:
    first = size = 0
    for place, (key, value) in enumerate(messages):
        own = len(key or b"") + len(value or b"") + _RECORD_OVERHEAD
        if size and size + own > BATCH_BYTES:
            yield messages[first:place]
            first, size = place, 0
        size += own
    if size:
        yield messages[first:]


def _enqueue(producer: Any, partition: TopicPartition, messages: list[Message]) -> Any:
    if len(messages) == 1 and messages[0] != (None, None):
        ((key, value),) = messages  # the producer joins it with other threads' single messages
        return producer.send(partition.topic, value, key, partition=partition.partition)
    return enqueue_batch(producer, partition, record_batch(messages))
