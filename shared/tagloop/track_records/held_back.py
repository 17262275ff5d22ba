"""First outcomes for a site's tags, from models that are trained without part of its history."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from tagloop.methods.interface import Method
from tagloop.questions import Tagged
from tagloop.rules import Rules
from tagloop.rules.model import RuledModel
from tagloop.track_records.outcomes import Outcomes, add_outcomes
from tagloop.track_records.verdicts import MIN_RIGHT

PARTS = 3
MIN_QUESTIONS = PARTS * MIN_RIGHT
MAX_QUESTIONS = 45_000  # Summed over the parts, so that the cost has a bound.
_SORTED_SHARE = 0.8  # of the questions that have the same tags as the one before


def held_back_outcomes(
    method: Method, history: Sequence[Tagged], rules: Rules, max_tags: int
) -> Outcomes:
    """Predict each third of a history, oldest first, with a model of the other two.

    Of a large history only the newest questions are used, and only the last thirds are predicted.
    """
    history = [question for question in history if rules.canonical(question.tags)][-MAX_QUESTIONS:]
    if len(history) < MIN_QUESTIONS:
        return {}
    parts = _parts(history, rules)
    outcomes: Outcomes = {}
    for held_part in range(PARTS)[-(MAX_QUESTIONS // len(history)) :]:
        kept = [each for each, part in zip(history, parts, strict=True) if part != held_part]
        held = [each for each, part in zip(history, parts, strict=True) if part == held_part]
        if kept and held:
            predictions = RuledModel.train(method, kept, rules).predict(held, max_tags)
            for question, predicted in zip(held, predictions, strict=True):
                add_outcomes(
                    outcomes, predicted.tags, predicted.probabilities, question.tags, rules
                )
    # A tag on a question or two proves nothing, and its name must not outlive their deletion.
    uses = Counter(key for question in history for key in rules.canonical(question.tags))
    return {tag: own for tag, own in outcomes.items() if uses[rules.end_of(tag)] >= MIN_RIGHT}


def _parts(history: Sequence[Tagged], rules: Rules) -> list[int]:
    """Each question's part: a stretch of time, so that a tag which drifts shows it.

    A history that is sorted by tag has no order in time, and is dealt out in turn instead.
    """
    tags = [rules.canonical(question.tags) for question in history]
    is_sorted = sum(one == next for one, next in pairwise(tags)) > _SORTED_SHARE * len(tags)
    return [n % PARTS if is_sorted else n * PARTS // len(tags) for n in range(len(tags))]
