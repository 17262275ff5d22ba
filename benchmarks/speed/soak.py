"""Twenty minutes of traffic through every role, watching memory.

Confirmed questions come round again as edits and retags, and the others expire after two minutes.
So the ledger and the unexpired questions level off, and anything that still grows is a leak.
"""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count

import orjson

from benchmarks.markdown import print_table
from benchmarks.speed.api import SUGGEST, Client
from benchmarks.speed.inputs import Event, read_events
from benchmarks.speed.ledger import LEDGER, MODELS, redis_bytes
from benchmarks.speed.measures import megabytes, resident_bytes
from benchmarks.speed.rig import Rig, running
from benchmarks.speed.traffic import CONFIRMED_EVERY, Traffic
from tagloop.evaluation.tables import Cell
from tagloop.registry.manifest import require_manifest, serial_number
from testbed.ports import free_port

CORPUS = "cooking"
READINGS, SECONDS_APART = 10, 120
CONFIRMED_IDS = 5000
ROLES = ("worker", "trainer", "console")


def run(rig: Rig) -> None:
    events, apart = read_events(rig.corpora / CORPUS), rig.scaled(SECONDS_APART)
    deployment = rig.deployment(port=free_port(), keep_unconfirmed=apart).import_corpus(CORPUS)
    processes = [deployment.start(role) for role in ROLES]
    chance = random.Random(0)

    def stream() -> Iterator[Event]:
        for number in count():
            turn, place = divmod(number, CONFIRMED_EVERY)
            id = f"q{number}" if place else f"c{turn % CONFIRMED_IDS}"
            yield chance.choice(events) | {"id": id}

    def rows(traffic: Traffic, client: Client) -> Iterator[list[Cell]]:
        started = time.monotonic()
        for reading in range(1, READINGS + 1):
            while time.monotonic() < started + reading * apart:
                client.post(SUGGEST, orjson.dumps(chance.choice(events)))
                time.sleep(0.05)
            answered = len(traffic.take()[0])
            sizes = redis_bytes(deployment)
            stored = sizes[LEDGER], sizes[MODELS], sizes.total() - sizes[LEDGER] - sizes[MODELS]
            memory = map(megabytes, (*map(resident_bytes, processes), *stored))
            fits = serial_number(
                require_manifest(deployment.store, "default")[1].fit_history.ids[-1]
            )
            yield [f"{reading * apart / 60:.3g}", *memory, fits, answered]

    with (
        running(*processes),
        Traffic(deployment, stream(), probes=False) as traffic,
        closing(Client(deployment.settings.port)) as client,
    ):
        traffic.warm_up()
        header = ["minute", *ROLES, "Redis: questions", "models", "the rest", "fits", "answered"]
        print_table("Soak", header, rows(traffic, client))
    deployment.command("verify")
