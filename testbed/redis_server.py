"""A real Redis on a free loopback port."""

from pathlib import Path

import redis

from testbed.ports import free_port
from testbed.processes import Process
from testbed.waiting import wait_for


class RedisServer:
    def __init__(self, folder, *options):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.options = options
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        self.process = Process(
            [
                *("redis-server", "--bind", "127.0.0.1", "--port", self.port),
                *("--dir", self.folder, "--save", "", *self.options),
            ],
            self.folder / "redis.log",
        )
        wait_for(self._answers, "Redis to start")
        return self

    def kill(self):
        self.process.kill()

    def _answers(self):
        assert self.process.is_running(), self.process.log()
        try:
            return self.client.ping()
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False
