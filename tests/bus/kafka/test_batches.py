"""Our batches and partitions, against kafka-python's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.errors import CorruptRecordError
from kafka.partitioner.default import murmur2
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from tagloop.bus.kafka.batches import by_partition, record_batch, records_in
from tagloop.bus.port import Record

parts = st.none() | st.binary(max_size=80) | st.integers(0, 20_000).map(bytes)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(parts, parts), min_size=1, max_size=10), st.sampled_from([1, 70]))
def test_a_batch_has_the_bytes_that_the_client_would_write(messages, repeats):
    messages *= repeats
    encoded = record_batch(messages)
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, batch_size=2**30)
    timestamp = DefaultRecordBatch(encoded).first_timestamp
    for offset, (key, value) in enumerate(messages):
        builder.append(offset, timestamp, key, value, [])
    assert encoded == builder.build()


def built(rows):
    builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, batch_size=2**30)
    for row in rows:
        builder.append(*row)
    encoded = bytes(builder.build())
    return DefaultRecordBatch(encoded), encoded[DefaultRecordBatch.HEADER_STRUCT.size :]


headers = st.lists(st.tuples(st.text(max_size=5), parts), max_size=2)
records = st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 2**42), parts, parts, headers)


@settings(derandomize=True, deadline=None)
@given(st.lists(records, min_size=1, max_size=10))
def test_what_the_client_writes_is_read_back(rows):
    assert records_in(*built(rows), "topic", 3) == [Record("topic", 3, *row[:4]) for row in rows]


def test_a_batch_that_is_cut_short_or_runs_on_is_refused():
    batch, body = built([(n, 5, b"key", b"value" * 40, []) for n in range(2)])
    for spoiled in [body + b"\0", *(body[:length] for length in range(len(body)))]:
        with pytest.raises(CorruptRecordError):
            records_in(batch, spoiled, "topic", 0)


alike = st.integers(0, 40).flatmap(lambda n: st.lists(st.binary(min_size=n, max_size=n)))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=40)) | alike, st.integers(1, 1000))
def test_keys_go_where_the_client_would_put_them(keys, partitions):
    messages = [(key, b"%d" % place) for place, key in enumerate(keys)]
    assert by_partition(messages, partitions) == [
        [each for each in messages if (murmur2(each[0]) & 0x7FFFFFFF) % partitions == number]
        for number in range(partitions)
    ]
