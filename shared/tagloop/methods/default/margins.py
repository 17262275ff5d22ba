"""Linear SVMs, one for each tag, that learn to tell a question's tags from its other candidates.

Weights live in one table of fixed size, at the term's key plus the tag's number, so nothing grows
with terms × tags. Two SVMs share each cell: one reads the question's wording (word pairs, early
and common words), the other its subject (rare words). Training is dual coordinate descent on the
squared hinge loss (Hsieh et al. 2008).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagloop.kernels import Bounds, Flags, Floats, Indexes, Ints, kernel, step
from tagloop.methods.default.rows import QUESTIONS
from tagloop.methods.default.vectors import Vectors, damped_uses
from tagloop.text.scan import family, mix
from tagloop.text.terms import IN_TITLE, IS_PAIR, PLACE

VIEWS = 2
_SLACK = (np.float32(0.4), np.float32(5.0))  # 1 / 2C, for each view
_BIAS = np.float32(0.3)
_HEAD_WORDS = 5
_UNCOMMON = 0.02  # of the questions
_SETTLED = np.float32(1.25)  # a margin past which a candidate is not looked at again


class Features(NamedTuple):
    """Each question's terms, as places in the weight table, with a value for each view."""

    places: Indexes
    values: Floats
    bounds: Bounds


@kernel
def features(vectors: Vectors, questions: int, table_size: int) -> Features:
    """`table_size` is a power of two; the biases lie just past it."""
    room = 2 * len(vectors.keys) + (_HEAD_WORDS + 2) * len(vectors.bounds)
    found = Features(
        np.empty(room, np.uint32),
        np.empty((room, VIEWS), np.float32),
        np.zeros_like(vectors.bounds),
    )
    places, values, bounds = found
    mask = np.uint64(table_size - 1)
    for question in range(len(bounds) - 1):
        size = _add_terms(vectors, question, mask, found, bounds[question])
        size = _add_opening(vectors, question, questions, mask, found, size)
        for view in range(VIEWS):
            squares = np.float32(1e-9)
            for feature in range(bounds[question], size):
                squares += values[feature, view] * values[feature, view]
            for feature in range(bounds[question], size):
                values[feature, view] /= np.sqrt(squares)
        bounds[question + 1] = _put(found, size, np.uint64(table_size), _BIAS, _BIAS)
    return Features(places[: bounds[-1]], values[: bounds[-1]], bounds)


@step
def _put(found: Features, size: int, place: np.uint64, wording: Any, subject: Any) -> int:
    found.places[size], found.values[size, 0], found.values[size, 1] = place, wording, subject
    return size + 1


@step
def _add_terms(vectors: Vectors, question: int, mask: np.uint64, found: Features, size: int) -> int:
    for term in range(vectors.bounds[question], vectors.bounds[question + 1]):
        rarity = vectors.rarities[term]
        earliness = np.float32(9) / np.float32(3 + vectors.facts[term, PLACE])
        is_title_word = vectors.facts[term, IN_TITLE] and not vectors.facts[term, IS_PAIR]
        if is_title_word:  # its family speaks for a word that the site has not seen
            kin, weight = mix(family(vectors.keys[term])), earliness + np.float32(2)
            size = _put(found, size, kin & mask, weight, weight + weight)
        if rarity > 0:
            wording = damped_uses(vectors.facts, term) * np.sqrt(rarity)
            subject = wording * rarity
            if vectors.facts[term, IS_PAIR]:
                wording, subject = wording * np.float32(1.5), np.float32(0)
            elif is_title_word:
                wording, subject = wording + wording, subject + subject
            wording += wording * earliness
            size = _put(found, size, vectors.keys[term] & mask, wording, subject)
    return size


@step
def _add_opening(
    vectors: Vectors, question: int, questions: int, mask: np.uint64, found: Features, size: int
) -> int:
    """What kind of question it is shows in how the title opens.

    So add its first word with its length, and its head: the first run of uncommon words, of which
    the last weighs most ("what *cheap red wine* goes with…").
    """
    title, body = vectors.word_bounds[2 * question], vectors.word_bounds[2 * question + 1]
    if title == body:
        return size
    shape = mix(vectors.words[title] + np.uint64(min(body - title, 8)))
    start = size = _put(found, size, shape & mask, np.float32(8), np.float32(0))
    term = vectors.bounds[question]
    while not vectors.facts[term, IS_PAIR] and size - start < _HEAD_WORDS:
        if vectors.heads[term, QUESTIONS] < _UNCOMMON * questions:
            wording = np.float32(4) * np.sqrt(vectors.rarities[term])
            size = _put(found, size, mix(vectors.keys[term]) & mask, wording, np.float32(0))
        elif size > start:
            found.values[size - 1, 0] *= np.float32(1.5)
            break
        term += 1
    return size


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
