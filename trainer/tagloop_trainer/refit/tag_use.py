"""Notices that a site's use of its tags has changed, which calls for a refit before its time."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Self

import msgspec

from tagloop.questions import Tagged

MIN_RECENT, RECENT_SHARE = 500, 0.1  # The latest questions set the usual rate of each tag.
MIN_NEW = 40  # questions since the last refit
MIN_SHIFT = 0.02  # A smaller change in a tag's share of the questions can wait.
MIN_EVIDENCE = 9.0  # a log likelihood ratio, which chance gives about once in 50,000 tries


class TagUse(msgspec.Struct, frozen=True):
    """How many of some questions have each tag."""

    questions: int
    uses: dict[str, int]

    @classmethod
    def of(cls, questions: Sequence[Tagged]) -> Self:
        return cls(len(questions), Counter(tag for each in questions for tag in each.tags))

    def shifted_tags(self, other: "TagUse") -> set[str]:
        """Return the tags whose shares of the questions differ by more than chance."""
        shifted = set()
        for tag in self.uses.keys() | other.uses.keys():
            sides = [
                (min(use.uses.get(tag, 0), use.questions), use.questions) for use in (self, other)
            ]
            (first, first_of), (second, second_of) = sides
            if abs(first * second_of - second * first_of) > MIN_SHIFT * first_of * second_of:
                together = _log_likelihood(first + second, first_of + second_of)
                if sum(_log_likelihood(*side) for side in sides) - together > MIN_EVIDENCE:
                    shifted.add(tag)
        return shifted


class UseAtRefit(msgspec.Struct, frozen=True):
    """The tags' use at the latest refit: in the whole ledger, and in its latest questions."""

    whole: TagUse
    recent: TagUse

    def is_outdated(self, questions: int, uses: Mapping[str, int]) -> bool:
        """Whether the questions that the ledger has gained since are tagged differently."""
        before = self.whole.uses
        gained = {tag: n - before.get(tag, 0) for tag, n in uses.items() if n > before.get(tag, 0)}
        since = TagUse(questions - self.whole.questions, gained)
        return since.questions >= MIN_NEW and bool(since.shifted_tags(self.recent))


def recent_use(history: Sequence[Tagged]) -> TagUse:
    return TagUse.of(history[-max(MIN_RECENT, int(RECENT_SHARE * len(history))) :])


def _log_likelihood(uses: int, questions: int) -> float:
    return sum(count * math.log(count / questions) for count in (uses, questions - uses) if count)
