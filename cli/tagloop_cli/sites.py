"""`tagloop sites`."""

from typing import TYPE_CHECKING

import click

from tagloop_cli.options import checked_site, confirm, json_option, with_settings, yes_option
from tagloop_cli.output import print_json, print_table, say
from tagloop_cli.training import opened

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.group("sites")
def command() -> None:
    """List and delete sites."""


@command.command("list")
@json_option
@with_settings()
def list_(settings: Settings, as_json: bool) -> None:
    """List the sites, with how many questions each holds."""
    from tagloop.ledger import Ledger, Totals, list_sites

    with opened(settings) as store:
        totals = {site: Ledger(store, site).totals() for site in list_sites(store)}
    if as_json:
        print_json([{"site": site, **counts._asdict()} for site, counts in totals.items()])
    else:
        print_table(("site", *Totals._fields), [(site, *counts) for site, counts in totals.items()])


@command.command()
@click.argument("site", callback=checked_site)
@yes_option
@with_settings()
def delete(settings: Settings, site: str, yes: bool) -> None:
    """Erase a site's questions, deletion markers, models and rules from the store.

    A later event for the site starts it afresh.
    """
    from tagloop.ledger import Ledger, delete_site

    with opened(settings, site) as store:
        what = f"{site!r} and its {Ledger(store, site).totals().confirmed:,} confirmed questions"
        confirm(f"delete {what}", yes)
        delete_site(store, site)
    say(f"Deleted {what}.")
