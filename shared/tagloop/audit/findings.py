"""The three kinds of finding, each worked out from predictions for unseen questions.

Questions are rows of `Unseen`, and tags are its columns. Each function lists the surest first.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, triu

from tagloop.audit.unseen import Unseen

_MIN_MISTAGGED_SCORE = 1
_ABSENCE_WEIGHT = 0.7
_MAX_PROBABILITY = 0.97  # so that no one absent tag decides

_MIN_SYNONYM_USES = 3
_MIN_SYNONYM_SCORE = 0.05
_CLEAR_SYNONYM_SCORE = 0.4
# A few questions prove little, so these are added to a tag's probability and to its uses.
_ADDED_PROBABILITY, _ADDED_USES = 0.5, 4
_TOGETHER_PENALTY = 8  # for each question that has both tags

_MIN_FADED_USES = 10
_MIN_MISSING_USES = 10
_STRAGGLERS = 0.1  # A faded tag may keep this share of the uses that its old rate would give it.
_MIN_GROWTH = 1.5  # of a successor's rate of use
_MIN_TAKEN_SHARE = 0.2  # of the questions that the old tag would have had


class Pair(NamedTuple):
    first: int  # the commoner tag
    second: int
    score: float


class Fade(NamedTuple):
    tag: int
    since: int  # the first row after the tag's last regular use
    missing: float  # how many more uses its old rate would have given it
    successors: list[int]


def mistagged(unseen: Unseen, pairs: list[Pair]) -> list[tuple[int, float]]:
    """Questions whose tags are likelier to be any other question's than their own.

    The score is roughly the logarithm of those odds. Each own tag speaks for the question by how
    much more probable it is here than anywhere, and each probable tag that is absent speaks
    against it. A tag's clear synonym counts as the tag, because one merge mends all such questions.
    """
    has, questions = unseen.has, unseen.has.shape[0]
    same = eye_array(len(unseen.tags), format="lil")
    for first, second, score in pairs:
        if score >= _CLEAR_SYNONYM_SCORE:
            same[first, second] = same[second, first] = 1
    same, uses = same.tocsr(), has.sum(axis=0)
    rows, tags = has.nonzero()
    probability = csr_array(unseen.probability @ same)[rows, tags]
    # It says little that a tag is no candidate if the model often misses it, as it does a rare one.
    missed = (np.bincount(tags, probability == 0, len(uses)) + 1) / (uses + 2)
    lift = probability / ((uses @ same)[tags] / questions) + missed[tags]
    # A question's tags go together, and so each further one tells less.
    support = np.bincount(rows, np.log(lift), questions) / np.sqrt(has.sum(axis=1))
    absent = unseen.probability - unseen.probability * (has @ same > 0)
    surprise = -(-absent.minimum(_MAX_PROBABILITY)).log1p().sum(axis=1)
    scores = _ABSENCE_WEIGHT * surprise - support
    order = np.argsort(-scores, kind="stable")
    return [(int(row), float(scores[row])) for row in order if scores[row] > _MIN_MISTAGGED_SCORE]


def synonyms(unseen: Unseen) -> list[Pair]:
    """Pairs that the model cannot tell apart, and that people seldom use together.

    The score is near 1 if each tag is as probable on the other's questions as on its own.
    """
    has, uses = unseen.has, unseen.has.sum(axis=0)
    own = unseen.probability * has
    on_others = (unseen.probability - own).T @ has  # a row's probability on a column's questions
    mutual = triu(on_others * on_others.T, 1).tocoo()
    if not mutual.nnz:
        return []
    one, other, overlap = mutual.row, mutual.col, np.sqrt(mutual.data)
    on_own = own.sum(axis=0) + _ADDED_PROBABILITY
    together = csr_array(has.T @ has)[one, other]
    scores = overlap / np.sqrt(on_own[one] * on_own[other])
    scores *= overlap / (overlap + _TOGETHER_PENALTY * together)
    fewer = np.minimum(uses[one], uses[other])
    scores *= fewer / (fewer + _ADDED_USES) * (fewer >= _MIN_SYNONYM_USES)
    first = np.where(uses[one] >= uses[other], one, other)
    return [
        Pair(int(first[at]), int(one[at] + other[at] - first[at]), float(scores[at]))
        for at in np.argsort(-scores, kind="stable")[: np.sum(scores >= _MIN_SYNONYM_SCORE)]
    ]


def examples(unseen: Unseen, tag: int, mistaken_for: int, count: int) -> list[int]:
    """Those questions of a tag, without the other one, for which the other is most probable."""
    rows = np.setdiff1d(unseen.rows_of(tag), unseen.rows_of(mistaken_for))
    probabilities = unseen.probability[rows][:, [mistaken_for]].toarray().ravel()
    return [int(row) for row in rows[np.argsort(-probabilities, kind="stable")[:count]]]


def faded(unseen: Unseen) -> list[Fade]:
    """Tags whose use has all but stopped, by how many uses are missing since."""
    uses, questions = unseen.has.sum(axis=0), unseen.has.shape[0]
    fades = []
    for tag in np.flatnonzero(uses >= _MIN_FADED_USES).tolist():
        since, missing = _end_of_use(unseen.rows_of(tag), questions)
        if missing >= _MIN_MISSING_USES:
            fades.append(Fade(tag, since, missing, _successors(unseen, tag, since)))
    # In a file that was saved one category after another, nearly every tag seems to stop.
    if len(fades) > 2 and sum(uses[fade.tag] for fade in fades) > 0.75 * uses.sum():
        return []
    return sorted(fades, key=lambda fade: -fade.missing)


def _end_of_use(rows: NDArray[np.intp], questions: int) -> tuple[int, float]:
    """The likeliest place where a tag's steady rate gave way to next to nothing."""
    later = np.arange(len(rows) - _MIN_FADED_USES + 1)  # the uses after each place that is tried
    since = rows[::-1][later] + 1
    # A burst of uses is spread over at least as many questions as a tenth of the history.
    span = np.maximum(since - rows[0], questions / 10)
    expected = (len(rows) - later) / span * (questions - since)
    surprise = expected - later - later * np.log((expected + 1) / (later + 1))
    surprise[later > _STRAGGLERS * expected] = 0
    best = int(surprise.argmax())
    return int(since[best]), float(expected[best] - later[best]) if surprise[best] > 0 else 0.0


def _successors(unseen: Unseen, tag: int, since: int) -> list[int]:
    """The tags that questions like the old tag's get now, and did not get then."""
    weights = unseen.probability[:, [tag]].toarray().ravel() ** 2
    early, late = unseen.has[:since], unseen.has[since:]
    if weights[since:].sum() < 0.05:
        return []
    now = weights[since:] @ late / weights[since:].sum()
    then = weights[:since] @ early / max(weights[:since].sum(), 1e-9)
    gain = now - np.maximum(then, late.mean(axis=0))
    has_grown = late.mean(axis=0) > _MIN_GROWTH * early.mean(axis=0)
    gain[~has_grown | (late.sum(axis=0) < _MIN_SYNONYM_USES)] = 0
    return [int(each) for each in np.argsort(-gain)[:3] if gain[each] >= _MIN_TAKEN_SHARE]
