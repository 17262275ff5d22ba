"""Terms: the distinct words and lines of a question, and the word pairs of its title."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Flags, Ints, Keys, allocating, inline, kernel, stage
from tagloop.kernels.key_index import empty_slots, linear_probe
from tagloop.kernels.simd import LANES
from tagloop.text.keys import FIRST_WORD, mix
from tagloop.text.words import Words

_EDGE = np.uint64(1)  # stands before a title's first word and after its last
MAX_COUNTED = 2000  # terms of one question, which bounds what it can add to the counts
_SLOTS_EACH = 8  # at most; so many that a term seldom finds its slot taken


class Terms(NamedTuple):
    """One question's terms in order of first use: title words, title pairs, then the body's."""

    keys: Keys
    in_title: Ints  # how often each term occurs there
    in_body: Ints
    places: Ints  # of the first use, counted in words
    slots: Ints  # a hash table over `keys`
    title: Keys  # its words, in reading order
    body: Keys
    first_pair: int  # an index into `keys`
    first_of_body: int


@inline
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    return mix(mix(first) + second) | FIRST_WORD  # The bit keeps it from looking like a line.


@inline
def max_terms(words: Words, question: int) -> int:
    title, body = words.bounds[2 * question], words.bounds[2 * question + 1]
    return int(words.bounds[2 * question + 2] - title + body - title + 1)


@allocating
def terms_buffer(words: Words) -> Terms:
    """Allocate arrays that hold the terms of any one of the questions, and `LANES` more."""
    capacity = 0
    for question in range(len(words.bounds) // 2):
        capacity = max(capacity, max_terms(words, question))
    keys, facts = np.empty(capacity, np.uint64), np.zeros((3, capacity + LANES), np.int32)
    slots = empty_slots(capacity * _SLOTS_EACH // 4)
    return Terms(keys, facts[0], facts[1], facts[2], slots, words.keys, words.keys, 0, 0)


@inline
def _ends_search(
    slots: Ints, noted: tuple[Keys, np.uint32], slot: np.uint64, key: np.uint64
) -> bool:
    """The newest key is the one sought, and a free slot stands for it. That spares a branch."""
    keys, newest = noted
    return bool(keys[min(np.uint32(slots[slot]), newest)] == key)


_probe = linear_probe(_ends_search)


@inline
def _note(buffer: Terms, slots: Ints, count: int, key: np.uint64, uses: Ints, place: int) -> int:
    """Count one use of a term, and return how many distinct terms there now are."""
    # It is written down as if it were new, since a processor cannot predict whether it is.
    new = np.uint32(count)
    buffer.keys[new], buffer.places[new] = key, place
    slot = _probe(slots, (buffer.keys, new), key)
    term = slots[slot] = min(np.uint32(slots[slot]), new)
    uses[term] += 1
    return count + int(term == new)


@stage
def terms_of(words: Words, question: int, buffer: Terms) -> Terms:
    """List one question's terms. The result is valid until `buffer` is used again."""
    title = words.keys[words.bounds[2 * question] : words.bounds[2 * question + 1]]
    body = words.keys[words.bounds[2 * question + 1] : words.bounds[2 * question + 2]]
    size = len(buffer.slots)
    while size > _SLOTS_EACH * max_terms(words, question):
        size //= 2
    slots = buffer.slots[:size]
    slots.fill(-1)
    buffer.in_title[: max_terms(words, question)].fill(0)
    buffer.in_body[: max_terms(words, question)].fill(0)
    count = 0
    for place, word in enumerate(title):
        count = _note(buffer, slots, count, word, buffer.in_title, place)
    first_pair = count
    for place in range(len(title) + (len(title) > 0)):
        before = title[place - 1] if place else _EDGE
        key = pair_key(before, title[place] if place < len(title) else _EDGE)
        count = _note(buffer, slots, count, key, buffer.in_title, place)
    first_of_body = count
    for place, word in enumerate(body):
        count = _note(buffer, slots, count, word, buffer.in_body, len(title) + place)
    keys, uses = buffer.keys[:count], (buffer.in_title, buffer.in_body)
    return Terms(keys, *uses, buffer.places, slots, title, body, first_pair, first_of_body)


@kernel
def distinct_terms(words: Words) -> tuple[Keys, Flags, Bounds]:
    """Return the first terms of each question, whether each is in a title, and their bounds."""
    bounds = np.zeros(len(words.bounds) // 2 + 1, np.int64)
    capacity = 0
    for question in range(len(bounds) - 1):
        capacity += min(max_terms(words, question), MAX_COUNTED)
    keys, in_title = np.empty(capacity, np.uint64), np.empty(capacity, np.bool_)
    _list_terms(words, terms_buffer(words), keys, in_title, bounds)
    return keys[: bounds[-1]], in_title[: bounds[-1]], bounds


@inline
def _list_terms(words: Words, buffer: Terms, keys: Keys, in_title: Flags, bounds: Bounds) -> None:
    for question in range(len(bounds) - 1):
        terms, start = terms_of(words, question, buffer), np.uint64(bounds[question])
        count = min(len(terms.keys), MAX_COUNTED)
        for term in range(np.uint64(count)):
            keys[start + term], in_title[start + term] = terms.keys[term], terms.in_title[term] > 0
        bounds[question + 1] = bounds[question] + count
