"""Faults of Kafka and Redis. Each waits for proof that it struck."""

import json
import shutil
import time
from contextlib import contextmanager

from kafka import TopicPartition

from system.faults.deployment import BURST, patiently
from system.faults.proxy import HANG, LOSE_REPLY, REFUSE


@contextmanager
def outage(deployment, message="is waiting"):
    """Lasts until a role has said that it waits."""
    seen = deployment.logs().count(message)
    yield
    deployment.until(lambda: deployment.logs().count(message) > seen, f"a log of {message!r}")


@contextmanager
def workers_away(cluster):
    cluster.drain()
    for worker in cluster.running("worker"):
        worker.freeze()
    time.sleep(0.5)  # their last fetches come back empty
    yield
    for worker in cluster.running("worker"):
        worker.thaw()


def restart_kafka(cluster):
    cluster.send()
    with outage(cluster, "Kafka at"):
        cluster.kafka.kill()
    cluster.kafka.start()
    cluster.send()


def is_a_send(request):
    """A produce request has the API key 0, and names its client soon after."""
    return request[4:6] == b"\0\0" and request[14:21] == b"tagloop"


def mishandled_sends(name, action):
    def fault(cluster):
        with outage(cluster, "Kafka at"):
            cluster.kafka_proxy.misbehave(action, is_a_send)
            cluster.send()
            cluster.until(lambda: cluster.kafka_proxy.hits, "a send")
        assert cluster.status()["lag"] > 0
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


def restart_redis(cluster):
    cluster.send()
    with outage(cluster, "Redis at"):
        cluster.redis.kill()
        cluster.send()
    cluster.redis.start()


def restore_redis_from_an_older_copy(cluster):
    redis, copy = cluster.redis, cluster.folder / "copy.rdb"
    cluster.drain()  # a gap that came before is in the copy
    cluster.send()
    redis.client.set("age", "older")
    redis.client.save()
    redis.client.set("age", "newer")
    shutil.move(redis.folder / "dump.rdb", copy)
    cluster.send()
    cluster.settle()
    redis.kill()
    shutil.rmtree(redis.folder / "appendonlydir")
    shutil.move(copy, redis.folder / "appendonly.aof")  # the form in which Redis reads a snapshot
    redis.start()
    assert redis.client.get("age") == b"older"


def redis_runs_out_of_memory(cluster):
    client = cluster.redis.client
    with outage(cluster, "out of memory"):
        client.config_set("maxmemory", client.info("memory")["used_memory"] // 2)
        cluster.send()
    client.config_set("maxmemory", 0)


def lost_replies(name, table):
    """The client's own resend may get through, or lose its reply as well."""

    def fault(cluster):
        proxy, losses = cluster.redis_proxy, cluster.random.randint(3, 6)
        proxy.misbehave(
            LOSE_REPLY,
            lambda data: proxy.hits < losses and b"EVALSHA" in data[:40] and table in data[:2000],
        )
        cluster.until(lambda: cluster.send() or proxy.hits >= losses, "the losses", interval=0.5)
        proxy.behave()

    fault.__name__ = name
    return fault


def _has_gap(cluster, expected, since=0):
    gaps = cluster.status()["gaps"]
    return any(expected.items() <= gap.items() and gap["at"] > since for gap in gaps)


FAULTS = [
    restart_kafka,
    mishandled_sends("sends_fail", REFUSE),
    mishandled_sends("sends_time_out", HANG),
    mishandled_sends("sends_go_unacknowledged", LOSE_REPLY),
    stored_offsets_age_out,
    recreate_an_input_topic,
    add_partitions,
    transactional_producer,
    restart_redis,
    restore_redis_from_an_older_copy,
    redis_runs_out_of_memory,
    lost_replies("redis_loses_replies_to_workers", b":offsets"),
    lost_replies("redis_loses_replies_to_trainers", b":model-parts"),
]
