"""The trial that a new fit must pass to go live, on the newest questions and on older ones."""

import random
from collections.abc import Collection, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.methods.interface import Arrays, LiveMethod, LiveModel
from tagloop.methods.screening import Screened
from tagloop.metrics import f1
from tagloop.questions import Question, Tagged
from tagloop_trainer.refit.tag_use import TagUse

MIN_HELD_OUT, MAX_HELD_OUT, HELD_OUT_SHARE = 20, 1000, 0.05
STANDARD_ERRORS = 2  # A new fit is worse only if chance does not explain its lower score.
OLDER_SHARE = 0.8  # of the shipped fit's F1 on older questions, which a new fit must reach


class Verdict(NamedTuple):
    has_passed: bool
    held_out: int = 0
    f1: float | None = None
    rival_f1: float | None = None
    older_f1: float | None = None
    older_baseline: float | None = None


def hold_trial(
    method: LiveMethod,
    history: Sequence[Tagged],
    screened: Screened,
    is_unseen: NDArray[np.bool_],
    rival: Arrays | None,
    max_tags: int,
) -> Verdict:
    """Fit the history without some questions, and score that fit on them.

    The newest are among those that the rival has not seen. The rival has seen all the older ones,
    so there the shipped fit, which knows no site, takes its place.
    """
    order, wanted = screened.order, int(len(history) * HELD_OUT_SHARE)
    wanted = min(max(wanted, MIN_HELD_OUT), MAX_HELD_OUT)
    # Every other one stays in, so that the new fit can learn of a change that has only just come.
    newest = [at for at in order if is_unseen[at]][::-2][:wanted][::-1]
    earlier = sorted({*order[: len(order) // 2]} - {*newest})
    older = random.Random(0).sample(earlier, min(wanted, len(earlier) // 3))
    held_out = {*newest, *older}
    _, served, fit = method.train_parts([q for at, q in enumerate(history) if at not in held_out])
    model = method.load_model(served)

    def questions(indexes: Sequence[int]) -> list[Question]:
        return [
            Question(history[at].title, history[at].body, tuple(screened.tags[at]))
            for at in indexes
        ]

    verdict = Verdict(True)
    if len(newest) > 1:
        own, rivals = (_scores(model, each, questions(newest), max_tags) for each in (fit, rival))
        verdict = Verdict(
            fmean(own) >= _needed(own, rivals), len(newest), fmean(own), fmean(rivals)
        )
    # A fit is right to disagree with older questions about tags whose use has changed since.
    changed = _changed_tags(questions(order))
    asked = [question for question in questions(older) if changed.isdisjoint(question.tags)]
    if len(asked) < max(len(older) // 3, 2):
        asked, changed = questions(older), set()
    if len(asked) > 1:
        own, shipped = (_scores(model, each, asked, max_tags, changed) for each in (fit, None))
        needed = min(_needed(own, shipped), OLDER_SHARE * fmean(shipped))
        has_passed = verdict.has_passed and fmean(own) >= needed
        verdict = verdict._replace(
            has_passed=has_passed, older_f1=fmean(own), older_baseline=needed
        )
    return verdict


def _changed_tags(history: Sequence[Tagged]) -> set[str]:
    half = len(history) // 2
    before, lengths = TagUse.of(history[:half]), [half >> halvings for halvings in range(12)]
    latest = (TagUse.of(history[-length:]) for length in lengths if length >= MIN_HELD_OUT)
    return {tag for use in latest for tag in use.shifted_tags(before)}


def _scores(
    model: LiveModel,
    fit: Arrays | None,
    questions: Sequence[Tagged],
    max_tags: int,
    left_out: Collection[str] = (),
) -> list[float]:
    model.use_fit(fit)
    predictions = model.predict(questions, max_tags).predictions()
    return [
        f1([tag for tag in prediction.tags if tag not in left_out], question.tags)
        for prediction, question in zip(predictions, questions, strict=True)
    ]


def _needed(own: Sequence[float], others: Sequence[float]) -> float:
    """Return the least mean of `own` that is not clearly below the mean of `others`."""
    gaps = [first - second for first, second in zip(own, others, strict=True)]
    return fmean(others) - STANDARD_ERRORS * stdev(gaps) / float(np.sqrt(len(gaps)))
