"""Whether a tag's outcomes show that it keeps the promise of `auto_threshold`, and from where.

A model can be well calibrated overall and yet too sure of one tag. A tag's latest outcomes tell by
how much, and the probability from which it is applied rises to make up for that.

The constants were chosen on training splits. To try others there, run `benchmarks.auto_threshold`
with `--inner`.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tagloop.rules import NO_RULES, Rules
from tagloop.rules.known import KnownTags
from tagloop.tags import Spellings, tag_key
from tagloop.track_records.outcomes import Outcomes, under_rules, unpack

# These three are for a threshold of 0.9 or less. They grow as a threshold allows fewer mistakes.
MAX_SAMPLE = 30  # the latest outcomes near or above the threshold that are looked at
MIN_SAMPLE = 10  # With fewer, the tag's most probable outcomes are looked at instead.
MIN_RIGHT = 3
MAX_GROWTH = 10

NEAR = math.log(3)  # how far under the threshold, in log-odds, an outcome is still near it
BIAS_SPREAD = 0.5  # the standard deviation of tags' biases, in log-odds, before any evidence
CAUTION = 0.25  # A bias is taken to be worse than its estimate by this many standard errors.
_SUREST = 0.9995  # No probability counts as surer than this, or one outcome could be infinite.


class Verdict(NamedTuple):
    """Whether a tag would be applied, and on what evidence."""

    tag: str
    applied: bool
    min_probability: float | None  # from which it is applied; never under the threshold
    right: int  # of the sample
    sample: int  # outcomes that the verdict rests on
    live: int  # of the sample; the others are from held-back questions
    reason: str


class _Outcome(NamedTuple):
    probability: float
    is_right: bool
    is_live: bool


class TrackRecords:
    """A site's outcomes under its present rules. Live ones count as later than held-back ones."""

    def __init__(self, held_back: Outcomes, live: Outcomes, rules: Rules) -> None:
        self._held_back = under_rules(held_back, rules)
        self._live = under_rules(live, rules)
        self.rules = rules
        self._spelt = [*held_back, *live]
        self._minimums: dict[tuple[str, float], float | None] = {}

    def confident(
        self, chosen: Iterable[str], probabilities: Iterable[float], threshold: float
    ) -> list[str]:
        """Those of a prediction's chosen tags that a bot may apply."""
        confident = []
        for tag, probability in zip(chosen, probabilities, strict=False):
            if probability >= threshold:
                if (tag, threshold) not in self._minimums:
                    self._minimums[tag, threshold] = self.verdict(tag, threshold).min_probability
                minimum = self._minimums[tag, threshold]
                if minimum is not None and probability >= minimum:
                    confident.append(tag)
        return confident

    def verdicts(self, threshold: float) -> list[Verdict]:
        """A verdict on each tag that has any outcome: applied tags first, then the most tried."""
        spell = KnownTags(Spellings.of([tag] for tag in self._spelt), self.rules).spell
        verdicts = [self.verdict(spell(key), threshold) for key in self._held_back | self._live]
        return sorted(verdicts, key=lambda each: (not each.applied, -each.sample, each.tag))

    def verdict(self, tag: str, threshold: float) -> Verdict:
        key = tag_key(tag)
        outcomes = [
            _Outcome(*unpack(outcome), is_live)
            for is_live, source in ((False, self._held_back), (True, self._live))
            for outcome in source.get(key, ())
        ]
        minimum, sample, reason = _judge(outcomes, threshold)
        if self.rules.is_blocked(tag):
            minimum, reason = None, "it is blocked"
        elif self.rules.is_manual(tag):
            minimum, reason = None, "a rule keeps it manual"
        live = sum(each.is_live for each in sample)
        return Verdict(tag, minimum is not None, minimum, _right(sample), len(sample), live, reason)


NO_RECORDS = TrackRecords({}, {}, NO_RULES)


def _judge(outcomes: list[_Outcome], threshold: float) -> tuple[float | None, list[_Outcome], str]:
    """The probability from which a tag is applied, if any; the deciding outcomes; the reason."""
    growth = max(1, 0.1 / max(1 - threshold, 0.1 / MAX_GROWTH))
    max_sample, min_sample, min_right = (
        round(n * growth) for n in (MAX_SAMPLE, MIN_SAMPLE, MIN_RIGHT)
    )
    near = _probability(_log_odds(threshold) - NEAR)
    sample = [each for each in outcomes if each.probability >= near][-max_sample:]
    if len(sample) < min_sample:
        sample = sorted(outcomes, key=lambda each: each.probability)[-min_sample:]

    # A tag that plainly breaks the promise is not applied however sure the model is.
    sure = [each for each in sample if each.probability >= threshold]
    wrong, allowed = len(sure) - _right(sure), round((1 - threshold) * len(sure), 6)
    if wrong > max(1, 2 * allowed):
        return None, sure, "it has been wrong too often at the threshold"
    if _right(sample) < min(0.5, threshold) * len(sample):
        return None, sample, "it has been wrong more often than right"
    if _right(sample) < min_right:
        return None, sample, f"it must first be right {min_right} times"

    bias, standard_error = _bias(sample)
    minimum = round(_probability(_log_odds(threshold) - bias + CAUTION * standard_error), 3)
    if minimum <= threshold or _right(sample) == max_sample:
        return threshold, sample, "its record supports the threshold"
    return minimum, sample, f"its record supports probabilities from {minimum}"


def _bias(sample: list[_Outcome]) -> tuple[float, float]:
    """What must be added to the log-odds to fit the outcomes, and the standard error of that.

    This is a logistic regression with an intercept alone and a normal prior, by Newton's method.
    """
    stated, right, bias = [_log_odds(each.probability) for each in sample], _right(sample), 0.0
    for _ in range(8):
        expected = [_probability(log_odds + bias) for log_odds in stated]
        information = sum(each * (1 - each) for each in expected) + BIAS_SPREAD**-2
        step = (right - sum(expected) - bias / BIAS_SPREAD**2) / information
        bias += max(-1, min(1, step))
        if abs(step) < 1e-3:
            break
    return bias, information**-0.5


def _log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(probability / (1 - probability))


def _probability(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _right(outcomes: Iterable[_Outcome]) -> int:
    return sum(each.is_right for each in outcomes)
