"""Serving HTTP, with connections that are bounded in time and in number."""

import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tagloop.errors import InputError

MAX_CONNECTIONS = 1000
GRACE_SECONDS = 10.0
MIN_BYTES_PER_SECOND = 20_000
MAX_SECONDS = 300.0
_SECONDS_TO_FINISH = 5


class BoundedProtocol(HttpToolsProtocol):
    """Closes a connection whose client is too slow to send a request or to take its response.

    The client has `GRACE_SECONDS`, and more for the bytes that it moves. The time that the
    application takes does not count. At the limit on connections, the one that has kept the server
    waiting longest makes room, so silent clients cannot lock out the others.
    """

    def __init__(self, *arguments: Any, limit: int = MAX_CONNECTIONS, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._limit = _affordable(limit)
        self._waiting_since = time.monotonic()
        self._bytes = 0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._timer = self.loop.call_later(GRACE_SECONDS / 10, self._check_deadline)
        if len(self.connections) > self._limit:
            connections: Any = self.connections
            waiting = (each for each in connections if each._waits_for_client())
            min(waiting, key=lambda each: each._waiting_since)._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._bytes += len(data)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._waiting_since = time.monotonic()
        self._bytes = self.transport.get_write_buffer_size()
        super().on_response_complete()

    def _waits_for_client(self) -> bool:
        cycle = self.cycle
        return not cycle or cycle.more_body or cycle.response_complete or self.flow.write_paused

    def _check_deadline(self) -> None:
        allowed = min(GRACE_SECONDS + self._bytes / MIN_BYTES_PER_SECOND, MAX_SECONDS)
        if self._waits_for_client() and time.monotonic() > self._waiting_since + allowed:
            return self._drop()
        self._timer = self.loop.call_later(GRACE_SECONDS / 10, self._check_deadline)

    def _drop(self) -> None:
        self.connections.discard(self)
        self.transport.abort()


def _affordable(connections: int) -> int:
    """The rest of the process needs files too, above all for the bus and the store."""
    if sys.platform == "win32":
        return connections
    from resource import RLIM_INFINITY, RLIMIT_NOFILE, getrlimit

    files, _ = getrlimit(RLIMIT_NOFILE)
    return connections if files == RLIM_INFINITY else min(connections, files // 3)


def listen_on(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(
    app: ASGIApp, listener: socket.socket, limit: int = MAX_CONNECTIONS
) -> Iterator[threading.Thread]:
    """Serve on a thread, which is yielded. On leaving, finish the requests that are under way."""
    protocol: Any = partial(BoundedProtocol, limit=limit)
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            http=protocol,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
    )
    # Off the main thread, uvicorn leaves signals to the role.
    thread = threading.Thread(target=server.run, args=([listener],), name="http")
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()
