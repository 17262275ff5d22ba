"""`tagloop verify`."""

from typing import TYPE_CHECKING

import click

from tagloop_cli.options import json_option, only_site_option, with_settings
from tagloop_cli.output import print_json, progress, say
from tagloop_cli.training import opened, upgrade

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("verify")
@only_site_option
@json_option
@with_settings("language", "encoder")
def command(settings: Settings, site: str | None, as_json: bool) -> None:
    """Check that the counts equal a recount of the ledger.

    It is safe under traffic, and exits with 0 only if they do.
    """
    from tagloop.errors import TagloopError
    from tagloop.ledger import list_sites
    from tagloop_trainer.admin.verify import verify

    upgrade(settings, site)
    with opened(settings, site) as store, progress("recounting") as bar:
        sites = list_sites(store) if site is None else [site]
        verdicts = [verify(store, settings, name, bar.update) for name in sites]
    failed = [verdict.site for verdict in verdicts if verdict.problems]
    if as_json:
        print_json({"ok": not failed, "sites": {verdict.site: verdict for verdict in verdicts}})
    elif not verdicts:
        say("no site yet, so nothing to verify")
    else:
        for verdict in verdicts:
            if verdict.problems:
                say(f"{verdict.site}: FAILED: {'; '.join(verdict.problems)}")
            else:
                behind = f"; {verdict.unfolded:,} updates await a fold" if verdict.unfolded else ""
                say(f"{verdict.site}: ok, {verdict.questions:,} questions recounted{behind}")
    if failed:
        raise TagloopError(f"{', '.join(failed)} did not verify; `tagloop rebuild` counts afresh")
