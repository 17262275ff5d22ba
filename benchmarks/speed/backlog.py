"""What it costs processes to work through a backlog of records."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from benchmarks.speed.inputs import Event, message
from benchmarks.speed.measures import cpu_seconds, peak_bytes
from benchmarks.speed.rig import Deployment, running
from tagloop.ledger import START, Ledger, list_sites
from tagloop.lines import Lines
from tagloop.offsets import Offsets
from tagloop.registry.manifest import read_manifest
from tagloop_trainer.folding.recount import batches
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
    for batch in batches(map(message, events), 1000):
        deployment.bus.publish({topic: batch})
        published += len(batch)
    return published


def held(deployment: Deployment, *topics: str) -> int:
    return sum(extent.end for extent in deployment.bus.extents(topics).values())


def drain(deployment: Deployment, workers: int = 1) -> Cost:
    """Start workers, and stop them when they have committed all that the inputs hold."""
    extents = deployment.bus.extents(deployment.settings.topics.inputs)
    offsets = Offsets(deployment.store)

    def committed() -> int:
        read = sum(position.offset for position in offsets.stored(list(extents)).values())
        return read - Lines(deployment.store).length()

    first, end = committed(), sum(extent.end for extent in extents.values())
    processes = [deployment.start("worker") for _ in range(workers)]
    return _watch(deployment, processes, lambda: committed() - first, end - first)


def drain_bare(deployment: Deployment, topic: str, *corpus: object) -> Cost:
    """Have the bare loop, or with a corpus the fastText loop, answer all of a topic."""
    target = f"{topic}.answers"
    deployment.bus.create_topics([target])
    first = held(deployment, target)
    loop = deployment.rig.start_peer("bare_loop", deployment.settings.kafka, topic, target, *corpus)
    total = held(deployment, topic)
    cost = _watch(deployment, [loop], lambda: held(deployment, target) - first, total)
    return cost._replace(redis_cpu=0.0)  # It stores nothing.


def wait_until_folded(deployment: Deployment) -> None:
    def is_folded(site: str) -> bool:
        manifest = read_manifest(deployment.store, site)
        return not Ledger(deployment.store, site).log.unfolded(
            manifest.position if manifest else START
        )

    wait_for(lambda: all(map(is_folded, list_sites(deployment.store))), "the folds", timeout=900)


def _watch(
    deployment: Deployment, processes: Sequence[Any], done: Callable[[], int], total: int
) -> Cost:
    def reading_after(records: float) -> tuple[float, ...]:
        wait_for(lambda: done() > records, "the backlog", timeout=900, interval=0.01)
        redis = cpu_seconds(deployment.rig.redis.process) if deployment.settings.redis else 0
        return done(), time.perf_counter(), sum(map(cpu_seconds, processes)), redis

    with running(*processes):
        first = reading_after(max(UNMEASURED * total, done()) if done() < total else 0)
        last = reading_after(total - 1)
        records, wall, cpu, redis = (end - start for start, end in zip(first, last, strict=True))
        if not (records and cpu):  # a trial run can be over in one batch
            records = math.nan
        return Cost(wall / records, cpu / records, redis / records, max(map(peak_bytes, processes)))
