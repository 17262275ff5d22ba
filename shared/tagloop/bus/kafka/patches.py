"""Every call that reaches inside kafka-python. Check each one before allowing a newer version."""

import gc
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from kafka import errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.net.transport import KafkaTCPTransport
from kafka.producer.future import FutureRecordMetadata
from kafka.producer.producer_batch import ProducerBatch

from tagloop.bus.kafka.batches import records_in
from tagloop.bus.port import Record

READ_BYTES = 64 * 1024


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


def decode_whole_batches(consumer: Any) -> None:
    """This also spares the client any header whose key is not UTF-8, on which it would spin."""
    consumer._fetcher.PartitionRecords = _PartitionRecords


class _PartitionRecords(Fetcher.PartitionRecords):  # type: ignore[misc]
    """The committed records among those that one fetch has brought for a partition."""

    next_fetch_offset: int

    def take(self, n: int | None = None) -> Any:
        if records := super().take(n):
            self.next_fetch_offset = max(self.next_fetch_offset, records[-1].offset + 1)
        return records

    def _unpack_records(self, partition: Any, batches: Any, *_: object) -> Iterator[Record]:
        topic, number = partition
        for batch in batches:
            if not batch.validate_crc():
                raise errors.CorruptRecordError(f"{partition} has a batch that fails its checksum")
            if batch.magic < 2:  # from before Kafka 0.11
                for each in batch:
                    timestamp = each.timestamp or -1
                    yield Record(topic, number, each.offset, timestamp, each.key, each.value)
                continue
            self.leader_epoch = batch.leader_epoch
            if self._is_committed(batch):
                batch._maybe_uncompress()
                yield from records_in(
                    batch, bytes(memoryview(batch._buffer)[batch._pos :]), topic, number
                )
            self.next_fetch_offset = max(self.next_fetch_offset, batch.next_offset)
        self.drain()

    def _is_committed(self, batch: Any) -> bool:
        if batch.has_producer_id():
            self._consume_aborted_transactions_up_to(batch.last_offset)
            if self._contains_abort_marker(batch):
                self.aborted_producer_ids.discard(batch.producer_id)
        return not (batch.is_control_batch or self._is_batch_aborted(batch))


def _receive(transport: Any) -> tuple[bytes, Exception | None]:
    """Read a plain socket in large pieces. The client's 4 kB each cost a wait for the GIL."""
    pieces = []
    with suppress(OSError):  # The client's own read then meets the same error, or the end.
        while len(piece := transport._sock.recv(READ_BYTES)) == READ_BYTES:
            pieces.append(piece)
        pieces.append(piece)
    rest, error = _receive_the_rest(transport)
    return b"".join([*pieces, rest]), error


_receive_the_rest = KafkaTCPTransport._sock_recv
KafkaTCPTransport._sock_recv = _receive
