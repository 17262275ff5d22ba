"""`tagloop status`."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from tagloop_cli.options import json_option, only_site_option, with_settings
from tagloop_cli.output import print_json, print_table, say
from tagloop_cli.training import opened

if TYPE_CHECKING:
    from tagloop.settings import Settings


@click.command("status")
@only_site_option
@json_option
@with_settings()
def command(settings: Settings, site: str | None, as_json: bool) -> None:
    """Show the lag, and each site's ledger, model and live quality."""
    from tagloop.bus import open_bus
    from tagloop.status import read_status

    with opened(settings, site) as store, closing(open_bus(settings)) as bus:
        status = read_status(settings, store, bus, None if site is None else [site])
    if as_json:
        print_json(status)
        return
    say(f"Store: {settings.redis_address or settings.data}")
    say(f"Bus:   {settings.kafka or settings.data}")
    say(f"Lag:   {status['lag']:,} records")
    if status["refusal"]:
        say(f"ERROR: {status['refusal']}")
    if status["store_lost_at"]:
        say(
            f"ERROR: the store was lost, as noticed on {time.ctime(status['store_lost_at'])}. "
            "Restore a backup of each site, then run `tagloop pair`."
        )
    if status["offline"]:
        say(f"Offline, and not counted in the lag: {', '.join(status['offline'])}")
    for gap in status["gaps"]:
        say(
            "Gap:   {topic} partition {partition}: offset {stored} {reason}, "
            "went on from {resumed}".format(**gap)
        )
    say()
    if status["sites"]:
        _print_sites(status["sites"])
    else:
        say("No sites yet. Start with `tagloop import FILE` or `tagloop send questions FILE`.")


def _print_sites(sites: dict[str, Any]) -> None:
    totals = ("confirmed", "waiting", "review", "unfolded", "model")
    scores = ("scored", "f1", "precision", "recall")
    print_table(
        ("site", *totals, *scores),
        [
            (name, *map(site.get, totals), *map(site["quality"].get, scores))
            for name, site in sites.items()
        ],
    )
    for name, site in sites.items():
        for alarm in site["alarms"]:
            say(f"ALARM: {name}: {alarm['message']}")
        if ignored := site["events_after_deletion"]:
            say(f"{name}: events that came for deleted ids, and changed nothing: {ignored:,}")
    for name, site in sites.items():
        worst, auto = site["quality"]["worst_tags"], site["quality"]["auto"]
        if worst or auto:
            say()
            say(f"{name}, over the last {site['quality']['window']:,} scored questions:")
        if worst:
            say("  worst tags: " + ", ".join(f"{t['tag']} (F1 {t['f1']:.2f})" for t in worst[:5]))
        if auto and auto["sample"]:
            say(
                "  at {threshold} or above: precision {precision:.3f} on {sample:,} tags, "
                "covering {coverage:.0%} of questions".format(**auto)
            )
        elif auto:
            say(f"  at {auto['threshold']} or above: no tags yet")
        if auto:
            _print_verdicts(auto["tags"], in_full=len(sites) == 1)


def _print_verdicts(verdicts: list[dict[str, Any]], in_full: bool) -> None:
    applied = sum(verdict["applied"] for verdict in verdicts)
    say(f"  {applied:,} of the {len(verdicts):,} tags with a track record would be applied.")
    if not in_full:
        say("  To see the evidence for each, add --site.")
    elif verdicts:
        evidence = ("right", "sample", "live", "reason")
        say()
        print_table(
            ("tag", "applied", "right", "of", "live", "because"),
            [
                (each["tag"], "yes" if each["applied"] else "no", *map(each.get, evidence))
                for each in verdicts
            ],
        )
