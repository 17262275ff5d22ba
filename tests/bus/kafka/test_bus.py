"""What only Kafka does."""

import os
import threading
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.coordinator.base import BaseCoordinator
from kafka.future import Future

from support.following import Follower, keyed, read_all
from tagloop.bus import lag, open_bus
from tagloop.bus.kafka import config
from tagloop.bus.kafka.consumer import KafkaConsumer
from tagloop.errors import InputError, RefusedError, UnavailableError
from tagloop.settings import Settings
from testbed.ports import free_port
from testbed.waiting import wait_for


@pytest.fixture
def bus(production_settings):
    with closing(open_bus(production_settings)) as bus:
        yield bus


@pytest.fixture
def topic(production_settings, bus):
    bus.create_topics([production_settings.topics.questions])
    return production_settings.topics.questions


@pytest.fixture
def admin(kafka):
    with KafkaAdminClient(bootstrap_servers=kafka.address) as admin:
        yield admin


def test_keys_land_where_other_clients_put_them(kafka, bus, topic):
    bus.publish({topic: keyed(range(30))})
    with KafkaProducer(bootstrap_servers=kafka.address) as producer:
        for key, value in keyed(range(30)):
            producer.send(topic, value, key)
    placed = {(record.key, record.partition) for record in read_all(bus, topic)}
    assert len(placed) == 30
    assert {partition for _, partition in placed} == {0, 1, 2}


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_codec_is_read(kafka, bus, topic, codec):
    value = b"compress me " * 200_000
    options = {"compression_type": codec, "max_request_size": 2**22}
    with KafkaProducer(bootstrap_servers=kafka.address, **options) as producer:
        producer.send(topic, value).get()
    assert [record.value for record in read_all(bus, topic)] == [value]


def test_a_header_that_is_not_utf8_blocks_nothing(kafka, bus, topic):
    class NotText(str):
        def encode(self, *_):
            return b"\xff\xfe"

    with KafkaProducer(bootstrap_servers=kafka.address, linger_ms=1000) as producer:
        for n, headers in enumerate([[], [(NotText(), b"x"), ("b", b"")], [("", b"\xff")]]):
            producer.send(topic, b"v%d" % n, b"k", headers, timestamp_ms=1_700_000_000_000 + n)
    found = [(r.offset, r.key, r.value, r.timestamp % 10) for r in read_all(bus, topic)]
    assert found == [(n, b"k", b"v%d" % n, n) for n in range(3)]


def test_transactions_show_only_when_committed_and_leave_no_lag(kafka, bus, topic):
    with KafkaProducer(bootstrap_servers=kafka.address, transactional_id=topic) as producer:
        producer.init_transactions()
        for number in range(4):
            producer.begin_transaction()
            producer.send(topic, b"%d" % number, partition=0).get()
            producer.abort_transaction() if number % 2 else producer.commit_transaction()
    wait_for(lambda: sum(extent.end for extent in bus.extents([topic]).values()) == 8)
    with Follower(bus, [topic]) as follower:
        follower.until(lambda: not any(lag(bus, [topic], follower.positions).values()))
    assert follower.values == [0, 2]
    assert [record.value for record in read_all(bus, topic)] == [b"0", b"2"]


def test_positions_are_mirrored_for_lag_tools(production_settings, admin, bus, topic):
    group = f"{production_settings.topic_prefix}.workers"
    bus.publish({topic: keyed(range(30))})

    def mirrored():
        return sum(each.offset for each in admin.list_group_offsets(group)[group].values())

    with Follower(bus, [topic]) as follower:
        follower.read(30)
        follower.until(lambda: mirrored() == 30)


def test_a_join_that_hangs_is_given_up_and_begun_again(production_settings, topic, monkeypatch):
    async def hang_once(_):
        monkeypatch.undo()
        await Future()

    monkeypatch.setattr(BaseCoordinator, "_do_join_and_sync_async", hang_once)
    with closing(open_bus(production_settings.model_copy(update={"group_timeout": 1}))) as bus:
        bus.publish({topic: keyed([1])})
        with Follower(bus, [topic]) as follower:
            assert follower.read(1) == [1]


def test_a_join_for_added_partitions_may_end_between_polls(admin, bus, topic, monkeypatch):
    monkeypatch.setattr(config, "METADATA_AGE_MS", 200)
    with Follower(bus, [topic]) as follower:
        follower.until(lambda: follower.feed.assigned)
        join = KafkaConsumer._join
        monkeypatch.setattr(KafkaConsumer, "_join", lambda *both: time.sleep(0.5) or join(*both))
        admin.create_partitions({topic: 4})
        # Unlike the follower, this lets a join that is given up fail the test.
        wait_for(lambda: follower.feed.poll(0) == [] and len(follower.feed.assigned) == 4)


def test_an_offset_that_aged_out_is_reported_once(admin, bus, topic):
    bus.publish({topic: [(b"key", b"%d" % number) for number in range(3)]})
    with Follower(bus, [topic]) as follower:
        follower.read(3)
    bus.publish({topic: [(b"key", b"%d" % number) for number in range(3, 10)]})
    (partition,) = follower.stored
    admin.delete_records({TopicPartition(*partition): 8})
    with Follower(bus, [topic], follower.stored) as later:
        assert later.read(2) == [8, 9]
    assert later.gaps == [(partition, "aged out", 3, 8)]


@pytest.mark.parametrize("new_records", [6, 90], ids=["shorter", "grown past the offset"])
def test_a_recreated_topic_is_read_from_its_start(admin, bus, topic, new_records):
    bus.publish({topic: keyed(range(30))})
    with Follower(bus, [topic]) as follower:
        follower.read(30)
        admin.delete_topics([topic])
        wait_for(lambda: topic not in admin.list_topics())
        bus.create_topics([topic])
        bus.publish({topic: keyed(range(100, 100 + new_records))})
        follower.until(lambda: set(follower.values) >= set(range(100, 100 + new_records)))
    assert {gap.reason for gap in follower.gaps} == {"topic recreated"}


def test_a_topic_that_takes_less_than_tagloop_is_named_as_the_cause(
    production_settings, admin, bus
):
    topic = production_settings.topics.review
    admin.create_topics({topic: {"configs": {"max.message.bytes": "1000"}}}, wait_for_metadata=True)
    with pytest.raises(InputError, match=r"max\.message\.bytes"):
        bus.publish({topic: [(None, bytes(2000))]})


def test_a_batch_that_is_too_large_for_its_topic_goes_in_parts_and_in_order(
    production_settings, admin, bus
):
    topic = production_settings.topics.review
    admin.create_topics({topic: {"configs": {"max.message.bytes": "1000"}}}, wait_for_metadata=True)
    messages = [(b"key", b"%300d" % number) for number in range(40)]
    bus.publish({topic: messages})
    assert [(record.key, record.value) for record in read_all(bus, topic)] == messages
    with pytest.raises(InputError, match=r"max\.message\.bytes"):
        bus.publish({topic: [*messages, (b"key", bytes(2000))]})


def test_a_compacted_topic_is_no_outage_and_is_named(production_settings, admin, bus):
    topic = production_settings.topics.rejected
    admin.create_topics({topic: {"configs": {"cleanup.policy": "compact"}}}, wait_for_metadata=True)
    for count in (1, 2):
        with pytest.raises(RefusedError, match=f"{topic} refused.*compacted"):
            bus.publish({topic: [(None, b"no key")] * count})


@pytest.mark.slow
def test_failed_connections_name_the_cause_and_leak_nothing(monkeypatch, caplog):
    caplog.set_level("CRITICAL", "kafka")  # a captured record would keep its socket
    monkeypatch.setattr(config, "CONNECT_TIMEOUT_MS", 100)
    address = f"127.0.0.1:{free_port()}"
    bus = open_bus(Settings(kafka=address))
    threads, files = threading.active_count(), len(os.listdir("/dev/fd"))
    for _ in range(8):
        with pytest.raises(UnavailableError, match=f"cannot reach Kafka at {address}: .*refused"):
            bus.create_topics(["any"])
    assert threading.active_count() <= threads
    assert len(os.listdir("/dev/fd")) <= files + 4
