"""Workers on a backlog, beside what a user could write: confluent-kafka with fastText."""

from collections.abc import Iterable, Iterator
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.speed.backlog import Cost, drain, publish, serve, start_loop, start_workers
from benchmarks.speed.inputs import (
    Event,
    as_confirmation,
    as_question,
    read_events,
    renumbered,
    with_large_body,
)
from benchmarks.speed.measures import duration, times
from benchmarks.speed.rig import Rig, running
from tagloop.evaluation.tables import Cell

CORPORA = ("cooking", "crypto")
ROUNDS = 5
RECORDS, LARGE_RECORDS, WARM_UP = 40_000, 60, 100
BARE, PEER, KAFKA, EMBEDDED = "bare loop", "fastText loop", "Kafka worker", "embedded worker"


def run(rig: Rig) -> None:
    others: list[list[Cell]] = []
    header = ["corpus", "process", "a CPU second", "least to most", "of the peer", "a second"]
    rows = (row for corpus in CORPORA for row in _side_by_side(rig, corpus, others))
    print_table("Questions", [*header, "Redis, each"], rows)
    header = ["records", "process", "a CPU second", "a second", "Redis, each"]
    print_table(f"Other backlogs of `{CORPORA[0]}`", header, [*others, *_fresh_workers(rig)])


def _side_by_side(rig: Rig, corpus: str, others: list[list[Cell]]) -> Iterator[list[Cell]]:
    """They take turns, so that all meet the same moods of the machine. Adds rows to `others`."""
    questions = list(map(as_question, read_events(rig.corpora / corpus)))
    servers = {
        KAFKA: start_workers(rig.deployment().import_corpus(corpus)),
        PEER: start_loop(rig.deployment(), rig.corpora / corpus),
        BARE: start_loop(rig.deployment()),
    }

    def cost_of(name: str, kind: str, backlog: Iterable[Event]) -> Cost:
        return serve(servers[name], servers[name].deployment.settings.topics.resolve(kind), backlog)

    with running(*(process for each in servers.values() for process in each.processes)):
        sizes = [WARM_UP, *[rig.scaled(RECORDS)] * rig.scaled(ROUNDS)]
        _, *rounds = (
            {
                name: cost_of(name, "questions", renumbered(questions, size, f"{n}-"))
                for name in servers
            }
            for n, size in enumerate(sizes)
        )
        for records, (kind, backlog) in _workloads(rig).items() if corpus == CORPORA[0] else ():
            for name in (KAFKA, PEER) if records == "questions of 1 MB" else (KAFKA,):
                others.append(_row(records, name, cost_of(name, kind, backlog)))
    peer = median(costs[PEER].cpu for costs in rounds)
    for name in (BARE, PEER, KAFKA):
        cost = Cost(*map(median, zip(*(costs[name] for costs in rounds), strict=True)))
        seconds = [costs[name].cpu for costs in rounds]
        spread = f"{_rate(max(seconds))} to {_rate(min(seconds))}"
        corpus_name, _, cpu, wall, redis = _row(f"`{corpus}`", name, cost)
        yield [corpus_name, name, cpu, spread, times(peer / cost.cpu), wall, redis]


def _fresh_workers(rig: Rig) -> Iterator[list[Cell]]:
    """A frozen embedded worker could hold the bus's lock, so these start anew for each backlog."""
    embedded, workloads = rig.deployment(embedded=True).import_corpus(CORPORA[0]), _workloads(rig)
    for records, (kind, backlog) in workloads.items():
        publish(embedded, embedded.settings.topics.resolve(kind), backlog)
        yield _row(records, EMBEDDED, drain(embedded))
    kafka, (_, questions) = rig.deployment().import_corpus(CORPORA[0]), workloads["questions"]
    publish(kafka, kafka.settings.topics.questions, renumbered(questions, 4 * len(questions), "q"))
    yield _row("questions", "two Kafka workers", drain(kafka, workers=2))


def _workloads(rig: Rig) -> dict[str, tuple[str, list[Event]]]:
    events, records = read_events(rig.corpora / CORPORA[0]), rig.scaled(RECORDS)
    asked = list(renumbered(events, records, "q"))
    large = renumbered([with_large_body(events)], rig.scaled(LARGE_RECORDS), "large")
    return {
        "questions": ("questions", list(map(as_question, asked))),
        "their confirmations": ("confirmations", list(map(as_confirmation, asked))),
        "confirmations with text": ("confirmations", list(renumbered(events, records, "c"))),
        "questions of 1 MB": ("questions", list(map(as_question, large))),
    }


def _row(records: str, process: str, cost: Cost) -> list[Cell]:
    redis = "" if process in (BARE, PEER, EMBEDDED) else duration(cost.redis_cpu)
    return [records, process, _rate(cost.cpu), _rate(cost.wall), redis]


def _rate(seconds: float) -> str:
    return f"{1 / seconds:,.0f}"
