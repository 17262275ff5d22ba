"""Our batches and partitions, against kafka-python's own."""

from hypothesis import given, settings
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from tagloop.bus.kafka.batches import by_partition, record_batch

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


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(max_size=40)), st.integers(1, 1000))
def test_keys_go_where_the_client_would_put_them(keys, partitions):
    messages = [(key, b"%d" % place) for place, key in enumerate(keys)]
    assert by_partition(messages, partitions) == [
        [each for each in messages if (murmur2(each[0]) & 0x7FFFFFFF) % partitions == number]
        for number in range(partitions)
    ]
