"""Suggesting under patterns and groups, beside no rules. The large site has ten times as many."""

import copy
from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks.speed.features.site import Site, Timing, mean_time, turn
from benchmarks.speed.inputs import renumbered
from benchmarks.speed.measures import timed
from tagloop import Rules
from tagloop.registry.stored_rules import change_rules
from tagloop.rules import AT_MOST_ONE, EXACTLY_ONE, NO_RULES

PATTERNS, GROUPS, REQUIRED_GROUPS = 30, 9, 2  # Each required group is one more tag to find.
SINGLES, LEARNED = 200, 30
PEER = "no rules"


def measure(site: Site) -> Iterator[Timing]:
    patterns, grouped = _rules(site)
    plain = _in_library(site, NO_RULES)
    for name, rules in (("patterns", patterns), ("patterns and groups", grouped)):
        for case, seconds in _in_library(site, rules).items():
            yield Timing(f"{name}, {case}", seconds, PEER, plain[case])
    ruled, plain = _in_services(site, grouped), _in_services(site, NO_RULES)
    for case, seconds in ruled.items():
        yield Timing(f"patterns and groups, {case}", seconds, PEER, plain[case])


def _rules(site: Site) -> tuple[Rules, Rules]:
    """Patterns match the starts and ends of rare tags, and a required group holds many tags."""
    tags, count = site.tags, PATTERNS * site.scale
    patterns = Rules().block(*(f"{tag}*" for tag in tags[-count::2]))
    patterns = grouped = patterns.block(*(f"*{tag[1:]}" for tag in tags[1 - count :: 2]))
    for tag in tags[100 : 100 + GROUPS * site.scale]:
        grouped = grouped.group(f"{tag}*", AT_MOST_ONE)
    for ending in list(dict.fromkeys(tag[-1] for tag in tags))[:REQUIRED_GROUPS]:
        grouped = grouped.group(f"*{ending}", EXACTLY_ONE)
    return patterns, grouped


def _in_library(site: Site, rules: Rules) -> dict[str, float]:
    tagger, asked = copy.deepcopy(site.tagger), site.asked
    tagger.rules = rules
    tagger.suggest(asked[:1])
    return {
        "a question of a batch": timed(tagger.suggest, asked[SINGLES:]) / len(asked[SINGLES:]),
        "one question": mean_time(lambda each: tagger.suggest([each]), asked[1:SINGLES]),
        "`learn` and `suggest` in turn": mean_time(partial(turn, tagger), site.later[:LEARNED]),
    }


def _in_services(site: Site, rules: Rules) -> dict[str, float]:
    change_rules(site.deployment.store, "default", lambda _: rules)
    with site.console() as client:
        bodies = map(orjson.dumps, site.asked[:SINGLES])
        over_http = mean_time(partial(client.request, "/v1/suggest"), bodies)
    first, *others = renumbered(site.asked, len(site.asked), f"{len(rules.groups)}-groups-")
    with site.worker() as serve:
        serve([first])
        in_worker = serve(others) / len(others)
    return {"`/v1/suggest`": over_http, "a question in a worker": in_worker}
