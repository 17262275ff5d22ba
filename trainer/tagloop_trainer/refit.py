"""Fitting again, and the trial that a new fit must pass to go live."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tagloop.ledger import Ledger
from tagloop.methods.interface import FIT_WINDOW, Arrays, LiveMethod, LiveModel
from tagloop.metrics import f1
from tagloop.questions import Question
from tagloop.rules import Rules
from tagloop.versions.catalog import ACCEPTED, DEFAULT_FIT, REJECTED, Fit, Fitting, Head, next_id
from tagloop.versions.parts import SEEN, read_fit, read_part
from tagloop_trainer.counting import as_counted, count_questions

FEWEST_UPDATES, UPDATED_SHARE = 100, 0.15
SECONDS_AFTER_REMOVAL, SECONDS_AFTER_UPDATE = 3600, 24 * 3600
FEWEST_HELD_OUT, MOST_HELD_OUT, HELD_OUT_SHARE = 20, 1000, 0.05
KEPT_ACCEPTED, KEPT_OTHERS = 5, 3


@dataclass(frozen=True)
class Candidate:
    record: Fit
    arrays: Arrays
    seen: NDArray[np.uint32]


def is_due(head: Head) -> bool:
    updates = head.position.updates - head.fitting.tried_updates
    if updates >= max(FEWEST_UPDATES, UPDATED_SHARE * min(head.questions, FIT_WINDOW)):
        return True
    lost_questions = head.removed_at > head.fitting.tried_at
    patience = SECONDS_AFTER_REMOVAL if lost_questions else SECONDS_AFTER_UPDATE
    return bool(updates and head.fitting.fits and time.time() - head.fitting.tried_at > patience)


def refit(
    method: LiveMethod, ledger: Ledger, fitting: Fitting, rules: Rules, max_tags: int
) -> Candidate | None:
    """A new fit with its verdict; None if the history is too short to make or to judge one."""
    history = [as_counted(question, rules) for question in ledger.history(FIT_WINDOW)]
    held_out: list[Question] = []
    if fitting.fits:
        seen = np.empty(0, np.uint32)
        if fitting.live != DEFAULT_FIT:
            seen = read_part(ledger.store, ledger.site, fitting.live, SEEN)[0][SEEN]
        history, held_out = hold_out(history, seen)
        if len(held_out) < FEWEST_HELD_OUT:
            return None
    arrays = method.fit(history) if history else None
    if arrays is None:
        return None
    previous = fitting.fits[-1].id if fitting.fits else None
    record = Fit(next_id(previous), ACCEPTED, time.time(), len(history))
    if held_out:
        model = method.load_model(count_questions(method, history).serve())
        rival_f1 = _score(
            model, read_fit(ledger.store, ledger.site, fitting.live), held_out, max_tags
        )
        own_f1 = _score(model, arrays, held_out, max_tags)
        state = ACCEPTED if own_f1 >= rival_f1 else REJECTED
        record = replace(record, state=state, held_out=len(held_out), f1=own_f1, rival_f1=rival_f1)
    return Candidate(record, arrays, fingerprints(history))


def hold_out(
    history: Sequence[Question], seen: NDArray[np.uint32]
) -> tuple[list[Question], list[Question]]:
    """The history without its newest questions that the live fit has not seen, and those."""
    wanted = min(max(int(len(history) * HELD_OUT_SHARE), FEWEST_HELD_OUT), MOST_HELD_OUT)
    held = np.flatnonzero(~np.isin(fingerprints(history), seen))[-wanted:].tolist()
    kept = np.delete(np.arange(len(history)), held).tolist()
    return [history[place] for place in kept], [history[place] for place in held]


def fingerprints(questions: Sequence[Question]) -> NDArray[np.uint32]:
    """By title, so that a retag or an edit of the body does not make a question unseen."""
    return np.array(
        [zlib.crc32((question.title or question.body).encode()) for question in questions],
        np.uint32,
    )


def with_fit(fitting: Fitting, record: Fit) -> Fitting:
    """Add a fit, and let the oldest go."""
    fits = (*fitting.fits, record)
    accepted = [fit.id for fit in fits if fit.state == ACCEPTED]
    others = [fit.id for fit in fits if fit.state != ACCEPTED]
    kept = {*accepted[-KEPT_ACCEPTED:], *others[-KEPT_OTHERS:], fitting.pinned}
    return replace(fitting, fits=tuple(fit for fit in fits if fit.id in kept))


def without_fit(fitting: Fitting, damaged: str) -> Fitting:
    """Drop a fit, and have the next one made at once."""
    return Fitting(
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
