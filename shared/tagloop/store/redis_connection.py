"""Connecting to Redis, directly or through Sentinel, and naming what is wrong with the server."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from tagloop.errors import InputError, RefusedError, UnavailableError

log = logging.getLogger(__name__)

# After a failover the address may lead elsewhere, while the old primary still takes our commits.
RECONNECT_SECONDS = 5.0
_SENTINEL_PORT = 26379
_CLUSTER_ERRORS = ("MOVED", "CROSSSLOT", "CLUSTERDOWN", "not allowed in cluster mode")
_LASTING_ERRORS = ("NOPERM", "WRONGTYPE", "unknown command", "DB index is out of range")


class _Packer:
    """Skips redis-py's pass over each argument, which costs more than all the rest of a write."""

    def pack(self, command: str, *arguments: bytes | str | float) -> list[bytes]:
        parts: Any = (*command.split(), *arguments)
        return [hiredis.pack_command(parts)]


class RedisConnection:
    """A client that follows the primary. Use it within `serving()`."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._address = parts.netloc.rpartition("@")[2] or parts.path
        self._next_reconnect = time.monotonic() + RECONNECT_SECONDS
        try:
            self.client = _client(url)
            pool = self.client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # checks the options; does not connect
        except (ValueError, TypeError, redis.RedisError) as error:
            raise InputError("the Redis URL has an unknown or a bad option after its ?") from error

    @contextmanager
    def serving(self) -> Iterator[Any]:
        """Yield the client, and turn its errors into an outage or a lasting refusal."""
        if time.monotonic() >= self._next_reconnect:
            self._next_reconnect = time.monotonic() + RECONNECT_SECONDS
            self.client.connection_pool.disconnect(inuse_connections=False)
        try:
            yield self.client
        except redis.RedisError as error:
            self._next_reconnect = 0.0
            raise self._explain(error) from error

    def eviction_problem(self) -> str | None:
        """Say so if the server may evict keys that have no expiry."""
        policy = self._info("memory").get("maxmemory_policy", "")
        if not policy.startswith("allkeys"):
            return None
        return (
            f"Redis at {self._address} has the eviction policy {policy}, which could drop "
            "the ledger: set maxmemory-policy to noeviction"
        )

    def warn_unless_persistent(self) -> None:
        snapshots = None
        with self.serving() as client, suppress(redis.ResponseError):
            snapshots = client.config_get("save").get("save")
        appends = self._info("persistence").get("aof_enabled")
        if appends == 0 and snapshots == "":
            remark = "has no persistence, so a restart would lose the ledger: set appendonly yes"
        elif appends is None:
            remark = "denies INFO: see yourself to appendonly yes and maxmemory-policy noeviction"
        elif appends == 0 and snapshots is None:
            remark = "has appendonly off, and does not say whether it has other persistence"
        else:
            return
        log.warning("Redis at %s %s", self._address, remark)

    def _info(self, section: str) -> dict[str, Any]:
        """Empty for a user who may not ask, such as one with `-@dangerous`."""
        with self.serving() as client, suppress(redis.ResponseError):
            return dict(client.info(section))
        return {}

    def _explain(self, error: redis.RedisError) -> Exception:
        server = f"Redis at {self._address}"
        reply = f"{error.status_code} {error}"
        if isinstance(error, redis.AuthenticationError):
            return RefusedError(f"{server} refused the user or password")
        if any(sign in reply for sign in _CLUSTER_ERRORS):
            return RefusedError(f"{server} is a Redis Cluster: use one primary, with any replicas")
        if any(sign in reply for sign in _LASTING_ERRORS):
            return RefusedError(f"{server} refused: {error}")
        if isinstance(error, redis.OutOfMemoryError):
            return UnavailableError(f"{server} is out of memory")
        if isinstance(error, redis.ReadOnlyError):
            return UnavailableError(f"{server} is a read-only replica, not the primary")
        return UnavailableError(f"{server} is unavailable: {error}")


def _client(url: str) -> Any:
    options: dict[str, Any] = {
        "protocol": 2,
        "command_packer": _Packer(),
        "retry": Retry(NoBackoff(), 1),  # a commit's receipt keeps a resend from applying twice
        "socket_connect_timeout": 3,
        "socket_timeout": 15,
    }
    has_sentinels = urlsplit(url).scheme.endswith("+sentinel")
    client = _via_sentinel(url, options) if has_sentinels else redis.Redis.from_url(url, **options)
    # A URL that is shared with another program may ask for text.
    client.connection_pool.connection_kwargs["decode_responses"] = False
    return client


def _via_sentinel(url: str, options: dict[str, Any]) -> Any:
    """Read `redis+sentinel://user:password@host:port,host:port/service/database?options`."""
    parts = urlsplit(url)
    login, _, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    options |= parse_url(f"redis://{login}@unused/{database}?{parts.query}")  # type: ignore[no-untyped-call]
    del options["host"]
    options["ssl"] = parts.scheme.startswith("rediss")
    sentinel_options = {
        **{name: value for name, value in options.items() if name.startswith("ssl")},
        "username": options.pop("sentinel_username", None),
        "password": options.pop("sentinel_password", None),
        "protocol": 2,
        "socket_connect_timeout": 1,
        "socket_timeout": 1,
    }
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    sentinels = [(str(each.hostname), each.port or _SENTINEL_PORT) for each in addresses]
    return redis.Sentinel(sentinels, sentinel_kwargs=sentinel_options).master_for(
        service, **options
    )
