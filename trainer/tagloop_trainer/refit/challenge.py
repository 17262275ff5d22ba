"""Fitting again: renewing the kept fits, and making a challenger to the live one."""

import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from tagloop.ledger import Ledger
from tagloop.methods.interface import Arrays, LiveMethod
from tagloop.methods.screening import screen
from tagloop.registry.blobs import Seen, read_fit, read_seen
from tagloop.registry.manifest import (
    ACCEPTED,
    REJECTED,
    FitHistory,
    FitRecord,
    Flood,
    next_id,
    sibling_id,
)
from tagloop.rules import Rules
from tagloop.settings import SiteSettings
from tagloop_trainer.refit.history import with_renewed
from tagloop_trainer.refit.sample import Sample, counted, latest_sample
from tagloop_trainer.refit.tag_use import TagUse, recent_use
from tagloop_trainer.refit.trial import MIN_HELD_OUT, hold_trial


class NewFit(NamedTuple):
    record: FitRecord
    arrays: Arrays
    seen: Seen


class RefitResult(NamedTuple):
    # For each fit that learned from a removed question, what takes its place, if anything does.
    renewed: Mapping[str, NewFit | None] = MappingProxyType({})
    challenger: NewFit | None = None  # None if the history is too short, or has hardly changed
    floods: tuple[Flood, ...] = ()
    recent_use: TagUse | None = None  # None if the refit failed

    def renew(self, history: FitHistory) -> FitHistory:
        records = {id: fit.record if fit else None for id, fit in self.renewed.items()}
        return with_renewed(history, records)


def refit(
    method: LiveMethod, ledger: Ledger, history: FitHistory, rules: Rules, settings: SiteSettings
) -> RefitResult:
    """Rid the kept fits of removed questions, then make a challenger and put it on trial."""
    store, site = ledger.store, ledger.site
    sample = latest_sample(ledger, rules)
    screened = screen(sample.questions, settings.language)
    floods = tuple(Flood(tag, count) for tag, count in screened.floods.items())
    result = RefitResult(floods=floods, recent_use=recent_use(sample.questions))
    if not history.fits:
        return result._replace(challenger=_fit(method, sample, next_id(None)))
    result = result._replace(renewed=_renew(method, ledger, history, sample))
    live = result.renew(history).live
    renewed = next((fit for fit in result.renewed.values() if fit and fit.record.id == live), None)
    seen = renewed.seen if renewed else read_seen(store, site, live)
    if min(len(sample.questions), sample.changes_since(seen)) < MIN_HELD_OUT:
        return result
    # An edited question would flatter the live fit, which has learned most of it.
    is_unseen = ~np.isin(sample.fingerprints.ids, seen.ids)
    rival = renewed.arrays if renewed else read_fit(store, site, live)
    verdict = hold_trial(method, sample.questions, screened, is_unseen, rival, settings.max_tags)
    # The newest questions say most about a change, so the fit that goes live learns them all.
    if new := _fit(method, sample, next_id(history.ids[-1])):
        scores = verdict._asdict()
        state = ACCEPTED if scores.pop("has_passed") else REJECTED
        new = new._replace(record=replace(new.record, state=state, **scores))
    return result._replace(challenger=new)


def _renew(
    method: LiveMethod, ledger: Ledger, history: FitHistory, sample: Sample
) -> dict[str, NewFit | None]:
    """A fit in use is made again from the rest of its own questions, so it needs no trial."""
    present = counted(ledger)
    renewed: dict[str, NewFit | None] = {}
    for fit in history.fits:
        seen = read_seen(ledger.store, ledger.site, fit.id).ids
        if not np.isin(seen, present).all():
            in_use = fit.state == ACCEPTED or fit.id == history.pinned
            renewed[fit.id] = (
                _fit(method, sample.among(seen), sibling_id(fit.id)) if in_use else None
            )
    return renewed


def _fit(method: LiveMethod, sample: Sample, fit_id: str) -> NewFit | None:
    arrays = method.fit(sample.questions) if sample.questions else None
    if arrays is None:
        return None
    record = FitRecord(fit_id, ACCEPTED, time.time(), len(sample.questions))
    return NewFit(record, arrays, sample.fingerprints)
