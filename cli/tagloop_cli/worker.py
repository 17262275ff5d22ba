from typing import TYPE_CHECKING

import click

from tagloop_cli.options import ROLE_FLAGS, with_settings
from tagloop_cli.training import upgrade

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("worker")
@with_settings(*ROLE_FLAGS, "encoder")
def command(settings: Settings) -> None:
    """Answer questions and take in confirmations.

    Run as many as the input topics have partitions.
    """
    from tagloop.roles.loop import stop_on_signals

    stop = stop_on_signals()

    from tagloop.roles.monitor import monitored
    from tagloop_worker.service import run_worker

    upgrade(settings)
    with monitored(settings):
        run_worker(settings, stop)
