"""Screens a history for bursts: stretches in which one tag is on far more questions than usual.

A fit takes the end of a history for what comes next, and a burst would mislead it. A file sorted by
category, or a bot's posts, are worth learning from, but their place says nothing, so they are
scattered. A flood is a burst whose tag has nothing to do with the text. It is not learned at all.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Ints, kernel
from tagloop.kernels.key_index import KeyIndex
from tagloop.questions import Tagged
from tagloop.text.terms import distinct_terms
from tagloop.text.words import word_keys

_DENSITY = 0.8  # the least share of a burst's questions that have its tag
_SOLE_DENSITY = 0.35  # the same for a flood amid other traffic, in which the tag stands alone
_MIN_USES, _MIN_EVIDENCE = 5, 16.0  # The evidence is a log likelihood ratio against chance.
_MAX_LOSS = 40.0  # A burst ends where its score has fallen this far below its best.
_SHORT_GAP = 30  # Fewer questions than this between two bursts are part of a sorted file too.
_MIN_FLOOD, _MAX_COMPARED = 100, 300  # questions
_MIN_AUC = 0.68  # Text tells a real tag's questions from others at least this well; chance is 0.5.

Indexes = NDArray[np.intp]


class Screened(NamedTuple):
    """The questions to learn from, in the order to learn them in, and what was left out."""

    order: list[int]  # indexes into the history
    tags: list[Sequence[str]]  # for each question of the history, without a flood's tag
    floods: dict[str, int]  # each flood's tag, and its number of questions


def screen(history: Sequence[Tagged], language: str) -> Screened:
    tags, floods = [question.tags for question in history], dict[str, int]()
    bursts, sole = _find_bursts(tags, _DENSITY), [own if len(own) == 1 else () for own in tags]
    is_ordinary = ~_covered(bursts, len(tags))
    for tag, members in (*bursts, *_find_bursts(sole, _SOLE_DENSITY)):
        members = members[[tag in tags[member] for member in members]]
        if len(members) >= _MIN_FLOOD and _is_flood(history, members, is_ordinary, language):
            floods[tag] = floods.get(tag, 0) + len(members)
            for member in members:
                tags[member] = tuple(other for other in tags[member] if other != tag)
    kept = np.flatnonzero(list(map(len, tags)))
    if floods:
        bursts = _find_bursts([tags[at] for at in kept], _DENSITY)
    is_scattered = _covered(bursts, len(kept))
    places = (~is_scattered).cumsum() / max(int((~is_scattered).sum()), 1)
    places[is_scattered] = np.random.default_rng(0).random(is_scattered.sum())
    return Screened(kept[np.argsort(places, kind="stable")].tolist(), tags, floods)


def _find_bursts(tags: Sequence[Sequence[str]], density: float) -> list[tuple[str, Indexes]]:
    """Return each burst's tag, and the indexes of its questions that have the tag."""
    numbers: dict[str, int] = {}
    flat = np.array([numbers.setdefault(tag, len(numbers)) for own in tags for tag in own], int)
    by_tag = np.argsort(flat, kind="stable")
    questions = np.arange(len(tags)).repeat(list(map(len, tags)))[by_tag]
    names, shares, flat = list(numbers), np.bincount(flat) / max(len(tags), 1), flat[by_tag]
    bursts = []
    for first, last in _dense_runs(flat, questions, density / (1 - density)).tolist():
        uses, share = last + 1 - first, shares[flat[first]]
        misses = questions[last] + 1 - questions[first] - uses
        rate = uses / (uses + misses)
        evidence = (uses - 1) * math.log(rate / share)
        evidence += misses * math.log((1 - rate) / (1 - share)) if misses else 0
        if rate > share and evidence > _MIN_EVIDENCE:
            bursts.append((names[flat[first]], questions[first : last + 1]))
    return bursts


@kernel
def _dense_runs(tags: Indexes, questions: Indexes, penalty: float) -> Ints:
    """Return (runs, 2) first and last uses, given all uses sorted by tag and then by question.

    In a run, each use scores 1 and each question without the tag loses `penalty`.
    """
    runs, count = np.empty((len(tags) // _MIN_USES, 2), np.int32), 0
    first = 0
    while first < len(tags):
        last, score, best = first, 1.0, 1.0
        for use in range(first + 1, len(tags)):
            score -= penalty * (questions[use] - questions[use - 1] - 1)
            if tags[use] != tags[first] or score <= max(best - _MAX_LOSS, 0):
                break
            score += 1
            if score > best:
                last, best = use, score
        if last + 1 - first >= _MIN_USES:
            runs[count, 0], runs[count, 1] = first, last
            count += 1
        first = last + 1
    return runs[:count]


def _covered(bursts: Sequence[tuple[str, Indexes]], length: int) -> NDArray[np.bool_]:
    is_covered, end = np.zeros(length, np.bool_), -_SHORT_GAP
    for first, last in sorted((members[0], members[-1]) for _, members in bursts):
        is_covered[min(end, first) if first - end < _SHORT_GAP else first : last + 1] = True
        end = max(end, last)
    return is_covered


def _is_flood(
    history: Sequence[Tagged], members: Indexes, is_ordinary: NDArray[np.bool_], language: str
) -> bool:
    """Whether a burst's first questions read like the ordinary ones that are nearest in time."""
    others = np.setdiff1d(np.flatnonzero(is_ordinary), members)
    others = others[np.argsort(abs(others - members[0]), kind="stable")[:_MAX_COMPARED]]
    if len(others) < _MIN_FLOOD:
        return False
    compared = np.concatenate([members[:_MAX_COMPARED], others])
    keys, _, bounds = distinct_terms(word_keys([history[at] for at in compared], language))
    terms, owners = KeyIndex().add(keys), np.arange(len(compared)).repeat(np.diff(bounds))
    is_member = np.arange(len(compared)) < len(compared) - len(others)
    # Naive Bayes, which for each question leaves that question out of its counts.
    sides = np.array([is_member, ~is_member])[:, owners]
    counts = np.array([np.bincount(terms, side)[terms] for side in sides]) - sides
    shares = counts / (sides.sum(axis=1, keepdims=True) + 1)
    ratios = np.log(shares + shares.mean(axis=0) + 1 / (len(keys) + 1))
    scores = np.bincount(owners, ratios[0] - ratios[1], len(compared)) / (np.diff(bounds) + 1)
    gaps = scores[is_member, None] - scores[~is_member]
    return bool((np.sign(gaps).mean() + 1) / 2 < _MIN_AUC)
