"""Faults of Kafka. Each waits for proof that it struck."""

import json
import os
import time
from contextlib import contextmanager, suppress

from kafka import TopicPartition
from kafka.errors import KafkaError

from system.faults.deployment import BURST, patiently
from system.faults.proxy import HANG, LOSE_REPLY, REFUSE


@contextmanager
def workers_away(cluster):
    cluster.drain()
    for worker in cluster.running("worker"):
        worker.freeze()
    time.sleep(0.3)  # their last fetches come back empty
    yield
    for worker in cluster.running("worker"):
        worker.thaw()


def restart_kafka(cluster):
    cluster.send()
    with cluster.outage("Kafka at"):
        cluster.kafka.kill()
    cluster.kafka.start()
    cluster.send()


def is_a_send(request):
    """A produce request has the API key 0, and names its client soon after."""
    return request[4:6] == b"\0\0" and request[14:21] == b"tagloop"


def mishandled_sends(name, action):
    def fault(cluster):
        with cluster.outage("Kafka at"):
            cluster.kafka_proxy.misbehave(action, is_a_send)
            cluster.send()
            cluster.until(lambda: cluster.kafka_proxy.hits, "a send")
        assert any(cluster.lag().values())
        cluster.kafka_proxy.behave()

    fault.__name__ = name
    return fault


def stored_offsets_age_out(cluster):
    """The events that age out unread are lost, and the oracle never hears of them."""
    topic, lost = cluster.topics.confirmations, 7
    event = {"site": cluster.traffic.sites[0], "id": "lost", "title": "Lost", "tags": ["lost"]}
    with cluster.producer() as producer:
        producer.send(topic, None, b"so that an offset is stored", partition=0).get()
        with workers_away(cluster), cluster.admin() as admin:
            for _ in range(lost):
                end = producer.send(topic, json.dumps(event).encode(), partition=0).get().offset + 1
            admin.delete_records({TopicPartition(topic, 0): end})
            cluster.send()
    gap = {"topic": topic, "reason": "aged out", "stored": end - lost, "resumed": end}
    cluster.until(lambda: _has_gap(cluster, gap), "the gap's report")


def recreate_an_input_topic(cluster):
    topic, started = cluster.random.choice(cluster.topics.inputs), time.time()
    cluster.send()
    with workers_away(cluster), cluster.admin() as admin:
        admin.delete_topics([topic])
        cluster.until(lambda: topic not in admin.list_topics(), "the deletion")
        cluster.bus.close()
        patiently(lambda: cluster.bus.create_topics([topic]))
        cluster.send()
    gap = {"topic": topic, "reason": "topic recreated", "resumed": 0}
    cluster.until(lambda: _has_gap(cluster, gap, started), "the gap's report")


def add_partitions(cluster):
    topic = cluster.random.choice(cluster.topics.inputs)
    count = len(patiently(lambda: cluster.bus.extents([topic]))) + 1
    with cluster.admin() as admin:
        admin.create_partitions({topic: count})
    cluster.until(lambda: len(patiently(lambda: cluster.bus.extents([topic]))) == count, "them")
    cluster.bus.close()  # its producer would go on using the old ones for a while
    cluster.send()
    assert cluster.bus.extents([topic])[topic, count - 1].end > 0


def transactional_producer(cluster):
    """The oracle hears only of what is committed."""
    with cluster.producer(transactional_id="upstream", compression_type="zstd") as producer:
        producer.init_transactions()
        for _ in range(2):
            events = cluster.note(cluster.traffic.take(BURST // 2))
            producer.begin_transaction()
            for topic, event in events:
                producer.send(topic, json.dumps(event).encode())
            producer.commit_transaction()
            producer.begin_transaction()
            for _, event in events:
                producer.send(
                    cluster.topics.confirmations, json.dumps(event | {"deleted": True}).encode()
                )
            producer.flush()
            producer.abort_transaction()


def a_partition_loses_its_tail(cluster):
    """A power cut takes records that were read. Others take their offsets before a worker looks."""
    topic, started = cluster.random.choice(cluster.topics.inputs), time.time()

    def end():
        return patiently(lambda: cluster.bus.extents([topic]))[topic, 0].end

    cluster.drain()
    segment = max((cluster.kafka.folder / "logs" / f"{topic}-0").glob("*.log"))
    size, kept = segment.stat().st_size, end()
    cluster.send_until(lambda: end() > kept, "a tail")
    with workers_away(cluster):
        read = end()
        cluster.kafka.kill()
        os.truncate(segment, size)
        cluster.kafka.start()
        assert end() == kept
        cluster.send_until(lambda: end() > read, "the partition to grow again")
    gap = {"topic": topic, "partition": 0, "reason": "tail lost", "stored": read}
    cluster.until(lambda: _has_gap(cluster, gap, started), "the gap's report")


def partitions_lose_their_leader(cluster):
    """One input and one output partition are away, and the others must not wait for them."""
    away = [
        TopicPartition(cluster.topics.questions, 1),
        TopicPartition(cluster.topics.predictions, 1),
    ]
    broker = cluster.start_second_broker()
    _move(cluster, away, broker)
    cluster.send()
    with cluster.outage("has no leader"):
        broker.process.stop()
    cluster.bus.close()  # or the next events would wait for its producer to notice
    cluster.send()
    cluster.until(lambda: set(cluster.lag().values()) == {0, None}, "the other partitions")
    broker.start()
    _move(cluster, away, cluster.kafka)
    broker.process.stop()
    cluster.bus.close()


def _move(cluster, partitions, broker):
    def has_moved():
        with suppress(KafkaError), cluster.admin() as admin:
            admin.alter_partition_reassignments({each: [broker.node] for each in partitions})
            described = admin.describe_topics([each.topic for each in partitions])
            return all(
                (each["leader_id"], each["replica_nodes"]) == (broker.node, [broker.node])
                for topic in described
                for each in topic["partitions"]
                if (topic["name"], each["partition_index"]) in partitions
            )

    cluster.until(has_moved, "the reassignment", interval=0.3)


def a_worker_lacks_one_server(cluster):
    """It must stop before it joins the group or touches the offsets."""
    forgotten = cluster.random.choice(["kafka", "redis"])
    settings = cluster.role_settings.model_copy(update={forgotten: None})
    cluster.until(
        lambda: patiently(lambda: cluster.bus.mirrored(cluster.topics.inputs)), "a mirror"
    )
    stranger = cluster.tagloop.start("worker", settings=settings)
    cluster.send()
    assert stranger.wait() == 1 and "belongs with" in stranger.log(), stranger.log()


def _has_gap(cluster, expected, since=0):
    gaps = cluster.status()["gaps"]
    return any(expected.items() <= gap.items() and gap["at"] > since for gap in gaps)


FAULTS = {
    restart_kafka: 1,
    mishandled_sends("sends_fail", REFUSE): 2,
    mishandled_sends("sends_time_out", HANG): 1,
    mishandled_sends("sends_go_unacknowledged", LOSE_REPLY): 2,
    stored_offsets_age_out: 3,
    recreate_an_input_topic: 2,
    add_partitions: 2,
    transactional_producer: 5,
    a_partition_loses_its_tail: 1,
    partitions_lose_their_leader: 1,
    a_worker_lacks_one_server: 4,
}
