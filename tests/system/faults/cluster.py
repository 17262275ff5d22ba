"""Two workers and two trainers, on a Kafka and a Redis of their own."""

import itertools
import json
from contextlib import ExitStack, closing, contextmanager

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from system.faults.deployment import Deployment, patiently
from system.faults.proxy import Proxy
from tagloop.settings import Settings
from testbed.kafka_server import KafkaServer
from testbed.ports import free_port
from testbed.redis_server import RedisServer

# Short, so that a fault is over soon; otherwise the defaults.
TIMING = {"lease": 2, "group_timeout": 2, "send_timeout": 3}
LAYOUT = {"partitions": 2, "replicas": 1}


class Cluster(Deployment):
    def __init__(self, folder, stack):
        proxied_port = free_port()
        self.kafka_proxy = stack.enter_context(closing(Proxy(proxied_port)))
        listeners = {"PROXIED": (proxied_port, self.kafka_proxy.port)}
        self.kafka = KafkaServer(folder / "kafka", listeners).start()
        stack.callback(self.kafka.kill)
        self._stack, self._servers_started = stack, itertools.count()
        self.folder, self._second_broker = folder, None
        self.redis = self.start_redis()
        self.redis_proxy = stack.enter_context(closing(Proxy(self.redis.port)))
        self._own_proxy = stack.enter_context(closing(Proxy(self.redis.port)))
        redis_url = f"redis://127.0.0.1:{self._own_proxy.port}/0"
        direct = Settings(kafka=self.kafka.address, redis=redis_url, **LAYOUT)
        proxied = Settings(
            kafka=f"127.0.0.1:{self.kafka_proxy.port}",
            redis=f"redis://127.0.0.1:{self.redis_proxy.port}/0",
            **TIMING | LAYOUT,
        )
        super().__init__(folder, direct, proxied)
        stack.callback(self.close)
        self.bus.create_topics(self.topics)
        for role in ("worker", "worker", "trainer", "trainer"):
            self.start(role)
        self.wait_until_ready()

    def start_redis(self):
        folder = self.folder / f"redis-{next(self._servers_started)}"
        redis = RedisServer(folder, "--appendonly", "yes", "--appendfsync", "no").start()
        self._stack.callback(redis.kill)
        return redis

    def point_at(self, redis):
        """Lead new connections to another Redis. The roles keep the ones that they have."""
        self.redis = redis
        self.redis_proxy.target_port = self._own_proxy.target_port = redis.port
        self.store.close()

    def start_second_broker(self):
        """It runs only during the faults that need it, and no proxy stands before it."""
        if self._second_broker is None:
            port = free_port()
            listeners = {"PROXIED": (port, port)}
            folder = self.folder / "kafka-2"
            self._second_broker = KafkaServer(folder, listeners, joins=self.kafka, node=2)
            self._stack.callback(self._second_broker.kill)
        return self._second_broker.start()

    def expire_input(self):
        """Stand in for Kafka's retention: drop the input that has been read."""
        self.drain()
        extents = patiently(lambda: self.bus.extents(self.topics.inputs))
        with self.admin() as admin:
            admin.delete_records({TopicPartition(*each): extents[each].end for each in extents})

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.kafka.address)

    def producer(self, **options):
        return KafkaProducer(bootstrap_servers=self.kafka.address, **options)

    def has_stable_group(self):
        """Whether the group is just the running workers."""
        with self.admin() as admin:
            (group,) = admin.describe_groups(["tagloop.workers"]).values()
        return group["group_state"] == "Stable" and len(group["members"]) == len(
            self.running("worker")
        )

    def models_in_use(self, site):
        """The model versions that answer a question on each partition."""
        ids = []
        with self.producer() as producer:
            for number in producer.partitions_for(self.topics.questions):
                ids.append(f"probe-{self.events_sent}")
                event = {"site": site, "id": ids[-1], "title": "How long do eggs keep?", "at": 1}
                ((topic, _),) = self.note([("questions", event)])
                producer.send(topic, json.dumps(event).encode(), partition=number).get()
        self.drain()
        return {each["model"] for each in self.collect() if each["id"] in ids}

    def problems(self):
        found = super().problems()
        for site in self.traffic.sites:
            self.until(
                lambda site=site: (
                    self.models_in_use(site) == {self.status()["sites"][site]["model"]}
                ),
                "every worker to use the newest model",
            )
        return found


@contextmanager
def running_cluster(folder):
    with ExitStack() as stack:
        yield Cluster(folder, stack)
