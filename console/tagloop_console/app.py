"""The whole web application: routes, behind the guard, measured."""

import time
from collections.abc import Collection
from importlib.resources import files

from prometheus_client import Counter, Histogram
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tagloop.roles.monitor import monitor_routes
from tagloop.settings import Settings
from tagloop_console.access import ROLES, route_names
from tagloop_console.guard import Guard
from tagloop_console.messages import ERROR_HANDLERS, answer
from tagloop_console.openapi import specification

REQUESTS = Counter("tagloop_http_requests", "HTTP requests answered.", ["route", "status"])
SECONDS = Histogram(
    "tagloop_http_request_seconds",
    "Time to answer an HTTP request.",
    ["route"],
    buckets=(0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 5),
)

_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}


def build_app(settings: Settings, api: list[Route]) -> ASGIApp:
    routes = [
        *api,
        *monitor_routes(settings),
        Route(
            "/openapi.json",
            answer(specification(needs_token=bool(settings.token_secrets))),
            methods=["GET"],
        ),
        *_page_routes(),
    ]
    if missing := route_names(routes) - ROLES.keys():
        raise LookupError(f"access.ROLES gives no roles to {', '.join(sorted(missing))}")
    guarded = Guard(Starlette(routes=routes, exception_handlers=ERROR_HANDLERS), settings)
    return _measured(guarded, {route.path for route in routes if "/page/" not in route.path})


def _page_routes() -> list[Route]:
    """One fixed route for each file of the page, so no request ever names a path on disk."""
    return [
        Route(
            "/" if file.name == "index.html" else f"/page/{file.name}",
            Response(file.read_bytes(), media_type=media_type),
            methods=["GET"],
        )
        for file in (files("tagloop_console") / "page").iterdir()
        if (media_type := _MEDIA_TYPES.get(file.name.rpartition(".")[2]))
    ]


def _measured(app: ASGIApp, paths: Collection[str]) -> ASGIApp:
    for route in (*paths, "other"):
        for expected in (200, 202, 400, 500, 503):
            REQUESTS.labels(route, expected)  # so that the first of them shows as an increase

    async def measure(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        status = 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await app(scope, receive, send_noting_status)
        finally:
            route = scope["path"] if scope["path"] in paths else "other"
            REQUESTS.labels(route, status).inc()
            SECONDS.labels(route).observe(time.perf_counter() - started)

    return measure
