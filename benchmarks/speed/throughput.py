"""Workers on a backlog, beside what a user could write: confluent-kafka with fastText."""

from collections.abc import Iterator
from statistics import median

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
from benchmarks.speed.measures import duration, times
from benchmarks.speed.rig import Deployment, Rig
from tagloop.evaluation.tables import Cell

CORPORA = ("cooking", "crypto")
ROUNDS = 5
RECORDS, LARGE_RECORDS = 50_000, 100
BARE_REPEATS = 6  # The bare loop would be done too soon to be timed.


def run(rig: Rig) -> None:
    header = ["corpus", "process", "a CPU second", "least to most", "of the peer", "a second"]
    rows = (row for corpus in CORPORA for row in _beside_the_peer(rig, corpus))
    print_table("Questions", [*header, "Redis, each"], rows)
    header = ["records", "process", "a CPU second", "a second", "Redis, each"]
    print_table(f"Other backlogs of `{CORPORA[0]}`", header, _other_backlogs(rig, CORPORA[0]))


def _beside_the_peer(rig: Rig, corpus: str) -> Iterator[list[Cell]]:
    """The two take turns, so that both meet the same moods of the machine."""
    questions, records = _questions(rig, corpus), rig.scaled(RECORDS)
    plain, kafka = rig.deployment(), rig.deployment().import_corpus(corpus)
    topic = _fill(plain, "questions", list(renumbered(questions, records, "q")))
    peer, ours = [], []
    for number in range(rig.scaled(ROUNDS)):
        peer.append(drain_bare(plain, topic, rig.corpora / corpus))
        _fill(kafka, "questions", list(renumbered(questions, records, f"q{number}-")))
        ours.append(drain(kafka))
    _fill(plain, "questions", list(renumbered(questions, (BARE_REPEATS - 1) * records, "b")))
    bare = [drain_bare(plain, topic)]
    for name, costs in (("bare loop", bare), ("fastText loop", peer), ("Kafka worker", ours)):
        least, most = min(cost.cpu for cost in costs), max(cost.cpu for cost in costs)
        cost = Cost(*map(median, zip(*costs, strict=True)))
        spread = f"{_rate(most)} to {_rate(least)}" if costs[1:] else ""
        ratio = times(median(each.cpu for each in peer) / cost.cpu)
        yield [f"`{corpus}`", name, _rate(cost.cpu), spread, ratio, _rate(cost.wall), _redis(cost)]


def _other_backlogs(rig: Rig, corpus: str) -> Iterator[list[Cell]]:
    events, records = read_events(rig.corpora / corpus), rig.scaled(RECORDS)
    asked = list(renumbered(events, records, "q"))
    large = renumbered([with_large_body(events)], rig.scaled(LARGE_RECORDS), "large")
    workloads: dict[str, tuple[str, list[Event]]] = {
        "questions": ("questions", list(map(as_question, asked))),
        "their confirmations": ("confirmations", list(map(as_confirmation, asked))),
        "confirmations with text": ("confirmations", list(renumbered(events, records, "c"))),
        "questions of 1 MB": ("questions", list(map(as_question, large))),
    }
    kafka, embedded = (rig.deployment(embedded=e).import_corpus(corpus) for e in (False, True))
    for name, (kind, backlog) in workloads.items():
        for deployment in (kafka, embedded):
            _fill(deployment, kind, backlog)
            yield _row(name, f"{deployment.name} worker", drain(deployment))
    plain = rig.deployment()
    topic = _fill(plain, *workloads["questions of 1 MB"])
    yield _row("questions of 1 MB", "fastText loop", drain_bare(plain, topic, rig.corpora / corpus))
    _fill(kafka, "questions", list(renumbered(_questions(rig, corpus), 3 * records, "two")))
    yield _row("questions", "two Kafka workers", drain(kafka, workers=2))


def _questions(rig: Rig, corpus: str) -> list[Event]:
    return list(map(as_question, read_events(rig.corpora / corpus)))


def _fill(deployment: Deployment, kind: str, backlog: list[Event]) -> str:
    topic = deployment.settings.topics.resolve(kind)
    publish(deployment, topic, backlog)
    return topic


def _row(records: str, process: str, cost: Cost) -> list[Cell]:
    return [records, process, _rate(cost.cpu), _rate(cost.wall), _redis(cost)]


def _rate(seconds: float) -> str:
    return f"{1 / seconds:,.0f}"


def _redis(cost: Cost) -> str:
    return duration(cost.redis_cpu) if cost.redis_cpu else "none"
