"""What it costs processes to work through a backlog of records."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import Any, NamedTuple

from benchmarks.speed.inputs import Event, message
from benchmarks.speed.measures import cpu_seconds, peak_bytes
from benchmarks.speed.rig import Deployment, running
from tagloop.ledger import START, Ledger, list_sites
from tagloop.offsets import Offsets
from tagloop.registry.manifest import read_manifest
from tagloop.waitlists import Waitlists
from testbed.waiting import wait_for

UNMEASURED = 0.1  # the share at the start, while connections are made and the group settles


class Cost(NamedTuple):
    """Seconds for each record."""

    wall: float
    cpu: float
    redis_cpu: float
    peak_bytes: float


def publish(deployment: Deployment, topic: str, events: Iterable[Event]) -> int:
    published = 0
    for batch in batched(map(message, events), 1000):
        deployment.bus.publish({topic: batch})
        published += len(batch)
    return published


def held(deployment: Deployment, *topics: str) -> int:
    return sum(extent.end for extent in deployment.bus.extents(topics).values())


class Server(NamedTuple):
    """Running processes, and how to count the records that they have dealt with."""

    deployment: Deployment
    processes: Sequence[Any]
    done: Callable[[], int]


def start_workers(deployment: Deployment, workers: int = 1) -> Server:
    partitions = list(deployment.bus.extents(deployment.settings.topics.inputs))
    offsets, lines = Offsets(deployment.store), Waitlists(deployment.store)

    def committed() -> int:
        return sum(each.offset for each in offsets.stored(partitions).values()) - lines.length()

    return Server(deployment, [deployment.start("worker") for _ in range(workers)], committed)


def start_loop(deployment: Deployment, *corpus: object) -> Server:
    """The bare loop, or with a corpus the fastText loop."""
    kafka, topics = deployment.settings.kafka, deployment.settings.topics
    loop = deployment.rig.start_peer(
        "bare_loop", kafka, topics.questions, topics.predictions, *corpus
    )
    return Server(deployment, [loop], lambda: held(deployment, topics.predictions))


def drain(deployment: Deployment, workers: int = 1) -> Cost:
    """Start workers, and stop them when they have committed all that the inputs hold."""
    end = held(deployment, *deployment.settings.topics.inputs)
    server = start_workers(deployment, workers)
    measured_from = end - (1 - UNMEASURED) * (end - server.done())
    with running(*server.processes):
        _wait_for_more(server, measured_from)
        return _cost(server, _reading(server), end)


def serve(server: Server, topic: str, events: Iterable[Event]) -> Cost:
    """Freeze idle processes while a backlog is published on Kafka, and time them on all of it."""
    for process in server.processes:
        process.freeze()
    count = publish(server.deployment, topic, events)
    first = _reading(server)
    for process in server.processes:
        process.thaw()
    return _cost(server, first, first[0] + count)


def wait_until_folded(deployment: Deployment) -> None:
    def is_folded(site: str) -> bool:
        manifest = read_manifest(deployment.store, site)
        return not Ledger(deployment.store, site).log.unfolded(
            manifest.position if manifest else START
        )

    wait_for(lambda: all(map(is_folded, list_sites(deployment.store))), "the folds", timeout=900)


def _wait_for_more(server: Server, records: float) -> None:
    wait_for(lambda: server.done() > records, "the backlog", timeout=900, interval=0.01)


def _reading(server: Server) -> tuple[float, ...]:
    deployment, processes, done = server
    redis = cpu_seconds(deployment.rig.redis.process) if deployment.settings.redis else 0
    return done(), time.perf_counter(), sum(map(cpu_seconds, processes)), redis


def _cost(server: Server, first: tuple[float, ...], end: float) -> Cost:
    _wait_for_more(server, end - 1)
    records, wall, cpu, redis = (b - a for a, b in zip(first, _reading(server), strict=True))
    if not (records and cpu):  # a trial run can be over in one batch
        records = math.nan
    peak = max(map(peak_bytes, server.processes))
    return Cost(wall / records, cpu / records, redis / records, peak)
