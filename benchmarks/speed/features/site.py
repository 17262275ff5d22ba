"""A synthetic site of one size, in each form that a feature may need, and what is timed on it."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.speed.api import Client
from benchmarks.speed.backlog import publish
from benchmarks.speed.inputs import Event, as_question, write_events
from benchmarks.speed.measures import timed
from benchmarks.speed.rig import Deployment, Rig, running
from benchmarks.speed.synthetic import Synthetic
from tagloop import Tagger
from tagloop_worker.worker import Worker
from testbed.ports import free_port

QUESTIONS, GROWTH = 3000, 10
NEW_QUESTIONS = 2000


_synthetic = cache(Synthetic)


class Timing(NamedTuple):
    case: str
    seconds: float
    peer: str = ""
    peer_seconds: float = 0.0
    is_whole: bool = False  # whether the job grows with the size, unlike that of one question


class Clocked[Value](NamedTuple):
    value: Value
    seconds: float  # that it took to make


def clocked[Value](make: Callable[[], Value]) -> Clocked[Value]:
    started = time.perf_counter()
    return Clocked(make(), time.perf_counter() - started)


def turn(model: Any, event: Event) -> None:
    model.learn([event])
    model.suggest([event])


def mean_time(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    """The mean, unlike the median, counts the work that only some calls do."""
    seconds = [timed(work, each) for each in inputs]
    return sum(seconds) / len(seconds)


class Site:
    """Each form is made when it is first needed. No feature changes its model or its rules."""

    def __init__(self, rig: Rig, scale: int) -> None:
        self.rig = rig
        self.scale = scale
        self.size = self.grown(QUESTIONS)
        self.folder = rig.folder / f"site-{scale}"
        self.folder.mkdir()

    def grown(self, number: int) -> int:
        """What a number of the small site is on this one."""
        return self.rig.scaled(number) * self.scale

    def questions(self, number: int, seed: int) -> Iterator[Event]:
        return _synthetic(self.rig.tags).questions(number, seed)

    @cached_property
    def history(self) -> list[Event]:
        return list(self.questions(self.size, seed=0))

    @cached_property
    def later(self) -> list[Event]:
        """Tagged questions that the site has not seen."""
        return list(self.questions(NEW_QUESTIONS, seed=1))

    @cached_property
    def asked(self) -> list[Event]:
        return list(map(as_question, self.later))

    @cached_property
    def tags(self) -> list[str]:
        """Commonest first."""
        uses = Counter(tag for event in self.history for tag in event["tags"])
        return [tag for tag, _ in uses.most_common()]

    @cached_property
    def file(self) -> Path:
        return write_events(self.folder / "history.jsonl", self.history)

    @cached_property
    def trained(self) -> Clocked[Tagger]:
        Tagger.train(self.history[:200]).suggest(self.asked[:1])  # loads the kernels
        return clocked(partial(Tagger.train, self.history))

    @property
    def tagger(self) -> Tagger:
        return self.trained.value

    @cached_property
    def imported(self) -> Clocked[Deployment]:
        """Embedded, with the history imported. All that it is asked goes to review."""
        deployment = self.rig.deployment(embedded=True, port=free_port(), review_threshold=1.0)
        return Clocked(deployment, timed(deployment.command, "import", self.file))

    @property
    def deployment(self) -> Deployment:
        return self.imported.value

    @contextmanager
    def worker(self) -> Iterator[Callable[[Iterable[Event]], float]]:
        """Yields a function that has a worker answer questions, and returns the seconds taken."""
        deployment = self.deployment
        settings = deployment.settings

        def serve(questions: Iterable[Event]) -> float:
            left = publish(deployment, settings.topics.questions, questions)
            started = time.perf_counter()
            while left > 0:
                left -= worker.step()
            return time.perf_counter() - started

        with closing(Worker(settings, deployment.bus, deployment.store, grouped=False)) as worker:
            yield serve

    @contextmanager
    def console(self) -> Iterator[Client]:
        with (
            running(self.deployment.start("console")),
            closing(Client(self.deployment.settings.port)) as client,
        ):
            client.post("/v1/suggest?explain=true", b'{"title": "This loads the model"}')
            yield client
