"""`tagloop models`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import json_option, site_option, with_settings
from tagloop_cli.output import note, print_json, print_table, say
from tagloop_cli.training import opened, upgrade

if TYPE_CHECKING:
    from tagloop.registry.manifest import Manifest
    from tagloop.settings import Settings


@click.group("models")
def command() -> None:
    """List, pin and roll back what is fitted.

    The counts stay current whichever fit is live.
    """


@command.command("list")
@site_option
@json_option
@with_settings()
def list_fits(settings: Settings, site: str, as_json: bool) -> None:
    """Show the current version, and the fits with the scores of their trials."""
    from tagloop.registry.promotion import describe

    upgrade(settings, site)
    with opened(settings) as store:
        found = describe(store, site)
    if as_json:
        print_json(found)
        return
    say(f"{site}: model {found['model'] or 'none yet'}, of {found['questions']:,} questions")
    live = "live, pinned" if found["pinned"] else "live"
    rows = [
        [
            fit["id"],
            live if fit["live"] else fit["state"],
            fit["fitted_at"] and f"{datetime.fromtimestamp(fit['fitted_at'], UTC):%F %T}",
            *(fit[column] or None for column in ("questions", "held_out")),
            *(fit[column] for column in ("f1", "rival_f1")),
        ]
        for fit in found["fits"]
    ]
    print_table(["fit", "state", "fitted (UTC)", "questions", "held out", "F1", "rival's F1"], rows)


@command.command()
@click.argument("fit", required=False)
@site_option
@with_settings()
def pin(settings: Settings, site: str, fit: str | None) -> None:
    """Serve FIT (by default the live one) until `unpin`."""
    from tagloop.registry import promotion

    upgrade(settings, site)
    with opened(settings) as store:
        _say_live(site, promotion.pin(store, site, fit))


@command.command()
@site_option
@with_settings()
def unpin(settings: Settings, site: str) -> None:
    """Serve the newest accepted fit again."""
    from tagloop.registry import promotion

    upgrade(settings, site)
    with opened(settings) as store:
        _say_live(site, promotion.unpin(store, site))


@command.command()
@click.argument("fit", required=False)
@click.option("--undo", is_flag=True, help="Accept FIT again, or the one withdrawn last.")
@site_option
@with_settings()
def rollback(settings: Settings, site: str, fit: str | None, undo: bool) -> None:
    """Withdraw the live fit, and serve the one before. If FIT is named, it must be the live one."""
    from tagloop.registry import promotion

    upgrade(settings, site)
    with opened(settings) as store:
        before = promotion.describe(store, site)["fits"]
        manifest = (promotion.undo_rollback if undo else promotion.rollback)(store, site, fit)
    states = {each["id"]: each["state"] for each in before}
    for each in manifest.fit_history.fits:
        if states.get(each.id, each.state) != each.state:
            note(f"{site}: fit {each.id} is {each.state}")
    _say_live(site, manifest)


def _say_live(site: str, manifest: Manifest) -> None:
    pinned = " and pinned" if manifest.fit_history.pinned else ""
    say(f"{site}: fit {manifest.fit_history.live} is live{pinned}; model {manifest.id}")
