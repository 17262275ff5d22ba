"""`tagloop rebuild`."""

from typing import TYPE_CHECKING

import click

from tagloop_cli.options import with_settings
from tagloop_cli.output import say
from tagloop_cli.training import describe_model, opened, train

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("rebuild")
@click.option("--site", help="Only this site.  [default: every site]")
@with_settings("language", "encoder")
def command(settings: Settings, site: str | None) -> None:
    """Make the model again from the ledger alone.

    Fits that learned from a deleted question are made again too. Workers serve the old version
    until the new one is whole.
    """
    from tagloop.ledger import list_sites
    from tagloop.registry.keys import WANT_REBUILD, WANT_RECORDS, WANT_REFIT, ask

    with opened(settings, site) as store:
        sites = list_sites(store) if site is None else [site]
        for name in sites:
            ask(store, name, [WANT_REBUILD, WANT_RECORDS, WANT_REFIT])
            say(f"{name}: {describe_model(train(store, settings, name, afresh=True))}")
        if not sites:
            say("no site yet, so nothing to rebuild")
