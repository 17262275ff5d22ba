"""What a part of the benchmark runs on: corpora, servers and child processes."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from benchmarks.speed import ROOT
from tagloop.bus import Bus, open_bus
from tagloop.settings import Settings
from tagloop.store import Store, open_store
from testbed.kafka_server import KafkaServer
from testbed.processes import Tagloop
from testbed.redis_server import RedisServer
from testbed.waiting import wait_for


class Rig:
    """Kafka and Redis start when first needed. `close` ends every process."""

    def __init__(self, folder: Path, corpora: Path, tags: Path | None, share: float) -> None:
        self.folder = folder
        self.corpora = corpora
        self.tags = tags
        self.share = share
        self._resources = ExitStack()
        self._numbers = count()
        self.tagloop = Tagloop(folder)

    def scaled(self, number: int) -> int:
        return max(1, round(number * self.share))

    @cached_property
    def kafka(self) -> Any:
        server = KafkaServer(self.folder / "kafka").start()
        self._resources.callback(server.kill)
        return server

    @cached_property
    def redis(self) -> Any:
        server = RedisServer(self.folder / "redis").start()
        self._resources.callback(server.kill)
        return server

    def deployment(self, *, embedded: bool = False, **chosen: Any) -> Deployment:
        """A new, empty installation, with default settings but for those chosen."""
        name = f"run{next(self._numbers)}"
        if embedded:
            settings = Settings(data=self.folder / name, **chosen)
        else:
            redis = SecretStr(self.redis.url)
            settings = Settings(kafka=self.kafka.address, redis=redis, topic_prefix=name, **chosen)
        bus = self._resources.enter_context(closing(open_bus(settings)))
        bus.create_topics(settings.topics)
        store = self._resources.enter_context(closing(open_store(settings)))
        return Deployment(self, settings, bus, store)

    def start_peer(self, module: str, *arguments: object) -> Any:
        """Run one of this package's modules as a process."""
        return self.tagloop.start(
            f"benchmarks.speed.{module}",
            *arguments,
            command=(sys.executable, "-m"),
            env={"PYTHONPATH": str(ROOT)},
        )

    def close(self) -> None:
        self.tagloop.close()
        self._resources.close()


class Deployment:
    def __init__(self, rig: Rig, settings: Settings, bus: Bus, store: Store) -> None:
        self.rig = rig
        self.settings = settings
        self.bus = bus
        self.store = store
        self.name = "Kafka" if settings.kafka else "embedded"

    def command(self, *arguments: object) -> None:
        self.rig.tagloop.run(*arguments, settings=self.settings)

    def start(self, *arguments: object) -> Any:
        return self.rig.tagloop.start(*arguments, settings=self.settings)

    def import_corpus(self, corpus: str) -> Deployment:
        self.command("import", self.rig.corpora / corpus / "train.jsonl.gz")
        return self


@contextmanager
def running(*processes: Any) -> Iterator[None]:
    """Wait until roles or peers say that they are ready, and stop them afterwards."""

    def is_ready(process: Any) -> bool:
        assert process.is_running(), process.log()
        return any(word in process.log() for word in ("ready", "console at"))

    try:
        wait_for(lambda: all(map(is_ready, processes)), "the processes to start")
        yield
    finally:
        for process in processes:
            process.stop()
