"""Fitting again, and the trial against the live fit that a challenger must pass to go live."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tagloop.ledger import Ledger
from tagloop.methods.interface import Arrays, LiveMethod, LiveModel
from tagloop.metrics import f1
from tagloop.questions import Tagged
from tagloop.registry.blobs import read_fit, read_seen
from tagloop.registry.manifest import ACCEPTED, REJECTED, FitHistory, FitRecord, next_id, sibling_id
from tagloop.rules import Rules
from tagloop_trainer.folding.recount import count_questions
from tagloop_trainer.refit.history import with_renewed
from tagloop_trainer.refit.holdout import MIN_HELD_OUT, Sample, counted, latest_sample


@dataclass(frozen=True)
class NewFit:
    record: FitRecord
    arrays: Arrays
    seen: NDArray[np.uint64]  # the fingerprints of the questions that it learned from


@dataclass(frozen=True)
class RefitResult:
    # For each fit that learned from a removed question, what takes its place, if anything does.
    renewed: Mapping[str, NewFit | None] = field(default_factory=dict)
    challenger: NewFit | None = None  # None if the history is too short to make or to judge one

    def renew(self, history: FitHistory) -> FitHistory:
        records = {id: fit.record if fit else None for id, fit in self.renewed.items()}
        return with_renewed(history, records)


def refit(
    method: LiveMethod, ledger: Ledger, history: FitHistory, rules: Rules, max_tags: int
) -> RefitResult:
    """Rid the kept fits of removed questions, then make a challenger and put it on trial."""
    store, site = ledger.store, ledger.site
    sample = latest_sample(ledger, rules)
    if not history.fits:
        return RefitResult({}, _fit(method, sample, next_id(None)))
    result = RefitResult(_renew(method, ledger, history, sample))
    live = result.renew(history).live
    rival = next((fit for fit in result.renewed.values() if fit and fit.record.id == live), None)

    kept, held_out = sample.hold_out(rival.seen if rival else read_seen(store, site, live))
    can_judge = len(held_out.questions) >= MIN_HELD_OUT
    new = _fit(method, kept, next_id(history.ids[-1])) if can_judge else None
    if new is None:
        return result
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
    return RefitResult(result.renewed, NewFit(record, new.arrays, new.seen))


def _renew(
    method: LiveMethod, ledger: Ledger, history: FitHistory, sample: Sample
) -> dict[str, NewFit | None]:
    """A fit in use is made again from the rest of its own questions, so it needs no trial."""
    present = counted(ledger)
    renewed: dict[str, NewFit | None] = {}
    for fit in history.fits:
        seen = read_seen(ledger.store, ledger.site, fit.id)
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


def _score(
    model: LiveModel, fit: Arrays | None, questions: Sequence[Tagged], max_tags: int
) -> float:
    model.use_fit(fit)
    predictions = model.predict(questions, max_tags).predictions()
    pairs = zip(predictions, questions, strict=True)
    return fmean(f1(prediction.tags, question.tags) for prediction, question in pairs)
