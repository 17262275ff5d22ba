"""`tagloop import`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import (
    column_option,
    confirm,
    json_option,
    site_option,
    with_settings,
    yes_option,
)
from tagloop_cli.output import note, print_json, progress, say
from tagloop_cli.reading import tell_notes
from tagloop_cli.training import describe_model, opened, opened_with_bus, train

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("import")
@click.argument("files", nargs=-1, metavar="FILE...")
@site_option
@click.option("--dry-run", is_flag=True, help="Report what would change, and change nothing.")
@click.option(
    "--replace",
    is_flag=True,
    help="Go on though it deletes questions, or many known ids have other titles.",
)
@click.option(
    "--undo", is_flag=True, help="Take back the site's latest import, and keep later events."
)
@yes_option
@click.option("--ask", is_flag=True, help="Send the rows without tags as questions, to be tagged.")
@column_option
@json_option
@with_settings("language", "encoder")
def command(
    settings: Settings,
    files: list[str],
    site: str,
    dry_run: bool,
    replace: bool,
    undo: bool,
    yes: bool,
    ask: bool,
    columns: dict[str, list[str]],
    as_json: bool,
) -> None:
    """Load a history or a backup, and publish a model.

    Importing twice changes nothing, and an import never overrides a later confirmation.
    """
    from tagloop.histories import open_histories
    from tagloop.ledger import Ledger
    from tagloop_cli.asking import ask_untagged
    from tagloop_trainer.admin.importing import Import

    if undo and (files or replace or ask or columns):
        raise click.UsageError("--undo takes no FILE, and no option that is about one")
    if undo:
        return _undo(settings, site, dry_run, yes, as_json)
    if not files:
        raise click.UsageError("Missing argument 'FILE...'.")
    histories = open_histories(files, columns=columns, tell=note)
    for history in histories:
        history.sets_untagged_aside = ask
    with opened(settings) as store:
        loading = Import(Ledger(store, site), histories)
        with progress("checking") as bar:
            loading.check(replace, bar.update)
        for history in histories:
            tell_notes(history)
        with progress("importing", total=loading.rows) as bar:
            report = loading.apply(dry_run, settings.max_sites, bar.update)
        del loading  # its notes on every id, before training needs the memory
        manifest = None if dry_run else train(store, settings, site)
        # Only now, so that the questions meet the new model.
        asked = ask_untagged(settings, Ledger(store, site), histories, dry_run) if ask else None

    rows = {
        "new": report.new,
        "changed": report.changed,
        "unchanged": report.unchanged,
        "deleted": report.deleted,
        "already_deleted": report.already_deleted,
        "repeated": report.repeated,
        "skipped": sum(history.skipped.count for history in histories),
        **({} if asked is None else {"asked": asked}),
    }
    if not ask and any(history.skipped.untagged for history in histories):
        note("to have the rows without tags tagged, add --ask")
    if report.outdated:
        note(f"rows whose tags give way to later ones in the ledger: {report.outdated:,}")
    commonest = report.tags.commonest()[:10]
    if as_json:
        outcome = {
            "outdated": report.outdated,
            "rules_changed": report.rules_changed,
            "model": manifest and manifest.id,
        }
        print_json({"site": site, "dry_run": dry_run, **rows, "tags": dict(commonest), **outcome})
        return
    always = ("new", "changed", "unchanged")
    say(
        f"{site}: "
        + ", ".join(
            f"{n:,} {kind.replace('_', ' ')}" for kind, n in rows.items() if n or kind in always
        )
    )
    if commonest:
        say("commonest tags: " + ", ".join(f"{tag} ({count:,})" for tag, count in commonest))
    if report.rules_changed:
        say("the backup's tag rules join the site's")
    say("dry run: nothing was written" if dry_run else describe_model(manifest))


def _undo(settings: Settings, site: str, dry_run: bool, yes: bool, as_json: bool) -> None:
    from tagloop.ledger import Ledger, site_token
    from tagloop_trainer.admin.undo import Undo

    with opened_with_bus(settings) as (store, bus):
        site_token(store, site)
        undo = Undo(Ledger(store, site), bus, settings.topics)
        with progress("planning") as bar:
            differences = undo.plan(bar.update)
        files, started = undo.record.files, datetime.fromtimestamp(undo.record.started_at, UTC)
        what = f"the import of {', '.join(files)} on {started:%F at %T} UTC"
        if deleted := undo.record.deleted:
            note(f"questions that the import deleted stay deleted: {deleted:,}")
        manifest = None
        if not dry_run:
            confirm(f"take back {what} from site {site!r} ({differences})", yes)
            with progress("undoing") as bar:
                differences = undo.apply(bar.update)
            manifest = train(store, settings, site)
    if as_json:
        about = {"site": site, "dry_run": dry_run, "files": files}
        print_json({**about, **vars(differences), "model": manifest and manifest.id})
        return
    say(f"{site}: {'would take' if dry_run else 'took'} back {what}")
    say(f"questions: {differences}")
    say("dry run: nothing was written" if dry_run else describe_model(manifest))
