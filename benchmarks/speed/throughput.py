"""Workers on a backlog of `cooking`, beside a bare loop over the very same records."""

from collections.abc import Iterator

from benchmarks.markdown import print_table
from benchmarks.speed.backlog import Cost, drain, drain_bare, publish
from benchmarks.speed.inputs import (
    Event,
    as_confirmation,
    as_question,
    read_events,
    renumbered,
    with_large_body,
)
from benchmarks.speed.measures import duration
from benchmarks.speed.rig import Deployment, Rig
from tagloop.evaluation.tables import Cell

CORPUS = "cooking"
RECORDS, LARGE_RECORDS = 100_000, 200


def run(rig: Rig) -> None:
    events, records = read_events(rig.corpora / CORPUS), rig.scaled(RECORDS)
    asked = list(renumbered(events, records, "q"))
    large = renumbered([with_large_body(events)], rig.scaled(LARGE_RECORDS), "large")
    questions = list(map(as_question, asked))
    workloads: dict[str, tuple[str, list[Event]]] = {
        "questions": ("questions", questions),
        "their confirmations": ("confirmations", list(map(as_confirmation, asked))),
        "confirmations with text": ("confirmations", list(renumbered(events, records, "c"))),
        "questions of 1 MB": ("questions", list(map(as_question, large))),
    }
    deployments = [rig.deployment(embedded=each).import_corpus(CORPUS) for each in (False, True)]

    def rows() -> Iterator[list[Cell]]:
        for name, (kind, backlog) in workloads.items():
            plain = rig.deployment()
            topic = _fill(plain, kind, backlog)
            bare = drain_bare(plain, topic)
            yield _row(name, "bare loop", bare, bare)
            if kind == "questions":
                yield _row(
                    name, "fastText loop", drain_bare(plain, topic, rig.corpora / CORPUS), bare
                )
            for deployment in deployments:
                _fill(deployment, kind, backlog)
                yield _row(name, f"{deployment.name} worker", drain(deployment), bare)

    header = ["records", "process", "a CPU second", "of the bare loop", "a second", "Redis, each"]
    print_table("Throughput", header, rows())

    def side_by_side() -> Iterator[list[Cell]]:
        for workers in (1, 2):
            deployment = rig.deployment().import_corpus(CORPUS)
            _fill(deployment, "questions", list(renumbered(questions, 2 * records, "q")))
            cost = drain(deployment, workers)
            yield [workers, f"{1 / cost.wall:,.0f}", f"{cost.cpu / cost.wall:.2f}"]

    print_table("One worker and two", ["workers", "questions a second", "cores"], side_by_side())


def _fill(deployment: Deployment, kind: str, backlog: list[Event]) -> str:
    topic = deployment.settings.topics.resolve(kind)
    publish(deployment, topic, backlog)
    return topic


def _row(records: str, process: str, cost: Cost, bare: Cost) -> list[Cell]:
    redis = duration(cost.redis_cpu) if process == "Kafka worker" else ""
    rates = f"{1 / cost.cpu:,.0f}", f"{bare.cpu / cost.cpu:.0%}", f"{1 / cost.wall:,.0f}"
    return [records, process, *rates, redis]
