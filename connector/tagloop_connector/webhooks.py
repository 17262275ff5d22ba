"""Signed webhooks. One only says which question to read, so a lost or repeated one is harmless."""

import hmac
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import orjson
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tagloop.errors import InputError
from tagloop.roles.http import listen_on, serving, url_of
from tagloop.settings import Settings
from tagloop_connector.port import Service

log = logging.getLogger(__name__)

MAX_BYTES = 8 * 2**20
_MAX_CONNECTIONS = 32
_SIGNATURES = ("X-Hub-Signature-256", "X-Gitea-Signature", "X-Discourse-Event-Signature")


@contextmanager
def receiving_webhooks(
    settings: Settings, service: Service, hint: Callable[[str], None]
) -> Iterator[None]:
    """Pass `hint` the id in each webhook, if `webhook_port` is set."""
    if settings.webhook_port is None:
        yield
        return
    if settings.webhook_secret is None:
        raise InputError("--webhook-port needs TAGLOOP_WEBHOOK_SECRET")
    secret = settings.webhook_secret.get_secret_value().encode()

    async def receive(request: Request) -> Response:
        body = bytearray()
        try:
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_BYTES:
                    return PlainTextResponse(f"over the limit of {MAX_BYTES:,} bytes", 413)
        except ClientDisconnect:
            return Response(status_code=400)
        sent = next(filter(None, map(request.headers.get, _SIGNATURES)), "")
        expected = hmac.new(secret, body, "sha256").hexdigest()
        if not hmac.compare_digest(sent.removeprefix("sha256=").encode(), expected.encode()):
            return PlainTextResponse("wrong signature", 401)
        try:
            id = service.question_in(orjson.loads(body))
        except orjson.JSONDecodeError:
            return PlainTextResponse("set the webhook's content type to JSON", 415)
        except LookupError, TypeError:  # A ping, or another kind of event.
            id = None
        if type(id) is int and id > 0:
            hint(str(id))
        return Response(status_code=204)

    app = Starlette(routes=[Route("/webhook", receive, methods=["POST"])])
    listener = listen_on(settings.webhook_host, settings.webhook_port)
    with listener, serving(app, listener, _MAX_CONNECTIONS):
        log.info("webhooks at %s/webhook", url_of(listener))
        yield
