"""`tagloop pair`."""

from contextlib import closing
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import with_settings
from tagloop_cli.output import say
from tagloop_cli.training import opened

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("pair")
@click.option(
    "--resume",
    is_flag=True,
    help="The new store holds all that the old one did, so go on from the old one's offsets.",
)
@with_settings()
def command(settings: Settings, resume: bool) -> None:
    """Make this store and this bus belong together.

    Run it after moving either on purpose, or to end the report of a lost store. Workers that still
    use the bus with another store will stop.
    """
    from tagloop.bus import open_bus
    from tagloop.pairing import Pairing

    with opened(settings) as store, closing(open_bus(settings)) as bus:
        pairing = Pairing(settings, store, bus)
        if resume:
            pairing.take_over_offsets()
        pairing.force()
    say(f"Paired the store ({pairing.store_address}) with the bus ({pairing.bus_address}).")
