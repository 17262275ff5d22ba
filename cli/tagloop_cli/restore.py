"""`tagloop restore`."""

import math
import time
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from tagloop.events import check_time
from tagloop_cli.options import confirm, json_option, site_option, with_settings, yes_option
from tagloop_cli.output import note, print_json, progress, say
from tagloop_cli.training import describe_model, opened_with_bus, train, upgrade

if TYPE_CHECKING:
    from tagloop.bus import Bus
    from tagloop.settings import Settings
    from tagloop.store import Store
    from tagloop_trainer.admin.restore import Restore

SECONDS_FOR_A_WORKER = 3.0


@click.command("restore")
@click.argument("backup")
@site_option
@click.option(
    "--until",
    metavar="TIME",
    help="Leave out events that reached the bus later. A time without a zone is UTC.",
)
@click.option("--replace", is_flag=True, help="Go on though the backup looks like another site's.")
@yes_option
@json_option
@with_settings("language", "encoder")
def command(
    settings: Settings,
    backup: str,
    site: str,
    until: str | None,
    replace: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a site its backup plus the bus's later events.

    Later imports and tag rules are taken back, and deletions always stay. It says what it will do
    and what the bus no longer has, and can be interrupted and run again.
    """
    from tagloop.histories import History
    from tagloop.ledger import Ledger
    from tagloop_trainer.admin.restore import Restore

    end = math.inf if until is None else check_time(until, "--until")
    with opened_with_bus(settings) as (store, bus):
        restore = Restore(Ledger(store, site), bus, settings, History(backup), end)
        with progress("planning") as bar:
            restore.plan(replace, bar.update)
        for warning in restore.warnings:
            note(f"warning: {warning}")
        events = f"{restore.replayed.events:,} events from the bus"
        if until is not None:
            moment = datetime.fromtimestamp(end, UTC).isoformat(" ", "seconds")
            events += f", leaving out {restore.left_out:,} after {moment}"
        rules = "; its tag rules become the backup's" * restore.rules_change
        confirm(f"make site {site!r} the backup plus {events} ({restore.planned}{rules})", yes)
        _let_workers_pass(restore, settings, store, bus)
        with progress("restoring") as bar:
            differences = restore.apply(bar.update)
        outcome = {
            "events": restore.replayed.events,
            "left_out": restore.left_out,
            "warnings": restore.warnings,
        }
        del restore  # Training needs the memory that its events take.
        manifest = train(store, settings, site)
    if as_json:
        print_json(
            {"site": site, **vars(differences), **outcome, "model": manifest and manifest.id}
        )
        return
    say(f"{site}: restored the backup and {events}")
    say(f"questions: {differences}{rules}")
    say(describe_model(manifest))


def _let_workers_pass(restore: Restore, settings: Settings, store: Store, bus: Bus) -> None:
    """Wait until the events that are left out have been read, and read them if no worker does."""
    from tagloop.offsets import Offsets
    from tagloop_worker.worker import Worker

    offsets, seen = Offsets(store), None
    while restore.is_ahead_of_workers and (now := offsets.bookmark()) != seen:
        seen = now
        time.sleep(SECONDS_FOR_A_WORKER)
    if restore.is_ahead_of_workers:
        note("no worker is reading, so this command answers the unread events first")
        upgrade(settings)
        with closing(Worker(settings, bus, store, grouped=False)) as worker:
            while restore.is_ahead_of_workers:
                worker.step()
