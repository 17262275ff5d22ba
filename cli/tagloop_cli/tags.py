"""`tagloop tags`."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import click

from tagloop_cli.options import json_option, site_option, with_settings
from tagloop_cli.output import note, print_json, print_table, say
from tagloop_cli.training import opened, train, upgrade

if TYPE_CHECKING:
    from tagloop.rules import Rules
    from tagloop.settings import Settings
    from tagloop.store import Store


@click.group("tags")
def command() -> None:
    """Block, ignore, group, merge and declare tags.

    Rules are in force within seconds, and each can be undone. In a PATTERN, * stands for any
    characters; quote it, so that the shell leaves it alone.
    """


@command.command("list")
@site_option
@json_option
@with_settings()
def list_rules(settings: Settings, site: str, as_json: bool) -> None:
    """Show a site's rules."""
    from tagloop.registry.stored_rules import read_rules

    with opened(settings, site) as store:
        stored = read_rules(store, site)
    rules = stored.as_json()
    rows = [
        *((tag, "blocked") for tag in sorted(stored.blocked)),
        *((tag, kind) for kind in ("ignored", "manual") for tag in rules[kind]),
        *((pattern, f"group, {kind}") for pattern, kind in rules["groups"].items()),
        *((tag, f"synonym of {target}") for tag, target in rules["synonyms"].items()),
        *((tag, "declared") for tag in rules["declared"]),
    ]
    if as_json:
        print_json(rules)
    elif rows:
        print_table(["tag", "rule"], rows)
    else:
        say(f"{site}: no tag rules")


def _add_command(name: str, metavar: str, summary: str, action: str | None = None) -> None:
    """Add a command that makes or undoes one kind of rule for any number of tags."""

    @command.command(name, help=summary)
    @click.argument("tags", nargs=-1, required=True, metavar=f"{metavar}...")
    @site_option
    @json_option
    @with_settings()
    def run(settings: Settings, site: str, tags: tuple[str, ...], as_json: bool) -> None:
        _change(settings, site, as_json, action or name, tags)


_add_command("block", "PATTERN", "Never suggest these tags. They are still learned.")
_add_command("unblock", "PATTERN", "Undo `block`.")
_add_command("ignore", "PATTERN", "Never learn, suggest or score these tags.")
_add_command("unignore", "PATTERN", "Undo `ignore`.")
_add_command("manual", "PATTERN", "Suggest these tags, but never as confident.")
_add_command("unmanual", "PATTERN", "Undo `manual`.")
_add_command("ungroup", "PATTERN", "Undo `group`.")
_add_command("undeclare", "TAG", "Undo `declare`.")
_add_command("unsynonym", "TAG", "Undo `synonym` or `rename`.", action="remove_synonym")


@command.command()
@click.argument("tags", nargs=-1, required=True, metavar="TAG...")
@click.option("--description", metavar="TEXT", help="What the tag is for, which an encoder reads.")
@site_option
@json_option
@with_settings("encoder")
def declare(
    settings: Settings, site: str, tags: tuple[str, ...], description: str | None, as_json: bool
) -> None:
    """Let a question get a tag before its first use, by its name or its meaning."""
    _change(settings, site, as_json, "declare", tags, description)


@command.command()
@click.argument("pattern")
@click.option("--exactly-one", is_flag=True, help="Every question gets one of the tags.")
@click.option("--at-most-one", is_flag=True, help="No question gets two of the tags.")
@site_option
@json_option
@with_settings()
def group(
    settings: Settings,
    site: str,
    pattern: str,
    exactly_one: bool,
    at_most_one: bool,
    as_json: bool,
) -> None:
    """Give a question only one of the tags that match PATTERN."""
    from tagloop.rules import AT_MOST_ONE, EXACTLY_ONE

    if exactly_one == at_most_one:
        raise click.UsageError("give either --exactly-one or --at-most-one")
    _change(
        settings, site, as_json, "group", (pattern,), EXACTLY_ONE if exactly_one else AT_MOST_ONE
    )


@command.command()
@click.argument("tag")
@click.argument("target")
@site_option
@json_option
@with_settings()
def synonym(settings: Settings, site: str, tag: str, target: str, as_json: bool) -> None:
    """Count and suggest TAG as TARGET, merging what was learned."""
    _change(settings, site, as_json, "add_synonym", (tag,), target)


@command.command()
@click.argument("old")
@click.argument("new")
@site_option
@json_option
@with_settings()
def rename(settings: Settings, site: str, old: str, new: str, as_json: bool) -> None:
    """Rename or respell a tag: the same as `synonym OLD NEW`."""
    _change(settings, site, as_json, "add_synonym", (old,), new)


@command.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--undo", is_flag=True, help="Remove the rules that these files hold.")
@site_option
@with_settings("encoder")
def load(settings: Settings, site: str, files: list[str], undo: bool) -> None:
    """Load Stack Exchange's Tags or TagSynonyms, as CSV or XML, or tags with descriptions."""
    from tagloop.rules.changes import replaced_synonyms
    from tagloop.rules.files import read_tag_file

    tag_files = [read_tag_file(path) for path in files]
    for tag_file in tag_files:
        if tag_file.skipped.count:
            note(f"{tag_file.name}: {tag_file.skipped}")

    def edit(rules: Rules) -> Rules:
        for tag_file in tag_files:
            rules = tag_file.undo(rules) if undo else tag_file.apply(rules)
        return rules

    with opened(settings) as store:
        before, after = _edit(store, settings, site, edit, may_create=not undo)
    for warning in replaced_synonyms(before, after):
        note(f"warning: {warning}")
    _say_sizes(site, after)


def _change(
    settings: Settings,
    site: str,
    as_json: bool,
    action: str,
    tags: tuple[str, ...],
    argument: str | None = None,
) -> None:
    from tagloop.ledger import list_sites
    from tagloop.registry.live_model import read_spellings
    from tagloop.registry.manifest import read_manifest
    from tagloop.rules.changes import MAY_CREATE_SITE, RuleChange

    change = RuleChange(action, tags, argument)
    with opened(settings) as store:
        if site in list_sites(store):  # Its tags are known from its model, so it needs one.
            upgrade(settings, site)
            if read_manifest(store, site) is None:
                train(store, settings, site)
        spellings = read_spellings(store, site)
        edit = partial(change.apply, spellings=spellings)
        before, after = _edit(store, settings, site, edit, may_create=action in MAY_CREATE_SITE)
    answer = change.answer(before, after, spellings)
    if as_json:
        print_json(after.as_json() | answer._asdict())
        return
    _say_sizes(site, after)
    say(answer.effect)
    for warning in answer.warnings:
        note(f"warning: {warning}")


def _edit(
    store: Store,
    settings: Settings,
    site: str,
    edit: Callable[[Rules], Rules],
    may_create: bool,
) -> tuple[Rules, Rules]:
    """Change the rules, wait until they are in force, and return them as they were and are."""
    from tagloop.ledger import list_sites, register_site
    from tagloop.registry.manifest import read_manifest
    from tagloop.registry.stored_rules import change_rules, read_rules
    from tagloop.rules import NO_RULES

    if may_create and site not in list_sites(store):
        edit(NO_RULES)  # A mistake must not leave a site behind.
        register_site(store, site, settings.max_sites)
        note(f"created the site {site!r}")
    before, after = read_rules(store, site), change_rules(store, site, edit)
    manifest = read_manifest(store, site)
    if manifest is None or manifest.synonyms != after.counting_digest:
        train(store, settings, site)
    return before, after


def _say_sizes(site: str, rules: Rules) -> None:
    always = ("blocked", "declared", "synonyms")
    sizes = {kind: len(each) for kind, each in rules.as_json().items() if kind != "wildcards"}
    shown = (f"{size:,} {kind}" for kind, size in sizes.items() if size or kind in always)
    say(f"{site}: {', '.join(shown)}")
