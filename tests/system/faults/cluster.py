"""Two workers and two trainers, on a Kafka and a Redis of their own."""

import json
from contextlib import ExitStack, closing, contextmanager

from kafka import KafkaAdminClient, KafkaProducer

from system.faults.deployment import Deployment
from system.faults.proxy import Proxy
from tagloop.methods import live_method, warm
from tagloop.settings import Settings
from testbed.kafka_server import KafkaServer
from testbed.ports import free_port
from testbed.redis_server import RedisServer

# Short, so that a fault is over soon; otherwise the defaults.
TIMING = {"lease": 1.5, "group_timeout": 2, "send_timeout": 3, "partitions": 2}


class Cluster(Deployment):
    def __init__(self, folder, stack):
        proxied_port = free_port()
        self.kafka_proxy = stack.enter_context(closing(Proxy(proxied_port)))
        listeners = {"PROXIED": (proxied_port, self.kafka_proxy.port)}
        self.kafka = KafkaServer(folder / "kafka", listeners).start()
        stack.callback(self.kafka.kill)
        self.redis = RedisServer(folder / "redis", "--appendonly", "yes").start()
        stack.callback(self.redis.kill)
        self.redis_proxy = stack.enter_context(closing(Proxy(self.redis.port)))
        direct = Settings(kafka=self.kafka.address, redis=self.redis.url, partitions=2)
        proxied = Settings(
            kafka=f"127.0.0.1:{self.kafka_proxy.port}",
            redis=f"redis://127.0.0.1:{self.redis_proxy.port}/0",
            **TIMING,
        )
        super().__init__(folder, direct, proxied)
        stack.callback(self.close)
        self.bus.create_topics(self.topics)
        warm(live_method())  # or each role would compile the same kernels
        for role in ("worker", "worker", "trainer", "trainer"):
            self.start(role)
        self.wait_until_ready()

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
