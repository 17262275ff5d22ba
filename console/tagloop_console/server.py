"""The console as a role: listen, serve, and keep the models current until told to stop."""

import logging
import socket
import threading
from contextlib import ExitStack, closing

import uvicorn

from tagloop.background import in_background
from tagloop.bus import open_bus
from tagloop.errors import InputError, TagloopError
from tagloop.methods import live_method, warm
from tagloop.registry.cache import ModelCache
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop_console.app import build_app
from tagloop_console.event_pages import EventPages
from tagloop_console.guard import is_loopback
from tagloop_console.moderator_api import ModeratorApi
from tagloop_console.site_api import SiteApi
from tagloop_console.suggesting import Suggester

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.1
_SECONDS_TO_FINISH = 5


def listen(settings: Settings) -> socket.socket:
    """Take the console's address, which must be loopback unless there is a token."""
    host, port = settings.host, settings.port
    if not is_loopback(host) and not (settings.token and settings.token.get_secret_value()):
        raise InputError(f"refusing to listen on {host!r} without a token: set TAGLOOP_TOKEN")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_console(
    settings: Settings, stop: threading.Event, listener: socket.socket | None = None
) -> None:
    """Serve until `stop` is set, then finish the requests under way."""
    with ExitStack() as resources:
        listener = resources.enter_context(listener or listen(settings))
        store = resources.enter_context(closing(open_store(settings)))
        bus = resources.enter_context(closing(open_bus(settings)))
        bus.create_topics(settings.topics)
        pages = resources.enter_context(closing(EventPages(settings, bus)))
        models = ModelCache(store)
        suggester = Suggester(settings, models)
        in_background(lambda: warm(live_method(settings.method, settings.language)))
        api = [
            *SiteApi(settings.topics, bus, suggester, pages).routes(),
            *ModeratorApi(settings, bus, store, suggester).routes(),
        ]
        server = uvicorn.Server(
            uvicorn.Config(
                build_app(settings, api),
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                proxy_headers=False,
                server_header=False,
                timeout_graceful_shutdown=_SECONDS_TO_FINISH,
            )
        )
        # Off the main thread, uvicorn leaves signals to whoever owns `stop`.
        serving = threading.Thread(target=server.run, args=([listener],), name="http")
        serving.start()
        resources.callback(serving.join)
        resources.callback(setattr, server, "should_exit", True)
        host, port = listener.getsockname()[:2]
        log.info("console at http://%s:%d", f"[{host}]" if ":" in host else host, port)

        def keep_current() -> None:
            if not serving.is_alive():
                raise TagloopError("the console's HTTP server has stopped")
            models.refresh()
            stop.wait(_REFRESH_SECONDS)

        run_loop("console", keep_current, stop)
