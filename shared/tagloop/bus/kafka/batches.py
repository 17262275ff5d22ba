"""Kafka's record batches, encoded and decoded whole, and the partitions of many keys at once.

kafka-python does all that for one record at a time, at about the cost of a prediction.
"""

import functools
import random
import struct
import time
from collections.abc import Sequence
from typing import Any

from crc32c import crc32c
from kafka.errors import CorruptRecordError
from kafka.record.util import encode_varint

from tagloop.bus.port import Message, Record

_FRAME = struct.Struct(">qiibI")  # offset, length from the next field on, epoch, version, checksum
# Attributes, last offset, first and last timestamp, three fields of a transaction, record count.
_HEADER = struct.Struct(">hiqqqhii")
_VERSION = 2
_FRAME_BYTES_COUNTED = 9
_MIX, _SEED, _WORD = 0x5BD1E995, 0x9747B28C, 0xFFFFFFFF


def by_partition(messages: Sequence[Message], partitions: int) -> list[list[Message]]:
    """Split messages by key as Java's client does. Those without a key stay together."""
    shares: list[list[Message]] = [[] for _ in range(partitions)]
    keyless = random.randrange(partitions)
    digests = _digests([key for key, _ in messages if key is not None])
    for message in messages:
        key = message[0]
        shares[keyless if key is None else digests[key] % partitions].append(message)
    return shares


def record_batch(messages: Sequence[Message]) -> bytes:
    """Encode the messages without compression or headers, all stamped with the current time."""
    now, count = int(time.time() * 1000), len(messages)
    parts = [_HEADER.pack(0, count - 1, now, now, -1, -1, -1, count)]
    varint, join = _varint, b"".join
    for offset, (key, value) in enumerate(messages):
        key_size = varint(-1 if key is None else len(key))
        value_size = varint(-1 if value is None else len(value))
        record = join(
            (b"\0\0", varint(offset), key_size, key or b"", value_size, value or b"", b"\0")
        )
        parts += varint(len(record)), record
    body = join(parts)
    return _FRAME.pack(0, _FRAME_BYTES_COUNTED + len(body), 0, _VERSION, crc32c(body)) + body


def records_in(batch: Any, body: bytes, topic: str, partition: int) -> list[Record]:
    """Decode the expanded `body` of one of kafka-python's batches. Headers are passed over."""
    first_offset, first_time = batch.base_offset, batch.first_timestamp
    broker_time = batch.max_timestamp if batch.timestamp_type == batch.LOG_APPEND_TIME else None
    records, end, read = [], 0, _read_varint
    try:
        for _ in range(batch.records_count):
            length, at = read(body, end)
            end = at + length
            delay, at = read(body, at + 1)  # past the attributes
            place, at = read(body, at)
            size, at = read(body, at)
            key = None if size < 0 else body[at : (at := at + size)]
            size, at = read(body, at)
            value = None if size < 0 else body[at : (at := at + size)]
            if at >= end:
                raise IndexError
            timestamp = broker_time or first_time + delay
            records.append(Record(topic, partition, first_offset + place, timestamp, key, value))
    except IndexError:
        end = -1
    if end != len(body):
        raise CorruptRecordError(f"{topic} has a malformed batch at offset {first_offset}")
    return records


@functools.lru_cache(maxsize=8192)
def _varint(number: int) -> bytes:
    encoded = bytearray()
    encode_varint(number, encoded.append)
    return bytes(encoded)


def _read_varint(body: bytes, at: int) -> tuple[int, int]:
    """A number, and where it ends."""
    number = byte = body[at]
    scale = 1
    while byte > 127:
        at += 1
        byte, scale = body[at], scale * 128
        number += (byte - 1) * scale  # This also takes off the mark of the byte before.
    return ~(number >> 1) if number & 1 else number >> 1, at + 1


def _digests(keys: Sequence[bytes]) -> dict[bytes, int]:
    by_length: dict[int, list[bytes]] = {}
    for key in keys:
        by_length.setdefault(len(key), []).append(key)
    digests: dict[bytes, int] = {}
    for alike in by_length.values():
        digests.update(zip(alike, _murmur2(alike), strict=True))
    return digests


def _murmur2(keys: Sequence[bytes]) -> Sequence[int]:
    """Hash keys of one length side by side, each in 64 bits of one long integer.

    A product of two 32-bit words fits there, so no key's arithmetic reaches its neighbour.
    """
    count, length, joined = len(keys), len(keys[0]), b"".join(keys)
    ones = int.from_bytes(b"\1\0\0\0\0\0\0\0" * count, "little")
    mask = _WORD * ones

    def word_at(start: int) -> int:
        lanes = bytearray(8 * count)
        for place in range(start, min(start + 4, length)):
            lanes[place - start :: 8] = joined[place::length]
        return int.from_bytes(lanes, "little")

    digest = (_SEED ^ length) * ones
    for start in range(0, length - 3, 4):
        word = word_at(start) * _MIX & mask
        digest = (digest * _MIX ^ ((word ^ word >> 24) & mask) * _MIX) & mask
    if rest := length % 4:
        digest = (digest ^ word_at(length - rest)) * _MIX & mask
    digest = ((digest ^ digest >> 13) & mask) * _MIX & mask
    digest = (digest ^ digest >> 15) & 0x7FFFFFFF * ones
    return struct.unpack(f"<{count}Q", digest.to_bytes(8 * count, "little"))
