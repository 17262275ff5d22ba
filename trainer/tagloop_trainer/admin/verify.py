"""Checking that a site's stored counts equal a recount of its ledger."""

import time
from dataclasses import dataclass, field

from tagloop.errors import DamagedError
from tagloop.ledger import START, Ledger, LogGapError
from tagloop.methods import live_method
from tagloop.methods.interface import LiveMethod
from tagloop.registry.blobs import SERVED, read_blob, read_deltas, read_fit
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.manifest import Manifest, decode_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.settings import Settings
from tagloop.store import Store
from tagloop_trainer.folding.recount import Progress, load_counts, recount
from tagloop_trainer.lease import has_trainer

SECONDS_FOR_THE_TRAINER = 300


@dataclass(frozen=True)
class Verdict:
    site: str
    model: str | None = None
    questions: int = 0
    unfolded: int = 0
    problems: list[str] = field(default_factory=list)


def verify(store: Store, settings: Settings, site: str, progress: Progress) -> Verdict:
    """Compare at the version's own log position, so that traffic makes no difference."""
    ledger = Ledger(store, site)
    deadline = time.monotonic() + SECONDS_FOR_THE_TRAINER
    while True:
        with ledger.log.held():
            (stored,) = store.get(model_table(site), [MANIFEST])
            try:
                head = decode_manifest(stored) if stored else None
                rules, may_pass = read_rules(store, site), has_trainer(store, site)
                # A running trainer's settings are the current ones, whatever this process has.
                current = head if head and may_pass else settings.site(site)
                method = live_method(current.method, current.language)
                if not (problem := _outdated(head, method, rules)):
                    return _compare(ledger, head, method, rules, progress)
            except (DamagedError, LogGapError) as error:
                # What is missing may just have been collected, after a newer version.
                problem, may_pass = str(error), store.get(model_table(site), [MANIFEST]) != [stored]
        if not may_pass or time.monotonic() > deadline:
            return Verdict(site, problems=[problem])
        time.sleep(0.2)


def _outdated(head: Manifest | None, method: LiveMethod, rules: Rules) -> str | None:
    if head and head.signature != method.signature:
        return f"the counts are made by {head.signature}, not by {method.signature}"
    if head and head.synonyms != rules.synonyms_digest:
        return "no trainer has recounted since the synonyms changed"
    return None


def _compare(
    ledger: Ledger, head: Manifest | None, method: LiveMethod, rules: Rules, progress: Progress
) -> Verdict:
    store, site = ledger.store, ledger.site
    if head:
        _read_served_side(store, site, head)
        counts, position = load_counts(store, site, head, method)[0], head.position
    else:
        counts, position = method.load_counts(None), START
    problems = counts.differences(recount(method, ledger, position, rules, progress))
    unfolded = ledger.log.unfolded(position)
    return Verdict(site, head.id if head else None, counts.questions, unfolded, problems)


def _read_served_side(store: Store, site: str, head: Manifest) -> None:
    """Reading checks every checksum, and the chain of parents."""
    read_blob(store, site, head.chain.snapshot, SERVED)
    for _ in read_deltas(store, site, head.chain, SERVED, 0, head.chain.snapshot):
        pass
    read_fit(store, site, head.fit_history.live)
