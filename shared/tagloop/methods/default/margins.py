"""Linear SVMs, one for each tag, that learn to tell a question's tags from its other candidates.

Weights live in one table of fixed size, at the term's key plus the tag's number, so nothing grows
with terms × tags. Two SVMs share each cell: one reads the question's wording (word pairs, early
and common words), the other its subject (rare words).
"""

from typing import Any, NamedTuple

import numpy as np

from tagloop.kernels import Floats, Indexes, maker, step
from tagloop.kernels.lanes import LANES, first_lanes, load, spread, sqrt, store, total
from tagloop.methods.default.vectors import Vector, is_filler
from tagloop.text.keys import family, mix
from tagloop.text.terms import most_terms
from tagloop.text.words import Words

VIEWS = 2
BIAS = np.float32(0.3)
_HEAD_WORDS = 5
_UNCOMMON = 0.02  # of the questions


class Features(NamedTuple):
    """Questions' terms, as places in the weight table, with a value for each view."""

    places: Indexes
    wording: Floats
    subject: Floats


@step
def most_features(words: Words, question: int) -> int:
    return 2 * most_terms(words, question) + _HEAD_WORDS + 2


@maker
def room_for_features(count: int) -> Features:
    values = np.empty((VIEWS, count + LANES), np.float32)
    return Features(np.empty(count + LANES, np.uint32), values[0], values[1])


@step
def add_features(
    vector: Vector, questions: int, table_size: int, found: Features, start: int
) -> int:
    """Returns where they end. `table_size` is a power of two; the biases lie just past it."""
    mask = np.uint64(table_size - 1)
    end = _add_terms(vector, questions, mask, found, start)
    end = _add_opening(vector, questions, mask, found, end)
    for values in (found.wording, found.subject):
        store(values, end, 0)
        squares = spread(1e-10)
        for at in range(start, end, LANES):
            squares += load(values, at) * load(values, at)
        scale = 1 / np.sqrt(total(squares))
        for at in range(start, end, LANES):
            store(values, at, load(values, at) * scale)
    return _put(found, end, np.uint64(table_size), BIAS, BIAS)


@step
def _put(found: Features, size: int, place: np.uint64, wording: Any, subject: Any) -> int:
    at = np.uint64(size)
    found.places[at], found.wording[at], found.subject[at] = place, wording, subject
    return size + 1


@step
def _add_terms(vector: Vector, questions: int, mask: np.uint64, found: Features, start: int) -> int:
    terms = vector.terms
    for at in range(0, len(terms.keys), LANES):
        rarities = load(vector.rarities, at)
        is_pair = first_lanes(terms.first_of_body - at) - first_lanes(terms.first_pair - at)
        wording = load(vector.uses, at) * sqrt(rarities)
        earliness = 9 / (3 + load(terms.places, at))
        store(found.subject, start + at, wording * rarities * (1 - is_pair))
        store(found.wording, start + at, wording * (1 + is_pair * 0.5) * (1 + earliness))
    end = start
    for term, key in enumerate(terms.keys):
        source = np.uint64(start + term)
        _put(found, end, key & mask, found.wording[source], found.subject[source])
        end += (vector.holders[term] > 0) & ~is_filler(vector, term, questions)
    # Its family speaks for a word of the title that the site has not seen.
    for term in range(terms.first_pair):
        weight = np.float32(9) / np.float32(3 + terms.places[term]) + np.float32(2)
        end = _put(found, end, mix(family(terms.keys[term])) & mask, weight, weight + weight)
    return end


@step
def _add_opening(vector: Vector, questions: int, mask: np.uint64, found: Features, end: int) -> int:
    """What kind of question it is shows in how the title opens.

    So add its first word with its length, and its head: the first run of uncommon words, of which
    the last weighs most ("what *cheap red wine* goes with…").
    """
    terms = vector.terms
    if len(terms.title) == 0:
        return end
    shape = mix(terms.title[0] + np.uint64(min(len(terms.title), 8)))
    start = end = _put(found, end, shape & mask, np.float32(8), np.float32(0))
    term = 0
    while term < terms.first_pair and end - start < _HEAD_WORDS:
        if vector.holders[term] < _UNCOMMON * questions:
            wording = np.float32(4) * np.sqrt(vector.rarities[term])
            end = _put(found, end, mix(terms.keys[term]) & mask, wording, np.float32(0))
        elif end > start:
            found.wording[end - 1] *= np.float32(1.5)
            break
        term += 1
    return end
