"""FitHistory again, and the trial that a new fit must pass to go live."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from tagloop.kernels import Keys
from tagloop.ledger import Ledger
from tagloop.methods.interface import FIT_WINDOW, Arrays, LiveMethod, LiveModel
from tagloop.metrics import f1
from tagloop.questions import Question
from tagloop.registry.blobs import read_fit, read_seen
from tagloop.registry.manifest import (
    ACCEPTED,
    DEFAULT_FIT,
    REJECTED,
    FitHistory,
    FitRecord,
    Manifest,
    next_id,
    sibling_id,
)
from tagloop.rules import Rules
from tagloop_trainer.folding.recount import count_questions
from tagloop_trainer.refit.holdout import FEWEST_HELD_OUT, Sample, latest_sample, uncounted

FEWEST_UPDATES, UPDATED_SHARE = 100, 0.15
SECONDS_AFTER_REMOVAL, SECONDS_AFTER_UPDATE = 3600, 24 * 3600
KEPT_ACCEPTED, KEPT_OTHERS = 5, 3


@dataclass(frozen=True)
class Candidate:
    record: FitRecord
    arrays: Arrays
    seen: Keys


@dataclass(frozen=True)
class Outcome:
    # For each fit that learned from a removed question, what takes its place, if anything does.
    renewed: Mapping[str, Candidate | None]
    new: Candidate | None  # None if the history is too short to make or to judge one


def has_lost_questions(head: Manifest) -> bool:
    return bool(head.fit_history.fits) and head.removed_at > head.fit_history.tried_at


def is_due(head: Manifest) -> bool:
    updates = head.position.updates - head.fit_history.tried_updates
    if updates >= max(FEWEST_UPDATES, UPDATED_SHARE * min(head.questions, FIT_WINDOW)):
        return True
    patience = SECONDS_AFTER_REMOVAL if has_lost_questions(head) else SECONDS_AFTER_UPDATE
    return bool(
        updates and head.fit_history.fits and time.time() - head.fit_history.tried_at > patience
    )


def refit(
    method: LiveMethod, ledger: Ledger, fitting: FitHistory, rules: Rules, max_tags: int
) -> Outcome:
    """Rid the kept fits of removed questions, then make a new one and try it against the live."""
    sample = latest_sample(ledger, rules)
    if not fitting.fits:
        return Outcome({}, _fit(method, sample, next_id(None)))
    renewed = _renew(method, ledger, fitting, sample)
    new_id = next_id(fitting.fits[-1].id)
    live = with_renewed(fitting, renewed).live
    rival = next((fit for fit in renewed.values() if fit and fit.record.id == live), None)
    store, site = ledger.store, ledger.site

    kept, held_out = sample.hold_out(rival.seen if rival else read_seen(store, site, live))
    new = _fit(method, kept, new_id) if len(held_out.questions) >= FEWEST_HELD_OUT else None
    if new is None:
        return Outcome(renewed, None)
    model = method.load_model(count_questions(method, kept.questions).serve())
    rival_f1, own_f1 = (
        _score(model, arrays, held_out.questions, max_tags)
        for arrays in (rival.arrays if rival else read_fit(store, site, live), new.arrays)
    )
    record = replace(
        new.record,
        state=ACCEPTED if own_f1 >= rival_f1 else REJECTED,
        held_out=len(held_out.questions),
        f1=own_f1,
        rival_f1=rival_f1,
    )
    return Outcome(renewed, Candidate(record, new.arrays, new.seen))


def _renew(
    method: LiveMethod, ledger: Ledger, fitting: FitHistory, sample: Sample
) -> dict[str, Candidate | None]:
    """A fit in use is made again from the rest of its own questions, so it needs no trial."""
    removed = uncounted(ledger)
    renewed: dict[str, Candidate | None] = {}
    for fit in fitting.fits:
        seen = read_seen(ledger.store, ledger.site, fit.id)
        if np.isin(seen, removed).any():
            in_use = fit.state == ACCEPTED or fit.id == fitting.pinned
            renewed[fit.id] = (
                _fit(method, sample.among(seen), sibling_id(fit.id)) if in_use else None
            )
    return renewed


def _fit(method: LiveMethod, sample: Sample, fit_id: str) -> Candidate | None:
    arrays = method.fit(sample.questions) if sample.questions else None
    if arrays is None:
        return None
    record = FitRecord(fit_id, ACCEPTED, time.time(), len(sample.questions))
    return Candidate(record, arrays, sample.fingerprints)


def with_renewed(fitting: FitHistory, renewed: Mapping[str, Candidate | None]) -> FitHistory:
    """A renewed fit keeps its place, its verdict and its pin. The pin of a lost one falls back."""
    successors: dict[str, FitRecord] = {}
    for fit in fitting.fits:
        if fit.id not in renewed:
            successors[fit.id] = fit
        elif new := renewed[fit.id]:
            successors[fit.id] = replace(fit, id=new.record.id, questions=new.record.questions)
    pinned = fitting.pinned
    if pinned:
        pinned = successors[pinned].id if pinned in successors else DEFAULT_FIT
    return replace(fitting, fits=tuple(successors.values()), pinned=pinned)


def with_fit(fitting: FitHistory, record: FitRecord) -> FitHistory:
    """Add a fit, and let the oldest go."""
    fits = (*fitting.fits, record)
    accepted = [fit.id for fit in fits if fit.state == ACCEPTED]
    others = [fit.id for fit in fits if fit.state != ACCEPTED]
    kept = {*accepted[-KEPT_ACCEPTED:], *others[-KEPT_OTHERS:], fitting.pinned}
    return replace(fitting, fits=tuple(fit for fit in fits if fit.id in kept))


def without_fit(fitting: FitHistory, damaged: str) -> FitHistory:
    """Drop a fit, and have the next one made at once."""
    return FitHistory(
        tuple(fit for fit in fitting.fits if fit.id != damaged),
        None if fitting.pinned == damaged else fitting.pinned,
    )


def _score(
    model: LiveModel, fit: Arrays | None, questions: Sequence[Question], max_tags: int
) -> float:
    model.use_fit(fit)
    predictions = model.predict(questions, max_tags).predictions()
    pairs = zip(predictions, questions, strict=True)
    return fmean(f1(prediction.tags, question.tags) for prediction, question in pairs)
