"""Choosing among a model's candidates under groups, pending merges, and what an asker said."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import chain, filterfalse, islice
from operator import itemgetter

import numpy as np

from tagloop.asking import MAX_SUGGESTIONS, Ask
from tagloop.methods.choice import count_by_expected_f1
from tagloop.rules.known import KnownTags
from tagloop.suggestions import PLACES, Prediction


class Chooser:
    """Works on keys, and spells the result. It holds until the site's tags next change."""

    def __init__(
        self,
        known: KnownTags,
        hidden: Collection[str],
        renamed: Mapping[str, str],
        max_tags: int,
        ask: Ask,
    ) -> None:
        rules = known.rules
        self._known = known
        self._required = known.required if rules.groups else {}
        self._hidden = hidden
        self._renamed = renamed
        self._limit = ask.limit
        self._excluded = rules.matching(ask.exclude)
        self._picked = frozenset(rules.canonical(ask.chosen))
        self._filled = frozenset(chain.from_iterable(map(rules.groups_of, ask.chosen)))
        self._max_tags = max_tags
        self._commonest: dict[str | None, list[str]] = {}
        self._room = max(max_tags - len(self._picked), 0)

    @cached_property
    def required_members(self) -> list[frozenset[str]]:
        """For each exactly-one group that still needs a tag, those that it could get."""
        groups = [self._known.members(each) for each in self._required if each not in self._filled]
        if self._excluded:
            groups = [frozenset(filterfalse(self._excluded.__contains__, each)) for each in groups]
        return list(filter(None, groups))

    def choose(self, ranking: Prediction, others: Mapping[str, float]) -> Prediction:
        """`ranking` holds all of a question's candidates, and how many the model would choose.

        `others` has the scores of `required_members` that need not be among those.
        """
        scores, count = self._allowed(ranking)
        wanted = list(islice(scores, count))
        if others:
            scores = _best_first(scores | {k: others[k] for k in others if k not in scores})
        if self._picked or self._filled:
            wanted = list(filter(self._is_open, wanted))
            scores = {key: score for key, score in scores.items() if self._is_open(key)}
        chosen, considered = self._within_groups(wanted, scores), len(scores)
        floor = ranking.probabilities[-1] if ranking.ranked else 0.0
        for key in chosen:
            if key not in scores:
                scores[key] = self._stand_in_probability(key, floor)
        if ranking.ranked and len(scores) < self._limit:
            missing = self._limit - len(scores)
            for key in list(islice(self._stand_ins(None, scores), missing)):
                scores[key] = self._stand_in_probability(key, floor)
        if len(scores) > considered:
            scores = _best_first(scores)
        chosen.sort(key=scores.__getitem__, reverse=True)
        rest = islice(filterfalse(chosen.__contains__, scores), max(self._limit - len(chosen), 0))
        ranked = [*chosen, *rest]
        spelling = self._known.spelling
        spelt = [spelling.get(key, key) for key in ranked]
        return Prediction(spelt, list(map(scores.__getitem__, ranked)), len(chosen), self._limit)

    def _allowed(self, ranking: Prediction) -> tuple[dict[str, float], int]:
        """The candidates that may be suggested, best first, and how many of them to choose."""
        scores: dict[str, float] = {}
        count, has_lost_one = ranking.chosen, False
        renamed, hidden, excluded = self._renamed, self._hidden, self._excluded or ()
        for place, key in enumerate(ranking.ranked):
            end = renamed.get(key, key)
            if key in hidden or end in scores or end in excluded:
                has_lost_one |= place < count
            else:
                scores[end] = ranking.probabilities[place]
        if has_lost_one and scores:
            # Never more than the model chose, which keeps a site of one tag each to one tag.
            count = int(count_by_expected_f1(np.array([list(scores.values())]), count)[0])
        return scores, min(count, self._max_tags)

    def _is_open(self, key: str) -> bool:
        """Whether the author could still add the tag to those that they picked."""
        return key not in self._picked and not (
            self._filled and self._filled & self._known.groups_of(key)
        )

    def _within_groups(self, wanted: list[str], scores: Mapping[str, float]) -> list[str]:
        """One member of each exactly-one group, and then the wanted tags that there is room for."""
        known = self._known
        if not known.rules.groups:
            return wanted[: self._room]
        chosen: list[str] = []
        filled = set(self._filled)

        def take(key: str) -> bool:
            groups = known.groups_of(key)
            if key in chosen or len(chosen) >= self._room or not filled.isdisjoint(groups):
                return False
            chosen.append(key)
            filled.update(groups)
            return True

        for key in scores:
            if filled.issuperset(self._required):
                break
            if not known.groups_of(key).isdisjoint(self._required):
                take(key)
        for pattern in self._required:
            if pattern not in filled and len(chosen) < self._room:
                any(map(take, self._stand_ins(pattern, scores)))
        for key in wanted:
            take(key)
        return chosen

    def _stand_ins(self, group: str | None, scores: Mapping[str, float]) -> Iterator[str]:
        """Tags that the model did not consider, of a group or of the site, commonest first."""
        if group not in self._commonest:
            keys = self._known.suggestible if group is None else self._required[group]
            allowed = (key for key in keys if key not in self._excluded and self._is_open(key))
            self._commonest[group] = list(islice(allowed, MAX_SUGGESTIONS))
        return (key for key in self._commonest[group] if key not in scores)

    def _stand_in_probability(self, key: str, floor: float) -> float:
        """Less than that of any candidate, in proportion to the tag's uses."""
        uses = self._known.uses
        most = next(iter(uses.values()), 0)
        return round(floor * uses.get(key, 0) / (most + 1), PLACES)


def _best_first(scores: Mapping[str, float]) -> dict[str, float]:
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True))
