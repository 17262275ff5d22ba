"""Checking that a site's stored version loads, and that its counts equal a recount."""

import time
from dataclasses import dataclass, field

from tagloop.encoders.loading import name_with_weights
from tagloop.errors import InputError
from tagloop.ledger import START, Ledger, LogGapError
from tagloop.methods import live_method
from tagloop.methods.interface import LiveMethod, UsesEncoder
from tagloop.registry.blobs import check_fit
from tagloop.registry.keys import MANIFEST, model_table
from tagloop.registry.live_model import SiteModel
from tagloop.registry.manifest import Manifest, decode_manifest
from tagloop.registry.stored_rules import read_rules
from tagloop.rules import Rules
from tagloop.settings import Settings, SiteSettings
from tagloop.store import Store
from tagloop_trainer.folding.counts import WorkingCounts
from tagloop_trainer.lease import has_trainer
from tagloop_trainer.progress import Progress

SECONDS_FOR_THE_TRAINER = 300
ENCODED_AGAIN = 200  # of the latest questions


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
                manifest = decode_manifest(stored) if stored else None
                rules, may_pass = read_rules(store, site), has_trainer(store, site)
                # A running trainer's settings are the current ones, whatever this process has.
                own = settings.site(site)
                current = manifest if manifest and may_pass else own
                method = live_method(
                    current.method, current.language, _encoder(manifest, own, may_pass)
                )
                if not (problem := _outdated(manifest, method, rules)):
                    return _compare(ledger, manifest, method, rules, progress)
            except (InputError, LogGapError) as error:
                # What is missing may just have been collected, after a newer version.
                problem, may_pass = str(error), store.get(model_table(site), [MANIFEST]) != [stored]
        if not may_pass or time.monotonic() > deadline:
            return Verdict(site, problems=[problem])
        time.sleep(0.2)


def _encoder(manifest: Manifest | None, own: SiteSettings, has_trainer: bool) -> str | None:
    """A model is checked with its own encoder, unless the settings are about to replace that."""
    if manifest is None or (own.encoder and not has_trainer):
        return own.encoder
    return manifest.encoder and name_with_weights(manifest.encoder, manifest.weights, own.encoder)


def _outdated(manifest: Manifest | None, method: LiveMethod, rules: Rules) -> str | None:
    if manifest and manifest.signature != method.signature:
        return f"the counts are made by {manifest.signature}, not by {method.signature}"
    if manifest and manifest.synonyms != rules.counting_digest:
        return "no trainer has recounted since the synonyms or ignored tags changed"
    return None


def _compare(
    ledger: Ledger, manifest: Manifest | None, method: LiveMethod, rules: Rules, progress: Progress
) -> Verdict:
    store, site = ledger.store, ledger.site
    if manifest:
        # All that a worker might come to load is loaded here, through the same checks.
        for chain in filter(None, (manifest.chain, manifest.fallback)):
            SiteModel(store, site, method, chain.snapshot).apply_deltas(chain)
        for fit in manifest.fit_history.ids:
            check_fit(store, site, fit, method)
        stored = WorkingCounts.load(ledger, manifest, method)
    else:
        stored = WorkingCounts(method.load_counts(None), START, rules)
    counts, position = stored.counts, stored.position
    problems = stored.differences(WorkingCounts.recount(ledger, position, method, rules, progress))
    if isinstance(method, UsesEncoder):
        # The recount took the stored vector of each text that has one, so a sample is encoded.
        sample = list(ledger.history(ENCODED_AGAIN).values())
        if wrong := method.vectors.count_wrong(sample):
            problems.append(f"{wrong} of {len(sample)} vectors are not those of their texts")
    unfolded = ledger.log.unfolded(position)
    return Verdict(site, manifest.id if manifest else None, counts.questions, unfolded, problems)
