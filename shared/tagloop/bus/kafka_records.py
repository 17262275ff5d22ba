"""A repair to kafka-python, which spins for ever on a header whose key is not UTF-8."""

from typing import Any

from kafka.record.default_records import DefaultRecord, DefaultRecordBatch
from kafka.record.util import decode_varint

_read_whole_record = DefaultRecordBatch._read_msg


def skip_headers() -> None:
    """From now on, give a record with such a header no headers at all. tagloop reads none."""
    DefaultRecordBatch._read_msg = _read_record


def _read_record(batch: Any) -> Any:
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
