"""Options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tagloop.errors import InputError
from tagloop.events import DEFAULT_SITE, check_site
from tagloop.terminal import printable


def checked_site(
    _context: click.Context, _parameter: click.Parameter, site: str | None
) -> str | None:
    """A site's name as events spell it."""
    return None if site is None else check_site(site)


site_option = click.option(
    "--site", default=DEFAULT_SITE, show_default=True, callback=checked_site, help="The site."
)
only_site_option = click.option(
    "--site", callback=checked_site, help="Only this site.  [default: every site]"
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _columns(
    _context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"expected FIELD=NAME, such as title=Subject, got {pair!r}")
        columns.setdefault(field.strip().lower(), []).append(name)
    return columns


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_columns,
    help="Read id, title, body, tags, created or edited from this column. Repeatable.",
)

# Each flag is named for its setting, which also checks its value.
SETTING_FLAGS = {
    "kafka": ("SERVERS", "Kafka's bootstrap servers."),
    "redis": ("URL", "Redis's URL."),
    "data": ("FOLDER", "Where embedded data lives.  [default: tagloop-data]"),
    "topic_prefix": ("NAME", "What topic names begin with.  [default: tagloop]"),
    "host": ("ADDRESS", "The console's address.  [default: 127.0.0.1]"),
    "port": ("PORT", "The console's port."),
    "metrics_port": ("PORT", "Serve /metrics and /healthz on this port."),
    "log_format": ("text|json", "How to write logs.  [default: text]"),
    "fold_interval": ("SECONDS", "The time between folds.  [default: 0.25]"),
    "auto_threshold": ("P", "How probable a tag must be for it to be added, such as 0.9."),
    "poll_interval": ("SECONDS", "The time between polls.  [default: 15]"),
    "webhook_port": ("PORT", "Take signed webhooks on this port."),
    "language": ("NAME", "The stemmer's language, or none.  [default: english]"),
    "encoder": ("NAME", "A sentence encoder: minilm, a hub name, a folder, or none."),
    "max_tags": ("N", "The most tags to choose.  [default: 5]"),
}
STORAGE_FLAGS = ("kafka", "redis", "data", "topic_prefix")
ROLE_FLAGS = ("metrics_port", "log_format")


def confirm(action: str, yes: bool) -> None:
    """Ask before an action that cannot be taken back, unless --yes was given."""
    if not yes:
        if not sys.stdin.isatty():
            raise InputError(f"add --yes to {action}")
        click.confirm(printable(f"{action[0].upper()}{action[1:]}?"), abort=True, err=True)


def with_settings(
    *flags: str, storage: bool = True
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add `--config` and flags for settings, set up logs, and pass the command `settings`."""
    names = (*flags, *STORAGE_FLAGS) if storage else flags

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(config: Path | None, **arguments: Any) -> Any:
            from tagloop.roles.logs import configure_logs
            from tagloop.settings import load_settings

            settings = load_settings(config, **{name: arguments.pop(name) for name in names})
            configure_logs(settings)
            return function(settings=settings, **arguments)

        command = click.option(
            "--config",
            type=click.Path(path_type=Path),
            metavar="FILE",
            help="The settings file.  [default: tagloop.toml]",
        )(run)
        for name in reversed(names):
            metavar, text = SETTING_FLAGS[name]
            command = click.option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)(
                command
            )
        return command

    return decorate
