"""A question as the two SVMs read it.

One reads its wording: word pairs, and early and common words. The other reads its subject, which
lies in its rare words. So each feature has a value for each of the two views.
"""

from typing import Any, NamedTuple

import numpy as np

from tagloop.kernels import Floats, Indexes, allocating, inline
from tagloop.kernels.simd import LANES, first_lanes, load, spread, sqrt, store, total
from tagloop.methods.default.retrieval.query import Query, is_filler
from tagloop.text.keys import FIRST_MARK, family, mix
from tagloop.text.terms import max_terms, pair_key
from tagloop.text.words import Words

VIEWS = 2
BIAS = np.float32(0.3)
_HEAD_WORDS = 5
_MAX_BODY_PAIRS = 500
_LINE_WEIGHT = 3  # A line of boilerplate weighs about as much as its words and pairs would.
_UNCOMMON = 0.02  # of the questions


class SvmFeatures(NamedTuple):
    """The three arrays are (features,). The last two may be longer."""

    places: Indexes  # in the table of weights
    wording: Floats
    subject: Floats


@inline
def max_features(words: Words, question: int) -> int:
    return 2 * max_terms(words, question) + _HEAD_WORDS + 2


@allocating
def features_buffer(count: int) -> SvmFeatures:
    values = np.empty((VIEWS, count + LANES), np.float32)
    return SvmFeatures(np.empty(count + LANES, np.uint32), values[0], values[1])


@inline
def make_features(
    query: Query, questions: int, table_size: int, phrasing: np.float32, buffer: SvmFeatures
) -> SvmFeatures:
    """Return the query's features, each view at unit length, and the bias after them.

    `table_size` is a power of two, and the biases lie just past it. Unless `phrasing` is zero,
    it is the weight of every word and word pair of the body in the wording view.
    """
    mask = np.uint64(table_size - 1)
    end = _add_terms(query, questions, phrasing, mask, buffer)
    end = _add_opening(query, questions, mask, buffer, end)
    if phrasing:
        end = _add_body_pairs(query, phrasing, mask, buffer, end)
    for values in (buffer.wording, buffer.subject):
        store(values, end, 0)
        squares = spread(1e-10)
        for at in range(0, end, LANES):
            squares += load(values, at) * load(values, at)
        scale = 1 / np.sqrt(total(squares))
        for at in range(0, end, LANES):
            store(values, at, load(values, at) * scale)
    end = _put(buffer, end, np.uint64(table_size), BIAS, BIAS)
    return SvmFeatures(buffer.places[:end], buffer.wording, buffer.subject)


@inline
def _put(buffer: SvmFeatures, count: int, place: np.uint64, wording: Any, subject: Any) -> int:
    """Like the functions below, this adds to `count` features and returns the new count."""
    at = np.uint64(count)
    buffer.places[at], buffer.wording[at], buffer.subject[at] = place, wording, subject
    return count + 1


@inline
def _add_terms(
    query: Query, questions: int, phrasing: np.float32, mask: np.uint64, buffer: SvmFeatures
) -> int:
    terms = query.terms
    for at in range(0, len(terms.keys), LANES):
        idf = load(query.idf, at)
        is_pair = first_lanes(terms.first_of_body - at) - first_lanes(terms.first_pair - at)
        wording = load(query.term_freq, at) * sqrt(idf)
        earliness = 9 / (3 + load(terms.places, at))
        store(buffer.subject, at, wording * idf * (1 - is_pair))
        store(buffer.wording, at, wording * (1 + is_pair * 0.5) * (1 + earliness))
    for term in range(terms.first_of_body, len(terms.keys) if phrasing else 0):
        times = _LINE_WEIGHT if terms.keys[term] < FIRST_MARK else query.term_freq[term]
        buffer.wording[term] = phrasing * times
    count = 0
    for term, key in enumerate(terms.keys):
        source = np.uint64(term)
        _put(buffer, count, key & mask, buffer.wording[source], buffer.subject[source])
        count += (query.doc_freq[term] > 0) & ((phrasing > 0) | ~is_filler(query, term, questions))
    # Its family speaks for a word of the title that the site has not seen.
    for term in range(terms.first_pair):
        weight = np.float32(9) / np.float32(3 + terms.places[term]) + np.float32(2)
        count = _put(buffer, count, mix(family(terms.keys[term])) & mask, weight, weight + weight)
    return count


@inline
def _add_body_pairs(
    query: Query, weight: np.float32, mask: np.uint64, buffer: SvmFeatures, count: int
) -> int:
    body, start = query.terms.body[: _MAX_BODY_PAIRS + 1], count
    for at in range(1, len(body)):
        place, repeats = np.uint32(pair_key(body[at - 1], body[at]) & mask), 0
        for earlier in buffer.places[start:count]:
            repeats += earlier == place
        _put(buffer, count, np.uint64(place), weight, np.float32(0))
        count += repeats == 0
    return count


@inline
def _add_opening(
    query: Query, questions: int, mask: np.uint64, buffer: SvmFeatures, count: int
) -> int:
    """What kind of question it is shows in how the title opens.

    So add its first word with its length, and its head: the first run of uncommon words, of which
    the last weighs most ("what *cheap red wine* goes with…").
    """
    terms = query.terms
    if len(terms.title) == 0:
        return count
    shape = mix(terms.title[0] + np.uint64(min(len(terms.title), 8)))
    start = count = _put(buffer, count, shape & mask, np.float32(8), np.float32(0))
    term = 0
    while term < terms.first_pair and count - start < _HEAD_WORDS:
        if query.doc_freq[term] < _UNCOMMON * questions:
            wording = np.float32(4) * np.sqrt(query.idf[term])
            count = _put(buffer, count, mix(terms.keys[term]) & mask, wording, np.float32(0))
        elif count > start:
            buffer.wording[count - 1] *= np.float32(1.5)
            break
        term += 1
    return count
