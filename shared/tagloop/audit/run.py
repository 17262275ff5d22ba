"""An audit, from a site's ledger to its stored report."""

import time
from collections.abc import Callable, Iterable, Mapping
from itertools import islice

from tagloop.audit import findings
from tagloop.audit.report import Example, Faded, Mistagged, Report, Synonyms
from tagloop.audit.stored import dismissed_keys, write_report
from tagloop.audit.unseen import predict_unseen
from tagloop.ledger import Ledger, site_token
from tagloop.methods import live_method
from tagloop.methods.interface import Method
from tagloop.questions import Question
from tagloop.registry.manifest import read_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.rules.known import KnownTags
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop.tags import Spellings

MIN_QUESTIONS = 50
MAX_QUESTIONS = 100_000  # the most lately confirmed
STORED_FINDINGS = 200  # of each kind
_EXAMPLES = 2  # for each tag of a pair

type Tick = Callable[[int], object]


def audit_site(
    settings: Settings, store: Store, site: str, limit: int = 0, tick: Tick = lambda _: None
) -> Report:
    """Audit a site, and store the first findings for the console. The model is not touched."""
    token, own = site_token(store, site), settings.site(site)
    trained = read_manifest(store, site) or own
    report = audit(
        live_method(trained.method, trained.language),
        Ledger(store, site).history(MAX_QUESTIONS),
        read_rules(store, site),
        max_tags=own.max_tags,
        limit=max(limit, STORED_FINDINGS),
        dismissed=dismissed_keys(store, site),
        tick=tick,
    )
    kinds = report.mistagged[:STORED_FINDINGS], report.synonyms[:STORED_FINDINGS]
    first = Report(report.audited_at, report.questions, *kinds, report.faded[:STORED_FINDINGS])
    write_report(store, site, token, first)
    return report


def audit(
    method: Method,
    history: Mapping[str, Question],
    rules: Rules,
    *,
    max_tags: int,
    limit: int,
    dismissed: frozenset[str] = frozenset(),
    tick: Tick = lambda _: None,
) -> Report:
    """Up to `limit` findings of each kind in a history, which is by id and oldest first."""
    started = time.time()
    ids = [id for id, question in history.items() if rules.canonical(question.tags)]
    if len(ids) < MIN_QUESTIONS:
        return Report(started, len(ids))
    unseen = predict_unseen(method, rules.counted(history[id] for id in ids), max_tags, tick)
    known = KnownTags(Spellings.of(question.tags for question in history.values()), rules)
    names = list(map(known.spell, unseen.tags))
    uses = [known.uses[tag] for tag in unseen.tags]

    pairs = findings.synonyms(unseen)

    def mistagged() -> Iterable[Mistagged]:
        for row, score in findings.mistagged(unseen, pairs):
            tags = history[ids[row]].tags
            fitting = [known.spell(tag) for tag in unseen.chosen[row] if not rules.is_blocked(tag)]
            if set(rules.canonical(fitting)) - set(rules.canonical(tags)):
                suggested = [*fitting, *filter(rules.is_ignored, tags)]
                yield Mistagged(ids[row], list(tags), suggested, round(score, 2))

    def synonyms() -> Iterable[Synonyms]:
        for one, other, score in pairs:
            examples = [
                Example(ids[row], names[tag])
                for tag, mistaken_for in ((one, other), (other, one))
                for row in findings.examples(unseen, tag, mistaken_for, _EXAMPLES)
            ]
            pair = [names[one], names[other]]
            yield Synonyms(pair, [uses[one], uses[other]], round(score, 3), examples)

    def faded() -> Iterable[Faded]:
        for tag, since, _, successors in findings.faded(unseen):
            yield Faded(names[tag], uses[tag], len(ids) - since, [names[at] for at in successors])

    def first[Finding: (Mistagged, Synonyms, Faded)](found: Iterable[Finding]) -> list[Finding]:
        return list(islice((each for each in found if each.key not in dismissed), limit))

    return Report(started, len(ids), first(mistagged()), first(synonyms()), first(faded()))
