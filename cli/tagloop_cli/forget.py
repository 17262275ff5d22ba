"""`tagloop forget`."""

from typing import TYPE_CHECKING

import click

from tagloop.events import check_id
from tagloop_cli.options import json_option, site_option, with_settings
from tagloop_cli.output import print_json, progress, say
from tagloop_cli.training import opened_with_bus

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("forget")
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@site_option
@json_option
@with_settings()
def command(settings: Settings, ids: list[str], site: str, as_json: bool) -> None:
    """Erase questions for good, and name the copies that remain.

    It needs no running role, and returns when the questions have left the ledger, the counts, the
    fits and an embedded bus. If an id is unknown, nothing is erased.
    """
    from tagloop.ledger import Ledger
    from tagloop_trainer.admin.forget import forget

    ids = list(dict.fromkeys(map(check_id, ids)))
    with opened_with_bus(settings) as (store, bus), progress("erasing") as bar:
        copies = forget(Ledger(store, site), bus, settings, ids, bar.update)
    if as_json:
        print_json({"site": site, "forgotten": ids, "remaining": copies})
        return
    places = "counts and fits" if settings.kafka else "counts, fits and bus"
    say(f"{site}: erased {len(ids):,} question{'s' * (len(ids) > 1)} from the ledger, {places}")
    say("A marker keeps each id deleted. Copies may remain in:")
    for copy in copies:
        say(f"  {copy}")
