"""`tagloop connect`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from tagloop_cli.options import ROLE_FLAGS, site_option, with_settings

if TYPE_CHECKING:
    from tagloop_connector.client import Client
    from tagloop_connector.port import Service

repository_option = click.option("--repository", required=True, metavar="OWNER/NAME")


def connector_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        with_settings(
            "auto_threshold", "poll_interval", "webhook_port", "language", "encoder", *ROLE_FLAGS
        ),
        click.option("--person", "people", multiple=True, metavar="NAME", help="Not a bot."),
        click.option("--bot", "bots", multiple=True, metavar="NAME", help="A bot's account."),
        click.option("--once", is_flag=True, help="Make one whole pass, and exit."),
        click.option("--apply", is_flag=True, help="Write tags. Without it, they are only logged."),
        site_option,
    ):
        function = option(function)
    return function


@click.group("connect")
def command() -> None:
    """Learn from a tracker or a forum, and tag its new questions."""


@command.command()
@repository_option
@click.option("--url", default="https://api.github.com", show_default=True, help="The API.")
@connector_options
def github(repository: str, **options: Any) -> None:
    """Connect a repository's issues. The token is in GITHUB_TOKEN."""
    from tagloop_connector.services.github import GitHub

    _connect(lambda client: GitHub(client, repository), "GITHUB_TOKEN", **options)


@command.command()
@click.option("--url", required=True, help="The server, such as https://git.example.org.")
@repository_option
@connector_options
def gitea(repository: str, **options: Any) -> None:
    """Connect a repository's issues. The token is in GITEA_TOKEN."""
    from tagloop_connector.services.gitea import Gitea

    _connect(lambda client: Gitea(client, repository), "GITEA_TOKEN", **options)


@command.command()
@click.option("--url", required=True, help="The forum, such as https://forum.example.org.")
@click.option("--include-restricted", is_flag=True, help="Also restricted categories and tags.")
@connector_options
def discourse(include_restricted: bool, **options: Any) -> None:
    """Connect a forum's public topics. The key is in DISCOURSE_API_KEY.

    DISCOURSE_API_USERNAME names the account that it acts as, by default system.
    """
    from tagloop_connector.services.discourse import Discourse

    name = os.environ.get("DISCOURSE_API_USERNAME") or "system"
    _connect(
        lambda client: Discourse(client, name, include_restricted), "DISCOURSE_API_KEY", **options
    )


def _connect(make: Callable[[Client], Service], variable: str, **options: Any) -> None:
    from tagloop_cli.connecting import connect

    connect(make, variable, **options)
