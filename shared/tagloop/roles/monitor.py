"""`/metrics`, `/healthz` and `/readyz`, on the console's port or on one of their own."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tagloop.roles.health import stuck_loops, unready_loops
from tagloop.roles.http import listen_on, serving, url_of
from tagloop.settings import Settings

log = logging.getLogger(__name__)

PROBES = ("/healthz", "/readyz")
_MAX_CONNECTIONS = 32


def monitor_routes(settings: Settings) -> list[Route]:
    async def health(_: Request) -> Response:
        stuck = stuck_loops(settings.stuck_after)
        report = {"status": "stuck" if stuck else "ok", "stuck": stuck}
        return JSONResponse(report, 503 if stuck else 200)

    async def readiness(_: Request) -> Response:
        waiting = unready_loops()
        report = {"status": "waiting" if waiting else "ready", "waiting": waiting}
        return JSONResponse(report, 503 if waiting else 200)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", health), Route("/readyz", readiness), Route("/metrics", metrics)]


@contextmanager
def monitored(settings: Settings) -> Iterator[None]:
    """Serve the routes on `metrics_port`, if that is set."""
    if settings.metrics_port is None:
        yield
        return
    app = Starlette(routes=monitor_routes(settings))
    listener = listen_on(settings.metrics_host, settings.metrics_port)
    with listener, serving(app, listener, _MAX_CONNECTIONS):
        log.info("metrics at %s/metrics", url_of(listener))
        yield
