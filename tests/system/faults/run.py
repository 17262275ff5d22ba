"""A seeded run: over 20,000 real questions, with faults that follow one another at once."""

import time
from collections import Counter

from system.faults import event_faults, kafka_faults, operator_faults, redis_faults, role_faults
from system.faults.deployment import BURST
from system.faults.traffic import Traffic, read_questions

# Each kind with its weight: how often it strikes in a round. Those that are over soon weigh more.
FAULTS = {
    fault: weight
    for module in (role_faults, kafka_faults, redis_faults, event_faults, operator_faults)
    for fault, weight in module.FAULTS.items()
}
SITES = {"cooking": None, "crypto": None, "devops": 600}  # with how many questions to take
FAULTS_BETWEEN_EXPIRIES = 25


def run(cluster, corpora, seed, count, say=print, only=()):
    """Return the problems that the oracle finds, and the figures of the run."""
    started = time.monotonic()
    questions = {
        site: read_questions(corpora / site / "train.jsonl.gz")[:size]
        for site, size in SITES.items()
    }
    traffic = Traffic(questions, seed)
    one_round = [
        fault
        for fault, weight in FAULTS.items()
        for _ in range(weight)
        if not only or fault.__name__ in only
    ]
    plan, seconds = [], Counter()
    while len(plan) < count:
        plan += traffic.random.sample(one_round, len(one_round))
    cluster.use(traffic)
    for number, fault in enumerate(plan[:count], 1):
        cluster.wait_until_ready()
        if number % FAULTS_BETWEEN_EXPIRIES == 0:
            cluster.expire_input()
        # A tenth of the questions come first, and the rest evenly between the faults.
        traffic.allowed = len(traffic.questions) * (count + 9 * number) // (10 * count)
        while traffic.asked < traffic.allowed - BURST:
            cluster.send(traffic.take(5 * BURST))
        struck = time.monotonic()
        say(f"{struck - started:5.0f} s  fault {number}: {fault.__name__}")
        fault(cluster)
        seconds[fault.__name__] += time.monotonic() - struck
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
        "faults": {
            name: f"{times} in {seconds[name]:.0f} s"
            for name, times in Counter(fault.__name__ for fault in plan[:count]).most_common()
        },
        "real questions": traffic.asked,
        "events": cluster.events_sent,
        "question events": asked,
        "repeated predictions": answers - asked,
        "confirmed": sum(len(cluster.oracle.confirmed(site)) for site in SITES),
        "seconds": round(time.monotonic() - started),
    }
