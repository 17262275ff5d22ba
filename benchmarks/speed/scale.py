"""A site of a million synthetic questions, which then grows to three, on Kafka and Redis."""

import sys
import time
from collections.abc import Iterator
from itertools import batched, count, pairwise
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.speed.backlog import drain, held, publish
from benchmarks.speed.inputs import (
    Event,
    as_confirmation,
    as_question,
    renumbered,
    text_bytes,
    write_events,
)
from benchmarks.speed.ledger import LEDGER, MODELS, redis_bytes
from benchmarks.speed.measures import (
    duration,
    in_fresh_process,
    megabytes,
    on_one_core,
    peak_bytes,
    spread,
    timed,
)
from benchmarks.speed.rig import Deployment, Rig, running
from benchmarks.speed.synthetic import Synthetic
from benchmarks.speed.traffic import Traffic
from tagloop.questions import Question
from tagloop.registry.cache import ModelCache
from tagloop.registry.keys import WANT_SNAPSHOT, ask
from tagloop.registry.manifest import require_manifest
from tagloop.settings import Settings
from tagloop.store import open_store
from testbed.waiting import wait_for

SIZES = (1_000_000, 3_000_000)
BACKLOG = 32_000  # confirming so many makes a refit due at any size
SECONDS = 15
SITE = "default"
SMALL = 1000  # the questions of a site that is there before

type Figures = Iterator[tuple[str, str]]


def run(rig: Rig) -> None:
    synthetic, deployment, seeds = Synthetic(rig.tags), rig.deployment(), count(1)
    columns: list[dict[str, str]] = []
    for earlier, size in pairwise([0, *map(rig.scaled, SIZES)]):
        history = synthetic.questions(size - earlier, next(seeds))
        backlog, fresh = (
            list(synthetic.questions(rig.scaled(BACKLOG), next(seeds))) for _ in range(2)
        )
        column = {}
        for figures in (
            _importing(deployment, history)
            if earlier
            else _joining(deployment, history, backlog[:SMALL]),
            _answering(deployment, backlog),
            _learning(deployment, backlog, fresh),
        ):
            for name, figure in figures:
                column[name] = figure
                print(f"{size:,}: {name}: {figure}", file=sys.stderr)
        columns.append(column)
    rows = ([name, *(column.get(name, "") for column in columns)] for name in columns[0])
    print_table("Synthetic questions", ["", *map(rig.scaled, SIZES)], rows)


def _joining(deployment: Deployment, history: Iterator[Event], small: list[Event]) -> Figures:
    """The site is imported, and first asked, while a worker is serving another."""
    deployment.command(
        "import", write_events(deployment.rig.folder / "small.jsonl", small), "--site", "small"
    )
    stream = (event | {"site": "small"} for event in renumbered(small, sys.maxsize, "s"))
    with running(deployment.start("worker")):
        yield from _importing(deployment, history)
        with Traffic(deployment, stream, probes=False) as traffic:
            traffic.warm_up()
            publish(
                deployment,
                deployment.settings.topics.questions,
                map(as_question, renumbered(small, 1, "first")),
            )
            time.sleep(5)
            seconds, _ = traffic.take()
        yield (
            "another site's questions, while a worker first loads it",
            " / ".join(spread(seconds)[1:]),
        )


def _importing(deployment: Deployment, history: Iterator[Event]) -> Figures:
    raw, tags = 0, set()

    def noted() -> Iterator[Event]:
        nonlocal raw
        for event in history:
            raw += text_bytes(event)
            tags.update(event["tags"])
            yield event

    path = write_events(deployment.rig.folder / "history.jsonl", noted())
    yield "imported text; its tags", f"{megabytes(raw)}; {len(tags):,}"
    started, peak = time.perf_counter(), 0
    process = deployment.start("import", path)
    while process.is_running():
        peak = max(peak, peak_bytes(process))
        time.sleep(0.05)
    assert process.popen.returncode == 0, process.log()
    yield "import, with a fit", duration(time.perf_counter() - started)
    yield "import, peak memory", megabytes(peak)
    path.unlink()
    sizes = redis_bytes(deployment)
    yield "ledger in Redis", megabytes(sizes[LEDGER])
    yield "model in Redis", megabytes(sizes[MODELS])
    _, manifest = require_manifest(deployment.store, SITE)
    yield "of which a worker loads, without the fit", megabytes(manifest.chain.snapshot_bytes)


def _answering(deployment: Deployment, backlog: list[Event]) -> Figures:
    topics = deployment.settings.topics
    questions = [Question(event["title"], event["body"]) for event in backlog]
    yield (
        "a question, the model alone",
        duration(in_fresh_process(_time_model, deployment.settings, questions)),
    )
    publish(deployment, topics.questions, map(as_question, backlog[:1]))
    started, before = time.perf_counter(), held(deployment, topics.predictions)
    with running(deployment.start("worker")):
        wait_for(lambda: held(deployment, topics.predictions) > before, "an answer", interval=0.01)
        yield "worker, from start to first prediction", duration(time.perf_counter() - started)
    publish(deployment, topics.questions, map(as_question, backlog[1:]))
    yield "a question, the worker's CPU", duration(drain(deployment).cpu)


def _time_model(settings: Settings, questions: list[Question]) -> float:
    loaded = ModelCache(open_store(settings)).get(SITE)
    assert loaded is not None
    with on_one_core():
        predict = loaded.model.predict
        return median(timed(predict, batch, 5) / len(batch) for batch in batched(questions, 1000))


def _learning(deployment: Deployment, backlog: list[Event], fresh: list[Event]) -> Figures:
    store = deployment.store
    worker, trainer = deployment.start("worker"), deployment.start("trainer")
    stream = renumbered(fresh, sys.maxsize, f"q{fresh[0]['id']}-")

    def taken(when: str) -> Figures:
        names = ("question to prediction", "confirmation to changed predictions")
        for name, seconds in zip(names, traffic.take(), strict=True):
            yield f"{name}, {when}", " / ".join(spread(seconds)[1:])

    with running(worker, trainer), Traffic(deployment, stream, probes=True) as traffic:
        traffic.warm_up()
        traffic.take()  # the probes that were sent while the trainer loaded its counts
        time.sleep(deployment.rig.scaled(SECONDS))
        yield from taken("steady")

        _, before = require_manifest(store, SITE)
        ask(store, SITE, [WANT_SNAPSHOT])
        wait_for(
            lambda: require_manifest(store, SITE)[1].chain.snapshot != before.chain.snapshot,
            "a snapshot",
        )
        time.sleep(5)
        yield from taken("across a new snapshot")

        wanted = require_manifest(store, SITE)[1].questions + len(backlog)
        publish(deployment, deployment.settings.topics.confirmations, map(as_confirmation, backlog))
        started = time.perf_counter()
        wait_for(lambda: require_manifest(store, SITE)[1].questions >= wanted, "the burst's folds")
        traffic.take()  # until the worker has followed them
        yield (
            f"a burst of {len(backlog):,} confirmations shows",
            duration(time.perf_counter() - started),
        )
        wait_for(
            lambda: require_manifest(store, SITE)[1].fit_history != before.fit_history,
            "a refit",
            1800,
        )
        time.sleep(2)
        yield from taken("during a refit")
        yield "worker, peak memory", megabytes(peak_bytes(worker))
        yield "trainer, peak memory", megabytes(peak_bytes(trainer))
    memory = deployment.rig.redis.client.info("memory")
    yield "all of Redis, at the end", megabytes(memory["used_memory"])
    yield "all of Redis, peak", megabytes(memory["used_memory_peak"])
