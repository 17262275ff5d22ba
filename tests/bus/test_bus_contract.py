"""What both adapters promise, seen through `Feed` and `TopicReader`."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.following import Follower, keyed, read_all
from tagloop.bus import MAX_RECORD_BYTES, Feed, TopicReader, lag, open_bus
from tagloop.errors import InputError
from testbed.waiting import wait_for


@pytest.fixture
def bus(settings):
    with closing(open_bus(settings)) as bus:
        yield bus


@pytest.fixture
def topic(settings):
    return settings.topics.questions


def test_bytes_come_back_as_they_were_sent(bus, topic):
    messages = [(b"a", b"\xff\x00 not text"), (None, b"no key"), (b"b", None), (b"c", b"")]
    bus.publish({topic: messages})
    records = read_all(bus, topic)
    assert {(record.key, record.value) for record in records} == set(messages)
    assert all(record.topic == topic and record.timestamp > 1.7e12 for record in records)


def test_messages_with_one_key_keep_their_order(bus, topic):
    bus.publish({topic: [(b"%d" % (n % 7), b"%d" % n) for n in range(700)]})
    values = [int(record.value) for record in read_all(bus, topic)]
    for key in range(7):
        assert [n for n in values if n % 7 == key] == list(range(key, 700, 7))


def test_the_largest_record_fits_and_a_larger_one_is_refused(bus, topic):
    with pytest.raises(InputError, match="over 8,384,512"):
        bus.publish({topic: [(None, b"small"), (None, bytes(MAX_RECORD_BYTES + 1))]})
    bus.publish({topic: [(None, bytes(MAX_RECORD_BYTES)), (None, b"after")]})
    assert [len(record.value) for record in read_all(bus, topic)] == [MAX_RECORD_BYTES, 5]


def test_threads_share_a_bus(bus, topic):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bus.publish({topic: keyed(range(n, n + 10))}), range(0, 200, 10)))
    assert sorted(int(record.value) for record in read_all(bus, topic)) == list(range(200))


def test_a_cursor_carries_over_to_another_reader(bus, topic):
    bus.publish({topic: keyed(range(50))})
    cursor, seen = "", []
    while len(seen) < 50:
        with closing(TopicReader(bus, topic)) as reader:
            reader.seek(cursor)
            records = reader.read(60, limit=20)
            cursor = reader.cursor
        assert 0 < len(records) <= 20
        seen += [int(record.value) for record in records]
    assert sorted(seen) == list(range(50))


@pytest.mark.parametrize("cursor", ["x", "id.-1", "id.1.", "id." + "9" * 30, "id.١"])
def test_a_made_up_cursor_is_refused(bus, topic, cursor):
    with closing(TopicReader(bus, topic)) as reader, pytest.raises(InputError, match="cursor"):
        reader.seek(cursor)


def test_a_reader_at_the_end_gets_only_what_comes_later(bus, topic):
    bus.publish({topic: keyed(range(2))})
    with closing(TopicReader(bus, topic)) as reader:
        reader.seek_to_end()
        assert reader.reached(reader.ends())
        bus.publish({topic: keyed([99])})
        assert not reader.reached(reader.ends())
        assert [record.value for record in reader.read(60)] == [b"99"]


def test_a_reader_waits_for_a_topic_without_creating_it(bus, topic):
    with closing(TopicReader(bus, topic)) as reader:
        assert reader.read(0) == []
        assert bus.extents([topic]) == {}
        bus.publish({topic: keyed([1])})
        assert [record.value for record in reader.read(60)] == [b"1"]


def test_a_feed_starts_from_the_stored_positions_not_the_groups(bus, topic):
    bus.publish({topic: keyed(range(10))})
    with Follower(bus, [topic]) as first:
        first.read(10)
        older = dict(first.stored)
        bus.publish({topic: keyed(range(10, 20))})
        first.read(20)
    with Follower(bus, [topic], older) as second:
        assert sum(lag(bus, [topic], second.positions).values()) == 10
        assert second.read(10) == list(range(10, 20))
        assert sum(lag(bus, [topic], second.positions).values()) == 0


def test_a_feed_knows_whether_it_is_behind(bus, topic):
    bus.publish({topic: keyed(range(30))})
    with closing(Feed(bus, [topic], lambda _: stored)) as feed:
        stored, read = {}, 0
        while read < 30:
            for batch in feed.poll(0.1, limit=7):
                stored[batch.partition] = batch.position
                read += len(batch.records)
                assert feed.is_behind() or len(batch.records) < 7 or read == 30
        wait_for(lambda: not feed.poll(0.05) and not feed.is_behind())


def test_topic_ids_are_those_of_the_extents(bus, settings):
    bus.create_topics(settings.topics.inputs)
    ids = sorted({extent.topic_id for extent in bus.extents(settings.topics).values()})
    assert (bus.topic_ids(settings.topics), len(ids)) == (ids, 2)


def test_rewinding_repeats_what_was_not_stored(bus, topic):
    bus.publish({topic: keyed(range(10))})
    with Follower(bus, [topic]) as follower:
        wait_for(lambda: follower.feed.poll(0.1))
        follower.feed.rewind()
        assert follower.read(10) == list(range(10))


def test_an_idle_feed_notices_that_the_store_stepped_back(bus, topic):
    bus.publish({topic: keyed(range(10))})
    with Follower(bus, [topic]) as follower:
        follower.read(10)
        follower.stored.clear()
        assert follower.read(20) == sorted([*range(10)] * 2)


def test_members_share_the_partitions_and_take_over_from_one_that_leaves(bus, settings):
    topics = settings.topics.inputs
    with Follower(bus, topics) as first, first.in_background():
        everything = set(wait_for(lambda: first.feed.assigned))
        with Follower(bus, topics, first.stored) as second, second.in_background():

            def have_shared():
                one, other = set(first.feed.assigned), set(second.feed.assigned)
                return one and other and one ^ other == everything

            wait_for(have_shared)
            bus.publish({topics[0]: keyed(range(30)), topics[1]: keyed(range(30, 60))})
            wait_for(lambda: len(first.values + second.values) >= 60)
            assert first.values and second.values
        bus.publish({topics[0]: keyed(range(60, 90)), topics[1]: keyed(range(90, 120))})
        wait_for(lambda: len(first.values + second.values) >= 120)
    assert sorted(first.values + second.values) == list(range(120))
