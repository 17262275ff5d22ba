"""`tagloop audit`."""

from typing import TYPE_CHECKING, Any

import click

from tagloop_cli.options import json_option, site_option, with_settings
from tagloop_cli.output import note, print_json, print_table, progress, say
from tagloop_cli.training import opened

if TYPE_CHECKING:
    from tagloop.settings import Settings

_TITLE_WIDTH = 60


@click.command("audit")
@site_option
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="Findings of each kind."
)
@json_option
@with_settings()
def command(settings: Settings, site: str, limit: int, as_json: bool) -> None:
    """Find mistagged questions, tags that mean the same, and tags that have faded.

    It changes no tag. Accept or dismiss the findings in the console's Tidy view.
    """
    from tagloop.audit.run import MIN_QUESTIONS, audit_site
    from tagloop.audit.standing import standing_findings
    from tagloop.ledger import Ledger
    from tagloop.registry.stored_rules import read_rules
    from tagloop_console.rendering import listed_title

    with opened(settings, site) as store, progress("auditing") as bar:
        found = standing_findings(
            audit_site(settings, store, site, limit, bar.update),
            limit,
            read_rules(store, site),
            dismissed=(),  # The audit has just left them out.
            entries_of=Ledger(store, site).get,
            describe=lambda entry: {"title": listed_title(entry.question())},
        )
    if found["questions"] < MIN_QUESTIONS:
        note(f"{site}: an audit needs at least {MIN_QUESTIONS} confirmed questions")
    if as_json:
        print_json({"site": site, **found})
    else:
        _print(site, found)


def _print(site: str, found: dict[str, Any]) -> None:
    say(f"{site}: {found['questions']:,} confirmed questions audited")
    listed = ", ".join
    mistagged = [
        [each["id"], each["title"][:_TITLE_WIDTH], listed(each["tags"]), listed(each["suggested"])]
        for each in found["mistagged"]
    ]
    synonyms = [
        [
            *(
                f"{tag} ({uses:,})"
                for tag, uses in zip(each["tags"], each["questions"], strict=True)
            ),
            each["score"],
            each["examples"][-1]["title"][:_TITLE_WIDTH] if each["examples"] else None,
        ]
        for each in found["synonyms"]
    ]
    faded = [
        [
            each["tag"],
            each["questions"],
            each["questions_since"],
            listed(each["replaced_by"]) or None,
        ]
        for each in found["faded"]
    ]
    for heading, header, rows in (
        ("Mistagged questions", ["id", "title", "tags", "suggested"], mistagged),
        ("Synonyms", ["tag", "seems the same as", "score", "for example"], synonyms),
        ("Faded tags", ["tag", "uses", "questions since", "replaced by"], faded),
    ):
        say()
        say(f"{heading}:" if rows else f"{heading}: none found")
        if rows:
            print_table(header, rows)
