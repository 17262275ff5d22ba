"""`/metrics` and `/healthz`, for roles that have no HTTP server of their own."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tagloop.errors import InputError
from tagloop.roles.health import stuck_loops
from tagloop.settings import Settings

log = logging.getLogger(__name__)


@contextmanager
def monitored(settings: Settings) -> Iterator[None]:
    """Serve Prometheus's default registry and the health check, if `metrics_port` is set."""
    if settings.metrics_port is None:
        yield
        return

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, CONTENT_TYPE_LATEST, generate_latest())
            elif path == "/healthz":
                stuck = stuck_loops(settings.stuck_after)
                report = json.dumps({"status": "stuck" if stuck else "ok", "stuck": stuck})
                self._answer(503 if stuck else 200, "application/json", report.encode())
            else:
                self._answer(404, "text/plain", b"Try /metrics or /healthz.\n")

        def _answer(self, status: int, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            log.debug(format, *args)

    host = settings.metrics_host
    try:
        server = ThreadingHTTPServer((host, settings.metrics_port), Handler)
    except OSError as error:
        address = f"{host}:{settings.metrics_port}"
        raise InputError(f"cannot serve metrics on {address}: {error.strerror}") from None
    with server:
        threading.Thread(target=server.serve_forever, name="monitor", daemon=True).start()
        log.info("metrics at http://%s:%d/metrics", host, server.server_port)
        try:
            yield
        finally:
            server.shutdown()
