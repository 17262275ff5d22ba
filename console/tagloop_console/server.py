"""The console as a role: listen, serve, and keep the models current until told to stop."""

import logging
import socket
import threading
from concurrent.futures import wait
from contextlib import ExitStack, closing

from tagloop.background import in_background
from tagloop.bus import open_bus
from tagloop.errors import InputError, TagloopError
from tagloop.pairing import Pairing
from tagloop.registry.cache import ModelCache
from tagloop.roles.http import listen_on, serving, url_of
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.store import open_store
from tagloop.warming import warm_methods
from tagloop_console.app import build_app
from tagloop_console.event_pages import EventPages
from tagloop_console.guard import is_loopback
from tagloop_console.moderator_api import ModeratorApi
from tagloop_console.review_api import ReviewApi
from tagloop_console.site_api import SiteApi
from tagloop_console.suggesting import Suggester
from tagloop_console.tidy_api import TidyApi
from tagloop_console.unread import UnreadEvents

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.1
_WATCH_SECONDS = 2.0


def listen(settings: Settings) -> socket.socket:
    """Take the console's address, which must be loopback unless there is a token."""
    host, port = settings.host, settings.port
    if not is_loopback(host) and not settings.token_secrets:
        raise InputError(f"refusing to listen on {host!r} without a token: set TAGLOOP_TOKEN")
    return listen_on(host, port)


def run_console(
    settings: Settings, stop: threading.Event, listener: socket.socket | None = None
) -> None:
    """Serve until `stop` is set, then finish the requests under way."""
    with ExitStack() as resources:
        listener = resources.enter_context(listener or listen(settings))
        store = resources.enter_context(closing(open_store(settings)))
        bus = resources.enter_context(closing(open_bus(settings)))
        pairing = Pairing(settings, store, bus)
        pairing.inspect()  # events that are sent to a stranger's bus would never be read
        bus.create_topics(settings.topics)
        pages = resources.enter_context(closing(EventPages(settings, bus, store)))
        models = ModelCache(store, settings)
        suggester = Suggester(settings, models)
        in_background(lambda: warm_methods(settings))
        unread = resources.enter_context(closing(UnreadEvents(settings.topics, bus, store)))
        review = ReviewApi(settings, bus, store, suggester, unread)
        tidy = resources.enter_context(closing(TidyApi(settings, store, review.current)))
        api = [
            *SiteApi(settings.topics, bus, store, suggester, pages).routes(),
            *ModeratorApi(settings, bus, store, suggester).routes(),
            *review.routes(),
            *tidy.routes(),
        ]
        http = resources.enter_context(serving(build_app(settings, api), listener))
        log.info("console at %s", url_of(listener))

        def watch() -> None:
            """A loop of its own, so that models stay current while the bus is away."""
            store.check()
            pairing.inspect()
            review.decisions.publish_unsent()
            stop.wait(_WATCH_SECONDS)

        watching = in_background(lambda: run_loop("console's servers", watch, stop))
        resources.callback(wait, [watching], _WATCH_SECONDS)

        def keep_current() -> None:
            if not http.is_alive():
                raise TagloopError("the console's HTTP server has stopped")
            if watching.done():
                watching.result()
            models.refresh()
            stop.wait(_REFRESH_SECONDS)

        run_loop("console", keep_current, stop)
