"""`tagloop export`."""

from typing import TYPE_CHECKING

import click
import orjson

from tagloop_cli.options import site_option, with_settings
from tagloop_cli.output import print_json_lines, progress
from tagloop_cli.training import opened

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("export")
@site_option
@with_settings()
def command(settings: Settings, site: str) -> None:
    """Print a site's whole backup, for `restore` or `import`."""
    from tagloop.ledger import Ledger
    from tagloop_trainer.admin.backup import backup_lines

    with opened(settings, site) as store, progress("exporting") as bar:
        for lines in backup_lines(Ledger(store, site)):
            print_json_lines(map(orjson.dumps, lines))
            bar.update(len(lines))
