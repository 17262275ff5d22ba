"""`tagloop tags`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import json_option, site_option, with_settings
from tagloop_cli.output import note, print_json, print_table, say
from tagloop_cli.training import opened, train

if TYPE_CHECKING:
    from tagloop.rules import Rules
    from tagloop.settings import Settings

tags_argument = click.argument("tags", nargs=-1, required=True, metavar="TAG...")


@click.group("tags")
def command() -> None:
    """Block, merge, rename and declare tags.

    Rules are in force within seconds, and each can be undone.
    """


@command.command("list")
@site_option
@json_option
@with_settings()
def list_rules(settings: "Settings", site: str, as_json: bool) -> None:
    """Show a site's rules."""
    from tagloop.registry.stored_rules import read_rules

    with opened(settings, site) as store:
        rules = read_rules(store, site).as_json()
    rows = [
        *((tag, "blocked") for tag in rules["blocked"]),
        *((tag, f"synonym of {target}") for tag, target in rules["synonyms"].items()),
        *((tag, "declared") for tag in rules["declared"]),
    ]
    if as_json:
        print_json(rules)
    elif rows:
        print_table(["tag", "rule"], rows)
    else:
        say(f"{site}: no tag rules")


@command.command()
@tags_argument
@site_option
@with_settings()
def block(settings: "Settings", site: str, tags: list[str]) -> None:
    """Never suggest these tags. They are still learned."""
    _change(settings, site, lambda rules: rules.block(*tags))


@command.command()
@tags_argument
@site_option
@with_settings()
def unblock(settings: "Settings", site: str, tags: list[str]) -> None:
    """Undo `block`."""
    _change(settings, site, lambda rules: rules.unblock(*tags))


@command.command()
@click.argument("tag")
@click.argument("target")
@site_option
@with_settings()
def synonym(settings: "Settings", site: str, tag: str, target: str) -> None:
    """Count and suggest TAG as TARGET, merging what was learned."""
    _change(settings, site, lambda rules: rules.add_synonym(tag, target))


@command.command()
@click.argument("old")
@click.argument("new")
@site_option
@with_settings()
def rename(settings: "Settings", site: str, old: str, new: str) -> None:
    """Rename a tag: the same as `synonym OLD NEW`."""
    _change(settings, site, lambda rules: rules.add_synonym(old, new))


@command.command()
@tags_argument
@site_option
@with_settings()
def unsynonym(settings: "Settings", site: str, tags: list[str]) -> None:
    """Undo `synonym` or `rename`: these are tags of their own again."""
    _change(settings, site, lambda rules: rules.remove_synonym(*tags))


@command.command()
@tags_argument
@site_option
@with_settings()
def declare(settings: "Settings", site: str, tags: list[str]) -> None:
    """Let a question that names an unused tag get it."""
    _change(settings, site, lambda rules: rules.declare(*tags), may_create=True)


@command.command()
@tags_argument
@site_option
@with_settings()
def undeclare(settings: "Settings", site: str, tags: list[str]) -> None:
    """Undo `declare`."""
    _change(settings, site, lambda rules: rules.undeclare(*tags))


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--undo", is_flag=True, help="Remove the rules that these files hold.")
@site_option
@with_settings()
def load(settings: "Settings", site: str, files: list[str], undo: bool) -> None:
    """Load Stack Exchange's Tags or TagSynonyms, as CSV or XML."""
    from tagloop.rules.files import read_tag_file

    tag_files = [read_tag_file(path) for path in files]
    for tag_file in tag_files:
        if tag_file.skipped.count:
            note(f"{tag_file.name}: {tag_file.skipped}")

    def edit(rules: "Rules") -> "Rules":
        for tag_file in tag_files:
            rules = tag_file.undo(rules) if undo else tag_file.apply(rules)
        return rules

    _change(settings, site, edit, may_create=not undo)


def _change(
    settings: "Settings", site: str, edit: Callable[["Rules"], "Rules"], may_create: bool = False
) -> None:
    """Change the rules, and return once they are in force."""
    from tagloop.ledger import list_sites, register_site
    from tagloop.registry.manifest import read_manifest
    from tagloop.registry.stored_rules import change_rules
    from tagloop.rules import Rules

    with opened(settings) as store:
        if may_create and site not in list_sites(store):
            edit(Rules())  # a mistake must not leave a site behind
            register_site(store, site, settings.max_sites)
            note(f"created the site {site!r}")
        rules = change_rules(store, site, edit)
        manifest = read_manifest(store, site)
        if manifest is None or manifest.synonyms != rules.synonyms_digest:
            train(store, settings, site)
    sizes = ", ".join(f"{len(tags):,} {kind}" for kind, tags in rules.as_json().items())
    say(f"{site}: {sizes}")
