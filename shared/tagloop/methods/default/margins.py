"""Linear SVMs, one for each tag, that learn to tell a question's tags from its other candidates.

Weights live in one table of fixed size, at the term's key plus the tag's number, so nothing grows
with terms × tags. Two SVMs share each cell: one reads the question's wording (word pairs, early
and common words), the other its subject (rare words). Training is dual coordinate descent on the
squared hinge loss (Hsieh et al. 2008).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Ints, kernel, step
from tagloop.methods.default.postings import inverse_frequency
from tagloop.methods.default.rows import QUESTIONS
from tagloop.methods.default.vectors import Vectors, damped_uses
from tagloop.text.terms import IN_TITLE, IS_PAIR, PLACE

VIEWS = 2
_SLACK = (np.float32(1.0), np.float32(5.0))  # 1 / 2C, for each view
_BIAS = np.float32(0.3)
_SETTLED = np.float32(1.25)  # a margin past which a candidate is not looked at again


class Features(NamedTuple):
    """Each question's terms, as places in the weight table, with a value for each view."""

    places: NDArray[np.uint32]
    values: Floats
    bounds: Bounds


@kernel
def features(vectors: Vectors, questions: int, table_size: int) -> Features:
    """`table_size` is a power of two. Each question also gets a constant term, for the bias."""
    room = len(vectors.keys) + len(vectors.bounds)
    places, values = np.empty(room, np.uint32), np.empty((room, VIEWS), np.float32)
    bounds = np.zeros(len(vectors.bounds), np.int64)
    size = bounds[0]
    for question in range(len(bounds) - 1):
        wording_squares = subject_squares = np.float32(1e-9)
        for term in range(vectors.bounds[question], vectors.bounds[question + 1]):
            holders = vectors.heads[term, QUESTIONS]
            rarity = inverse_frequency(holders, questions)
            wording = damped_uses(vectors.facts, term) * np.sqrt(rarity)
            subject = wording * rarity
            if vectors.facts[term, IS_PAIR]:
                wording, subject = wording * np.float32(1.5), np.float32(0)
            elif vectors.facts[term, IN_TITLE]:
                wording, subject = wording + wording, subject + subject
            wording += wording * np.float32(8) / np.float32(8 + vectors.facts[term, PLACE])
            if holders > 0:
                wording_squares += wording * wording
                subject_squares += subject * subject
                places[size] = vectors.keys[term] & np.uint64(table_size - 1)
                values[size, 0], values[size, 1] = wording, subject
                size += 1
        for feature in range(bounds[question], size):
            values[feature, 0] /= np.sqrt(wording_squares)
            values[feature, 1] /= np.sqrt(subject_squares)
        places[size], values[size, 0], values[size, 1] = table_size, _BIAS, _BIAS
        size += 1
        bounds[question + 1] = size
    return Features(places[:size], values[:size], bounds)


@step
def dot(
    found: Features, question: int, weights: NDArray[Any], tag: int
) -> tuple[np.float32, np.float32]:
    wording = subject = np.float32(0)
    for feature in range(np.uint64(found.bounds[question]), np.uint64(found.bounds[question + 1])):
        cell = found.places[feature] + np.uint32(tag)
        wording += found.values[feature, 0] * np.float32(weights[cell, 0])
        subject += found.values[feature, 1] * np.float32(weights[cell, 1])
    return wording, subject


@kernel
def descend(
    found: Features, candidates: Ints, labels: Flags, order: Ints, weights: Floats, duals: Floats
) -> None:
    """One pass over the questions in `order`. A dual of -1 marks a settled candidate."""
    one = np.float32(1)
    for question in order:
        for place in range(candidates.shape[1]):
            tag, dual = candidates[question, place], duals[question, place]
            if tag < 0 or dual[0] < 0:
                continue
            sign = one if labels[question, place] else -one
            wording, subject = dot(found, question, weights, tag)
            wording, subject = sign * (wording - one), sign * (subject - one)
            first, second = _move(wording, dual[0], _SLACK[0]), _move(subject, dual[1], _SLACK[1])
            if first != 0 or second != 0:
                dual[0] += first
                dual[1] += second
                start, end = found.bounds[question], found.bounds[question + 1]
                for feature in range(np.uint64(start), np.uint64(end)):
                    cell = found.places[feature] + np.uint32(tag)
                    weights[cell, 0] += sign * first * found.values[feature, 0]
                    weights[cell, 1] += sign * second * found.values[feature, 1]
            elif min(wording, subject) > _SETTLED:
                dual[0] = -1


@step
def _move(margin: np.float32, dual: np.float32, slack: np.float32) -> np.float32:
    one = np.float32(1)
    return max(-dual, (one - margin - dual * slack) / (one + _BIAS * _BIAS + slack))
