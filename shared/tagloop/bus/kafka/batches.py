"""Encoding many messages as one Kafka record batch, and choosing their partitions.

kafka-python does both for one record at a time, at about the cost of a prediction.
"""

import functools
import random
import struct
import time
from collections.abc import Sequence

from crc32c import crc32c

from tagloop.bus.kafka.patches import varint
from tagloop.bus.port import Message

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
    for message in messages:
        key = message[0]
        shares[keyless if key is None else _murmur2(key) % partitions].append(message)
    return shares


def record_batch(messages: Sequence[Message]) -> bytes:
    """Encode the messages without compression or headers, all stamped with the current time."""
    now, count = int(time.time() * 1000), len(messages)
    parts = [_HEADER.pack(0, count - 1, now, now, -1, -1, -1, count)]
    for offset, (key, value) in enumerate(messages):
        record = b"\0\0%b%b%b%b%b\0" % (
            varint(offset),
            varint(-1 if key is None else len(key)),
            key or b"",
            varint(-1 if value is None else len(value)),
            value or b"",
        )
        parts += varint(len(record)), record
    body = b"".join(parts)
    return _FRAME.pack(0, _FRAME_BYTES_COUNTED + len(body), 0, _VERSION, crc32c(body)) + body


@functools.lru_cache
def _words(count: int) -> struct.Struct:
    return struct.Struct(f"<{count}I")


def _murmur2(key: bytes) -> int:
    digest = _SEED ^ len(key)
    for word in _words(len(key) // 4).unpack_from(key):
        word = word * _MIX & _WORD
        digest = (digest * _MIX ^ (word ^ word >> 24) * _MIX) & _WORD
    if rest := len(key) % 4:
        digest = (digest ^ int.from_bytes(key[-rest:], "little")) * _MIX & _WORD
    digest = (digest ^ digest >> 13) * _MIX & _WORD
    return (digest ^ digest >> 15) & 0x7FFFFFFF
