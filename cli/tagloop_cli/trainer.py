"""`tagloop trainer`."""

from typing import TYPE_CHECKING

import click

from tagloop_cli.options import ROLE_FLAGS, with_settings

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("trainer")
@with_settings(*ROLE_FLAGS, "fold_interval", "language", "encoder")
def command(settings: Settings) -> None:
    """Fold confirmations into each site's model.

    One trainer is active for each site; others wait as spares.
    """
    from tagloop.roles.loop import stop_on_signals

    stop = stop_on_signals()

    from tagloop.roles.monitor import monitored
    from tagloop_trainer.service import run_trainer

    with monitored(settings):
        run_trainer(settings, stop)
