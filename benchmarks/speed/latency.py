"""From a question to its prediction, and from a confirmation to a changed prediction."""

import sys
import time
from typing import Any

from benchmarks.markdown import print_table
from benchmarks.speed.backlog import start_loop
from benchmarks.speed.inputs import read_events, renumbered
from benchmarks.speed.measures import SPREAD, duration, spread
from benchmarks.speed.rig import Deployment, Rig, running
from benchmarks.speed.traffic import Traffic
from benchmarks.speed.training import time_peers
from tagloop.evaluation.tables import Cell

CORPUS = "cooking"
SECONDS = 30


def run(rig: Rig) -> None:
    events = read_events(rig.corpora / CORPUS)
    answers: list[list[Cell]] = []
    learning: list[list[Cell]] = []

    def measure(name: str, deployment: Deployment, *processes: Any, learns: bool = True) -> None:
        stream = renumbered(events, sys.maxsize, "q")
        with running(*processes), Traffic(deployment, stream, probes=learns) as traffic:
            traffic.warm_up()
            time.sleep(rig.scaled(SECONDS))
            answer_seconds, learning_seconds = traffic.take()
        answers.append([name, *spread(answer_seconds)])
        if learns:
            learning.append([name, *spread(learning_seconds)])

    plain = rig.deployment()
    measure("bare loop", plain, *start_loop(plain).processes, learns=False)
    kafka = rig.deployment().import_corpus(CORPUS)
    measure("Kafka worker and trainer", kafka, kafka.start("worker"), kafka.start("trainer"))
    embedded = rig.deployment(embedded=True).import_corpus(CORPUS)
    measure("embedded, `up`", embedded, embedded.start("up"))
    retraining = min(each.total for each in time_peers(rig.corpora / CORPUS))
    learning.append(["the fastest peer, retraining", 1, duration(retraining), "", ""])
    print_table("From question published to prediction read", ["", *SPREAD], answers)
    print_table("From confirmation published to predictions changed", ["", *SPREAD], learning)
