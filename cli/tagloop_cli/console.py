from typing import TYPE_CHECKING

import click

from tagloop_cli.options import ROLE_FLAGS, with_settings
from tagloop_cli.training import upgrade

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("console")
@with_settings("host", "port", *ROLE_FLAGS, "encoder")
def command(settings: Settings) -> None:
    """Serve the HTTP API and the moderators' page.

    It listens on 127.0.0.1:8000. Any host but loopback needs TAGLOOP_TOKEN.
    """
    from tagloop.roles.loop import stop_on_signals

    stop = stop_on_signals()

    from contextlib import closing

    from prometheus_client import REGISTRY

    from tagloop.roles.monitor import monitored
    from tagloop.status import SiteMetrics
    from tagloop.store import open_store
    from tagloop_console.server import listen, run_console

    upgrade(settings)
    with listen(settings) as listener, closing(open_store(settings)) as store, monitored(settings):
        REGISTRY.register(SiteMetrics(settings, store))  # under `up`, the worker does so
        run_console(settings, stop, listener)
