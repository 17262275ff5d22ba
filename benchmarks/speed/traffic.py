"""Steady traffic, and how long its questions and confirmations take to have their effect."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import Self

import orjson

from benchmarks.speed.inputs import Event, as_confirmation, as_question, message
from benchmarks.speed.rig import Deployment
from tagloop.background import in_background
from tagloop.bus import Message, TopicReader
from testbed.waiting import wait_for

QUESTIONS_A_SECOND = 200
CONFIRMED_EVERY = 4  # questions
GIVE_UP_SECONDS = 40.0  # and count the probe as having taken that long
PROBE_EVERY = 41  # questions; a prime, so that probes fall at every phase of the trainer's turns


class Traffic:
    """Publishes questions on a schedule, and confirms some, for the length of a `with` block.

    A probe confirms a new tag for a question of new words. Then it asks that question every 20 ms,
    in place of one from `events`, until the tag is suggested.
    """

    def __init__(self, deployment: Deployment, events: Iterator[Event], *, probes: bool) -> None:
        self.answer_seconds: list[float] = []
        self.learning_seconds: list[float] = []
        self._bus, self._topics = deployment.bus, deployment.settings.topics
        self._events = events
        self._wants_probes = probes
        self._asked: dict[str, float] = {}
        self._probes: dict[str, tuple[float, Event]] = {}  # by tag
        self._stop = threading.Event()

    def __enter__(self) -> Self:
        reader = TopicReader(self._bus, self._topics.predictions)
        reader.seek_to_end()
        self._threads = [in_background(self._send), in_background(lambda: self._read(reader))]
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.result()

    def warm_up(self) -> None:
        """Wait for a second's answers and then for those under way, and forget their times."""
        wait_for(lambda: len(self.answer_seconds) >= QUESTIONS_A_SECOND, "the first answers")
        self.take()

    def take(self) -> tuple[list[float], list[float]]:
        """The times so far, including those of what is under way: the slowest are among them."""
        now = time.perf_counter()

        def is_settled() -> bool:
            for tag, (at, _) in list(self._probes.items()):
                if time.perf_counter() > at + GIVE_UP_SECONDS:
                    self._probes.pop(tag, None)
                    self.learning_seconds.append(GIVE_UP_SECONDS)
            started = [*self._asked.values(), *(at for at, _ in list(self._probes.values()))]
            return min(started, default=now) >= now

        wait_for(is_settled, "answers and probes")
        taken = self.answer_seconds, self.learning_seconds
        self.answer_seconds, self.learning_seconds = [], []
        return taken

    def _send(self) -> None:
        started, run = time.perf_counter(), secrets.token_hex(4)
        for number in count():
            if self._stop.wait(started + number / QUESTIONS_A_SECOND - time.perf_counter()):
                return
            event = next(self._events)
            confirmations: list[Message] = []
            if number % CONFIRMED_EVERY == 0:
                confirmations.append(message(as_confirmation(event)))
            elif number % CONFIRMED_EVERY == 2 and (probes := list(self._probes.values())):
                _, probe = probes[number // CONFIRMED_EVERY % len(probes)]
                event = probe | {"id": f"{run}-{number}"}
            if self._wants_probes and number % PROBE_EVERY == 0:
                name = f"{run}n{number}"
                words = {"title": f"a{name} b{name} c{name}", "body": ""}
                probe = event | words | {"id": name, "tags": [f"probe{name}"]}
                self._probes[f"probe{name}"] = time.perf_counter(), probe
                confirmations.append(message(probe))
            self._asked[event["id"]] = time.perf_counter()
            self._bus.publish(
                {
                    self._topics.questions: [message(as_question(event))],
                    self._topics.confirmations: confirmations,
                }
            )

    def _read(self, reader: TopicReader) -> None:
        with closing(reader):
            while not self._stop.is_set():
                records = reader.read(0.25)
                now = time.perf_counter()
                for record in records:
                    prediction = orjson.loads(record.value or b"")
                    if (asked := self._asked.pop(prediction["id"], None)) is not None:
                        self.answer_seconds.append(now - asked)
                    for tag in self._probes.keys() & prediction["tags"]:
                        self.learning_seconds.append(now - self._probes.pop(tag)[0])
