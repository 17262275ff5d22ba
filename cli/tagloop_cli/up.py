"""`tagloop up`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import ROLE_FLAGS, with_settings

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("up")
@with_settings(*ROLE_FLAGS, "fold_interval", "host", "port", "encoder")
def command(settings: Settings) -> None:
    """Run a worker and a trainer, and with --port the console, in one process."""
    from tagloop.roles.loop import stop_on_signals

    stop = stop_on_signals()

    from tagloop_cli.running import Role, run_roles
    from tagloop_trainer.service import run_trainer
    from tagloop_worker.service import run_worker

    roles: list[Role] = [run_worker, run_trainer]
    if "port" in settings.model_fields_set:
        from tagloop_console.server import listen, run_console

        roles.append(partial(run_console, listener=listen(settings)))
    run_roles(settings, stop, roles)
