"""A cluster of three brokers, which lose one of their number."""

from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from support.following import Follower, keyed, read_all
from tagloop.bus import lag, open_bus
from tagloop.errors import UnavailableError
from tagloop.settings import Settings
from testbed.kafka_server import KafkaServer
from testbed.waiting import wait_for

pytestmark = pytest.mark.timeout(300)


@pytest.fixture(scope="module")
def brokers(needs_kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("brokers")
    first = KafkaServer(folder / "1").start()
    servers = [first]
    try:
        with closing(open_bus(Settings(kafka=first.address))) as bus:
            bus.mirrored([])  # puts the groups' offsets on the broker that stays
        for node in (2, 3):
            servers.append(KafkaServer(folder / str(node), joins=first, node=node).start(False))
        yield [server.wait() for server in servers]
    finally:
        for server in servers:
            server.kill()


@pytest.fixture
def admin(brokers):
    with KafkaAdminClient(bootstrap_servers=brokers[0].address) as admin:
        yield admin


@pytest.fixture
def bus(brokers):
    with closing(open_bus(Settings(kafka=brokers[0].address, send_timeout=4))) as bus:
        yield bus


def publish(bus, topic, numbers):
    def attempt():
        try:
            bus.publish({topic: keyed(numbers)})
        except UnavailableError:
            return False
        return True

    wait_for(attempt, "the bus")


def partitions(admin, topic):
    return admin.describe_topics([topic])[0]["partitions"]


def test_a_new_topic_has_three_replicas_and_outlives_a_broker(brokers, admin, bus):
    bus.create_topics(["replicated"])
    assert {len(each["replica_nodes"]) for each in partitions(admin, "replicated")} == {3}
    configs = admin.describe_configs([ConfigResource("TOPIC", "replicated")])
    assert configs["topic"]["replicated"]["max.message.bytes"]["value"] == "8388608"
    with Follower(bus, ["replicated"]) as follower:
        publish(bus, "replicated", range(60))
        follower.read(60)
        brokers[2].kill()
        publish(bus, "replicated", range(60, 120))
        follower.until(lambda: set(follower.values) == set(range(120)))
    assert follower.gaps == []


def test_a_partition_without_a_leader_holds_up_no_other(brokers, admin, bus):
    admin.create_topics({"split": {"assignments": {0: [1], 1: [2]}}}, wait_for_metadata=True)
    with Follower(bus, ["split"]) as follower:
        publish(bus, "split", range(20))
        follower.read(20)
        brokers[1].process.stop()
        follower.until(lambda: follower.feed.offline == [("split", 1)])
        publish(bus, "split", range(20, 40))  # some of these keys belong to partition 1
        follower.until(lambda: set(follower.values) == set(range(40)))
    assert lag(bus, ["split"], follower.positions) == {("split", 0): 0, ("split", 1): None}
    with pytest.raises(UnavailableError, match="split partition 1 has no leader"):
        read_all(bus, "split")

    # A worker that starts during the outage reads too, and takes up the partition afterwards.
    with Follower(bus, ["split"]) as later:
        later.until(lambda: set(later.values) >= set(range(20, 40)))
        brokers[1].start()
        later.until(lambda: set(later.values) == set(range(40)))
    assert follower.gaps == later.gaps == []
