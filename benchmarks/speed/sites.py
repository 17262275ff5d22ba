"""One worker and one trainer for 200 small sites, each a slice of a real corpus."""

import random
import sys
import time
from itertools import cycle

from benchmarks.markdown import print_table
from benchmarks.speed.backlog import drain, publish, wait_until_folded
from benchmarks.speed.inputs import Event, as_question, read_events, renumbered
from benchmarks.speed.measures import megabytes, peak_bytes, spread
from benchmarks.speed.rig import Rig, running
from benchmarks.speed.traffic import Traffic
from tagloop.registry.manifest import require_manifest
from testbed.waiting import wait_for

CORPORA = ("cooking", "crypto", "devops", "so-java")
SITES, SIZES = 200, (300, 1000)
BACKLOG, SECONDS = 40_000, 20


def run(rig: Rig) -> None:
    columns = [measure(rig, size) for size in SIZES]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(f"{rig.scaled(SITES)} sites", ["questions of each site", *SIZES], rows)


def measure(rig: Rig, size: int) -> dict[str, str]:
    corpora = [read_events(rig.corpora / name, "train") for name in CORPORA]
    names = [f"site{number}" for number in range(rig.scaled(SITES))]
    deployment = rig.deployment()
    topics, store = deployment.settings.topics, deployment.store
    mixed: list[Event] = []
    for number, (site, corpus) in enumerate(zip(names, cycle(corpora))):
        events = [event | {"site": site} for event in corpus[5 * number :][: size + 200]]
        publish(deployment, topics.confirmations, events[:size])
        mixed += events[size:]
    random.Random(0).shuffle(mixed)
    drain(deployment)
    trainer = deployment.start("trainer")
    with running(trainer):
        wait_until_folded(deployment)
        wait_for(
            lambda: all(require_manifest(store, s)[1].fit_history.fits for s in names),
            "fits",
            900,
            1,
        )
        backlog = renumbered(mixed, rig.scaled(BACKLOG), "b")
        publish(deployment, topics.questions, map(as_question, backlog))
        cost = drain(deployment)
        stream = renumbered(mixed, sys.maxsize, "q")
        worker = deployment.start("worker")
        with running(worker), Traffic(deployment, stream, probes=True) as traffic:
            traffic.warm_up()
            time.sleep(rig.scaled(SECONDS))
            answers, learning = (" / ".join(spread(each)[1:]) for each in traffic.take())
            return {
                "worker, peak memory": megabytes(max(peak_bytes(worker), cost.peak_bytes)),
                "trainer, peak memory": megabytes(peak_bytes(trainer)),
                "questions a CPU second, all sites mixed": f"{1 / cost.cpu:,.0f}",
                "question to prediction": answers,
                "confirmation to changed predictions": learning,
            }
