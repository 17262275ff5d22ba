"""The worker as a long-running role."""

import logging
import threading
from contextlib import ExitStack, closing

from prometheus_client import REGISTRY

from tagloop.background import in_background
from tagloop.bus import open_bus
from tagloop.ledger import list_sites
from tagloop.pairing import Pairing
from tagloop.roles import health
from tagloop.roles.logs import log_storage
from tagloop.roles.loop import run_loop
from tagloop.settings import Settings
from tagloop.status import SiteMetrics
from tagloop.store import open_store
from tagloop.warming import warm_methods
from tagloop_worker.memory import tune_process
from tagloop_worker.worker import Worker

log = logging.getLogger(__name__)


def run_worker(settings: Settings, stop: threading.Event) -> None:
    """Serve until `stop` is set, then finish the batch and leave the group."""
    health.set_ready("worker", False)
    with ExitStack() as stack:
        stack.callback(health.forget, "worker")
        store = stack.enter_context(closing(open_store(settings)))
        bus = stack.enter_context(closing(open_bus(settings)))
        Pairing(settings, store, bus).inspect()  # refuses a stranger before it changes anything
        bus.create_topics([*settings.topics, *{route.topic for route in settings.routes}])
        site_metrics = SiteMetrics(settings, store)
        REGISTRY.register(site_metrics)
        stack.callback(REGISTRY.unregister, site_metrics)

        # Slow work comes before joining, while other workers still serve our partitions.
        warming = in_background(lambda: warm_methods(settings))
        while not warming.done():
            if stop.wait(0.02):  # a first compilation is too slow to wait for
                return
        warming.result()
        worker = stack.enter_context(closing(Worker(settings, bus, store)))
        for site in list_sites(store):
            worker.models.get(site)
        tune_process()

        log_storage(settings)
        log.info("worker ready: %s -> %s", settings.topics.questions, settings.topics.predictions)
        run_loop("worker", worker.step, stop, store.check)
    log.info("worker stopped")
