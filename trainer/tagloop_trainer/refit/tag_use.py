"""Notices that a site's use of its tags has changed, which calls for a refit before its time."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import msgspec

from tagloop.questions import Tagged

MIN_RECENT, RECENT_SHARE = 500, 0.1  # The latest questions set the usual rate of each tag.
MIN_NEW = 40  # questions since the last refit
MIN_SHIFT = 0.02  # A smaller change in a tag's share of the questions can wait.
MIN_EVIDENCE = 9.0  # a log likelihood ratio, which chance gives about once in 50,000 tries
MIN_USES = 5
MIN_DEVIATIONS, MIN_DRIFT = 3.0, 0.1  # The latter is evidence for each question compared.


class TagUse(msgspec.Struct, frozen=True):
    """How many of some questions have each tag."""

    questions: int
    uses: dict[str, int]

    @classmethod
    def of(cls, questions: Sequence[Tagged]) -> Self:
        return cls(len(questions), Counter(tag for each in questions for tag in each.tags))

    def shifted_tags(self, other: TagUse) -> set[str]:
        """Return the tags whose shares of the questions differ by more than chance."""
        shifts = self._shifts(other)
        return {tag for tag, gap, evidence in shifts if gap > MIN_SHIFT and evidence > MIN_EVIDENCE}

    def has_drifted(self, other: TagUse) -> bool:
        """Whether all the tags together differ by more than chance, though no single one may."""
        evidence = [each for _, _, each in self._shifts(other)]
        # By chance, each tag's evidence has a mean and a variance of one half.
        excess = sum(evidence) - len(evidence) / 2
        weight = self.questions * other.questions / (self.questions + other.questions)
        return excess > max(MIN_DEVIATIONS * math.sqrt(len(evidence) / 2), MIN_DRIFT * weight)

    def _shifts(self, other: TagUse) -> Iterator[tuple[str, float, float]]:
        """Yield each tag that is used enough, the gap between its shares, and the evidence."""
        for tag in self.uses.keys() | other.uses.keys():
            own, others = (min(use.uses.get(tag, 0), use.questions) for use in (self, other))
            if own + others >= MIN_USES and self.questions and other.questions:
                apart = _log_likelihood(own, self.questions) + _log_likelihood(
                    others, other.questions
                )
                together = _log_likelihood(own + others, self.questions + other.questions)
                yield tag, abs(own / self.questions - others / other.questions), apart - together


class UseAtRefit(msgspec.Struct, frozen=True):
    """The tags' use at the latest refit: in the whole ledger, and in its latest questions."""

    whole: TagUse
    recent: TagUse

    def is_outdated(self, questions: int, uses: Mapping[str, int]) -> bool:
        """Whether the questions that the ledger has gained since are tagged differently."""
        before = self.whole.uses
        gained = {tag: n - before.get(tag, 0) for tag, n in uses.items() if n > before.get(tag, 0)}
        since = TagUse(questions - self.whole.questions, gained)
        if since.questions < MIN_NEW:
            return False
        return bool(since.shifted_tags(self.recent)) or since.has_drifted(self.recent)


def recent_use(history: Sequence[Tagged]) -> TagUse:
    return TagUse.of(history[-max(MIN_RECENT, int(RECENT_SHARE * len(history))) :])


def _log_likelihood(uses: int, questions: int) -> float:
    return sum(count * math.log(count / questions) for count in (uses, questions - uses) if count)
