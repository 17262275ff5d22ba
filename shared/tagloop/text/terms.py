"""Terms: the distinct words of a question, and the word pairs of its title."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Ints, Keys, kernel, step
from tagloop.keyindex import empty_slots, probe
from tagloop.text.scan import mix

# Columns of `Terms.facts`. The place is that of the term's first use, counted in words.
IN_TITLE, IN_BODY, PLACE, IS_PAIR = range(4)

_EDGE = np.uint64(1)  # stands before a title's first word and after its last


class Terms(NamedTuple):
    keys: Keys
    facts: Ints
    bounds: Bounds


@step
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    return mix(mix(first) + second)


@step
def _note(
    slots: Ints, keys: Keys, facts: Ints, count: int, key: np.uint64, field: int, place: int
) -> int:
    """Count one use of a term, and return how many distinct terms there now are."""
    slot = probe(slots, keys, key)
    if slots[slot] < 0:
        slots[slot], keys[count] = count, key
        facts[count, IN_TITLE] = facts[count, IN_BODY] = facts[count, IS_PAIR] = 0
        facts[count, PLACE] = place
        count += 1
    facts[slots[slot], field] += 1
    return count


@kernel
def distinct_terms(words: Keys, word_bounds: Bounds) -> Terms:
    """Each question's terms in order of first use: title words, title pairs, then the body's."""
    questions = len(word_bounds) // 2
    room = longest = 0
    for question in range(questions):
        title, body = word_bounds[2 * question], word_bounds[2 * question + 1]
        most = word_bounds[2 * question + 2] - title + body - title + 1
        room, longest = room + most, max(longest, most)
    keys, facts = np.empty(room, np.uint64), np.empty((room, 4), np.int32)
    bounds = np.zeros(questions + 1, np.int64)
    all_slots = empty_slots(2 * longest)
    count = bounds[0]
    for question in range(questions):
        title, body = word_bounds[2 * question], word_bounds[2 * question + 1]
        end = word_bounds[2 * question + 2]
        size = len(all_slots)
        while size > 8 * (end - title + body - title + 1):
            size //= 2
        slots = all_slots[:size]
        for at in range(title, body):
            count = _note(slots, keys, facts, count, words[at], IN_TITLE, at - title)
        pairs = count
        for at in range(title, body + (body > title)):
            key = pair_key(
                words[at - 1] if at > title else _EDGE, words[at] if at < body else _EDGE
            )
            count = _note(slots, keys, facts, count, key, IN_TITLE, at - title)
        for term in range(pairs, count):
            facts[term, IS_PAIR] = 1
        for at in range(body, end):
            count = _note(slots, keys, facts, count, words[at], IN_BODY, at - title)
        slots.fill(-1)
        bounds[question + 1] = count
    return Terms(keys[:count], facts[:count], bounds)
