"""A seeded run: over 20,000 real questions, with faults that follow one another at once."""

import time
from collections import Counter

from system.faults import role_faults, server_faults
from system.faults.deployment import BURST
from system.faults.traffic import Traffic, read_questions

FAULTS = [*role_faults.FAULTS, *server_faults.FAULTS]
SITES = ("cooking", "crypto")


def run(cluster, corpora, seed, count, say=print):
    """Return the problems that the oracle finds, and the figures of the run."""
    started = time.monotonic()
    questions = {site: read_questions(corpora / site / "train.jsonl.gz") for site in SITES}
    traffic = Traffic(questions, seed)
    # Whole rounds of every kind, each in its own order.
    plan = []
    while len(plan) < count:
        plan += traffic.random.sample(FAULTS, len(FAULTS))
    cluster.use(traffic)
    for number, fault in enumerate(plan[:count], 1):
        cluster.wait_until_ready()
        while traffic.asked < len(traffic.questions) * number // (count + 1):
            cluster.send(traffic.take(5 * BURST))
        say(f"{time.monotonic() - started:5.0f} s  fault {number}: {fault.__name__}")
        fault(cluster)
    while not traffic.is_exhausted:
        cluster.send(traffic.take(5 * BURST))
    cluster.send(traffic.rest())
    verifying = cluster.tagloop.start("verify", settings=cluster.settings)  # under traffic
    problems = cluster.problems()
    if verifying.popen.wait():
        problems.append(verifying.log())

    asked = sum(count for (site, _), count in cluster.oracle.asked.items() if site in SITES)
    answers = sum(count for (site, _), count in cluster.answers.items() if site in SITES)
    return problems, {
        "seed": seed,
        "faults": dict(Counter(fault.__name__ for fault in plan[:count])),
        "real questions": traffic.asked,
        "events": cluster.events_sent,
        "question events": asked,
        "repeated predictions": answers - asked,
        "confirmed": sum(len(cluster.oracle.confirmed(site)) for site in SITES),
        "seconds": round(time.monotonic() - started),
    }
