"""Whether a tag's outcomes show that it keeps the promise of `auto_threshold`.

The constants were chosen on training splits. To try others there, run `benchmarks.auto_threshold`
with `--inner`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from tagloop.rules import NO_RULES, Rules
from tagloop.rules.known import KnownTags
from tagloop.tags import Spellings, tag_key
from tagloop.track_records.outcomes import Outcomes, under_rules, unpack

MAX_SAMPLE = 100  # the latest outcomes at the threshold that are looked at
MIN_SAMPLE = 10  # With fewer, the most probable ones under the threshold fill in.
MIN_RIGHT = 3
EXCESS_WRONG = 4  # This many more than is allowed, among the latest ten, stop a tag at once.
BY_CHANCE = 0.05  # A run of right outcomes that is less likely than this restores it at once.
_ROUNDING = 1e-9


class Verdict(NamedTuple):
    """Whether a tag would be applied, and on what evidence."""

    tag: str
    applied: bool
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
        self._applied: dict[tuple[str, float], bool] = {}

    def confident(
        self, chosen: Iterable[str], probabilities: Iterable[float], threshold: float
    ) -> list[str]:
        """Those of a prediction's chosen tags that a bot may apply."""
        confident = []
        for tag, probability in zip(chosen, probabilities, strict=False):
            if probability >= threshold:
                if (tag, threshold) not in self._applied:
                    self._applied[tag, threshold] = self.verdict(tag, threshold).applied
                if self._applied[tag, threshold]:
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
        applied, sample, reason = _judge(outcomes, threshold)
        if self.rules.is_blocked(tag):
            applied, reason = False, "it is blocked"
        elif self.rules.is_manual(tag):
            applied, reason = False, "a rule keeps it manual"
        live = sum(each.is_live for each in sample)
        return Verdict(tag, applied, _right(sample), len(sample), live, reason)


NO_RECORDS = TrackRecords({}, {}, NO_RULES)


def _judge(outcomes: list[_Outcome], threshold: float) -> tuple[bool, list[_Outcome], str]:
    """Whether a tag has earned the threshold, the outcomes that decide it, and the reason."""
    # A threshold that allows fewer mistakes takes more right outcomes to believe.
    min_right = max(MIN_RIGHT, round(0.3 / max(1 - threshold, 0.3 / MAX_SAMPLE)))
    sample = [each for each in outcomes if each.probability >= threshold][-MAX_SAMPLE:]

    latest = sample[-MIN_SAMPLE:]
    if len(latest) - _right(latest) >= MIN_SAMPLE * (1 - threshold) + EXCESS_WRONG - _ROUNDING:
        return False, latest, "it has lately been wrong too often"
    run = next((n for n, each in enumerate(reversed(sample)) if not each.is_right), len(sample))
    is_restored = run >= MIN_SAMPLE and threshold**run < BY_CHANCE

    promised = threshold * len(sample) - _ROUNDING
    if len(sample) < (wanted := max(MIN_SAMPLE, min_right)):
        sample = sorted(outcomes, key=lambda each: each.probability)[-wanted:]
        # An outcome under the threshold promised its own probability, or at least even odds.
        promised = round(sum(min(max(each.probability, 0.5), threshold) for each in sample))
    if _right(sample) < promised:
        if is_restored:
            return True, sample[-run:], "it has been right every time since its last mistake"
        return False, sample, "it has been wrong too often"
    if _right(sample) < min_right:
        return False, sample, f"it must first be right {min_right} times"
    return True, sample, "it has been right as often as it promised"


def _right(outcomes: Iterable[_Outcome]) -> int:
    return sum(each.is_right for each in outcomes)
