"""Every call that reaches inside kafka-python. Check each one before allowing a newer version."""

import functools
import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka import errors
from kafka.net.compat import KafkaNetClient
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch
from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint, encode_varint


def construct(client_type: Callable[..., Any], config: dict[str, Any]) -> Any:
    """Make a client. A constructor that fails would leave its thread and sockets behind."""
    networks = []

    def open_network(**network_config: Any) -> Any:
        networks.append(KafkaNetClient(**network_config))
        return networks[-1]

    try:
        return client_type(**config, kafka_client=open_network)
    except errors.KafkaError:
        for network in networks:
            with suppress(errors.KafkaError, OSError, RuntimeError):
                network.close()
        gc.collect()  # refused sockets sit in reference cycles, and an outage makes many
        raise


def remember_rejoin(consumer: Any) -> None:
    """A join for added partitions that outlasts a poll is forgotten, unless it was asked for."""
    consumer._coordinator.request_rejoin()


def online_partitions(producer: Any, topic: str) -> list[int]:
    """The partitions that have a leader, by the producer's latest metadata."""
    return sorted(producer._metadata.available_partitions_for_topic(topic) or ())


@functools.lru_cache(maxsize=8192)
def varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


def enqueue_batch(producer: Any, partition: Any, encoded: bytes) -> Any:
    """Queue an encoded batch and return its future. Leaders and retries stay the producer's."""
    batch = ProducerBatch(partition, _Sealed(encoded))
    future = FutureRecordMetadata(batch.produce_future, 0, None, None, -1, -1, -1)
    accumulator = producer._accumulator
    with accumulator._tp_lock(partition):
        if accumulator._closed:
            raise errors.IllegalStateError("the producer is closed")
        accumulator._incomplete.add(batch)
        accumulator._batches[partition].append(batch)
    return future


class _Sealed:
    """Stands in for the producer's own builder of a batch, once that is full."""

    def __init__(self, encoded: bytes) -> None:
        self._encoded = encoded

    def buffer(self) -> bytes:
        return self._encoded

    def size_in_bytes(self) -> int:
        return len(self._encoded)

    def next_offset(self) -> int:
        """As if of one record, or the producer would split it without telling our future."""
        return 1

    def is_full(self) -> bool:
        return True

    def append(self, *_: object) -> None:
        """None says that there is no room."""

    def close(self) -> None:
        """It is closed from the start."""


def _read_record(batch: Any) -> Any:
    """Drop headers whose key is not UTF-8, on which the client would spin for ever."""
    try:
        return _read_whole_record(batch)
    except UnicodeDecodeError:
        return _read_without_headers(batch)


def _read_without_headers(batch: Any) -> Any:
    buffer = batch._buffer
    length, start = decode_varint(buffer, batch._pos)
    timestamp_delta, position = decode_varint(buffer, start + 1)  # past the attributes
    offset_delta, position = decode_varint(buffer, position)
    key, position = _read_bytes(buffer, position)
    value, _ = _read_bytes(buffer, position)
    batch._pos = start + length
    is_broker_time = batch.timestamp_type == batch.LOG_APPEND_TIME
    timestamp = batch.max_timestamp if is_broker_time else batch.first_timestamp + timestamp_delta
    offset = batch.base_offset + offset_delta
    return DefaultRecord(length, offset, timestamp, batch.timestamp_type, key, value, [])


def _read_bytes(buffer: bytearray, position: int) -> tuple[bytes | None, int]:
    length, start = decode_varint(buffer, position)
    return (None, start) if length < 0 else (bytes(buffer[start : start + length]), start + length)


_read_whole_record = DefaultRecordBatch._read_msg
DefaultRecordBatch._read_msg = _read_record
