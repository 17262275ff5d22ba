"""Sending through kafka-python's producer, in record batches that are made beforehand."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kafka import TopicPartition, errors

from tagloop.bus.kafka.batches import by_partition, record_batch
from tagloop.bus.kafka.patches import enqueue_batch, online_partitions
from tagloop.bus.port import Message, size_of
from tagloop.errors import InputError, RefusedError

BATCH_BYTES = 256 * 1024
_RECORD_OVERHEAD = 16


def send(producer: Any, messages: Mapping[str, Sequence[Message]], timeout: float) -> None:
    """Return once all is acknowledged. A partition has one batch under way, which keeps order."""
    queues = {
        TopicPartition(topic, number): deque(_batches(share))
        for topic, topic_messages in messages.items()
        if topic_messages
        for number, share in _shares(producer, topic, topic_messages).items()
    }
    while queues := {partition: queue for partition, queue in queues.items() if queue}:
        futures = [_enqueue(producer, partition, queue[0]) for partition, queue in queues.items()]
        producer.flush(timeout)  # returns normally when sends have failed, so look at each
        for (partition, queue), future in zip(queues.items(), futures, strict=True):
            batch = queue.popleft()
            try:
                future.get(timeout)
            except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError) as error:
                if len(batch) == 1:
                    cause = f"{partition.topic} refused a record: over max.message.bytes"
                    raise InputError(cause) from error
                queue.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
            except errors.InvalidRecordError as error:
                raise RefusedError(
                    f"{partition.topic} refused a record as invalid. A compacted topic takes none "
                    "without a key: set its cleanup.policy to delete"
                ) from error


def _shares(producer: Any, topic: str, messages: Sequence[Message]) -> dict[int, list[Message]]:
    """The messages by partition. One without a leader hands its share to one that has a leader."""
    by_key = by_partition(messages, len(producer.partitions_for(topic)))
    online = online_partitions(producer, topic)
    shares: dict[int, list[Message]] = {}
    for number, share in enumerate(by_key):
        target = online[number % len(online)] if online and number not in online else number
        shares.setdefault(target, []).extend(share)
    return shares


def _batches(messages: list[Message]) -> Iterator[list[Message]]:
    if len(messages) > 1 and size_of(messages) + _RECORD_OVERHEAD * len(messages) > BATCH_BYTES:
        yield from _batches(messages[: len(messages) // 2])
        yield from _batches(messages[len(messages) // 2 :])
    elif messages:
        yield messages


def _enqueue(producer: Any, partition: TopicPartition, messages: list[Message]) -> Any:
    if len(messages) == 1 and messages[0] != (None, None):
        ((key, value),) = messages  # the producer joins it with other threads' single messages
        return producer.send(partition.topic, value, key, partition=partition.partition)
    return enqueue_batch(producer, partition, record_batch(messages))
