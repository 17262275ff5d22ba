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

    def follow(self, primary):
        """Become a replica, and wait until the copy is whole."""
        primary.client.config_set("repl-diskless-sync-delay", 0)
        self.client.replicaof("127.0.0.1", primary.port)
        wait_for(lambda: self.client.info().get("master_link_status") == "up", "the replica")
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


class RedisSentinel(RedisServer):
    """One sentinel, which watches `primary` under the name `tags`."""

    def __init__(self, folder, primary):
        super().__init__(folder)
        self.config = self.folder / "sentinel.conf"
        self.config.write_text(
            f"bind 127.0.0.1\nport {self.port}\ndir {self.folder}\n"
            f"sentinel monitor tags 127.0.0.1 {primary.port} 1\n"
            "sentinel down-after-milliseconds tags 1000\n"
            "sentinel failover-timeout tags 3000\n"
        )

    def start(self):
        self.process = Process(["redis-server", self.config, "--sentinel"], self.folder / "log")
        wait_for(self._answers, "Sentinel to start")
        return self
