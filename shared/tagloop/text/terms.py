"""Terms: the distinct words of a question, and the word pairs of its title."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bounds, Flags, Ints, Keys, kernel, maker, step
from tagloop.kernels.lanes import LANES
from tagloop.keyindex import empty_slots
from tagloop.text.keys import mix
from tagloop.text.words import Words

_EDGE = np.uint64(1)  # stands before a title's first word and after its last
_SLOTS_EACH = 8  # at most; so many that a term seldom finds its slot taken


class Terms(NamedTuple):
    """One question's terms in order of first use: title words, title pairs, then the body's."""

    keys: Keys
    in_title: Ints  # uses
    in_body: Ints
    places: Ints  # of the first use, counted in words
    slots: Ints  # for `probe`
    title: Keys  # words
    body: Keys
    first_pair: int
    first_of_body: int


@step
def pair_key(first: np.uint64, second: np.uint64) -> np.uint64:
    return mix(mix(first) + second)


@step
def most_terms(words: Words, question: int) -> int:
    title, body = words.bounds[2 * question], words.bounds[2 * question + 1]
    return int(words.bounds[2 * question + 2] - title + body - title + 1)


@maker
def room_for_terms(words: Words) -> Terms:
    """Enough for any one of the questions, also if it is read as lanes."""
    room = 0
    for question in range(len(words.bounds) // 2):
        room = max(room, most_terms(words, question))
    keys, facts = np.empty(room, np.uint64), np.zeros((3, room + LANES), np.int32)
    slots = empty_slots(room * _SLOTS_EACH // 4)
    return Terms(keys, facts[0], facts[1], facts[2], slots, words.keys, words.keys, 0, 0)


@step
def _note(room: Terms, slots: Ints, count: int, key: np.uint64, uses: Ints, place: int) -> int:
    """Count one use of a term, and return how many distinct terms there now are."""
    # It is written down as if it were new, since a processor cannot guess whether it is.
    new, mask = np.uint32(count), np.uint64(len(slots) - 1)
    room.keys[new], room.in_title[new], room.in_body[new], room.places[new] = key, 0, 0, place
    slot = key & mask
    term = min(np.uint32(slots[slot]), new)
    while room.keys[term] != key:
        slot = (slot + np.uint64(1)) & mask
        term = min(np.uint32(slots[slot]), new)
    slots[slot] = term
    uses[term] += 1
    return count + int(term == new)


@step
def terms_of(words: Words, question: int, room: Terms) -> Terms:
    """Valid until `room` is used again."""
    title = words.keys[words.bounds[2 * question] : words.bounds[2 * question + 1]]
    body = words.keys[words.bounds[2 * question + 1] : words.bounds[2 * question + 2]]
    size = len(room.slots)
    while size > _SLOTS_EACH * most_terms(words, question):
        size //= 2
    slots = room.slots[:size]
    slots.fill(-1)
    count = 0
    for place, word in enumerate(title):
        count = _note(room, slots, count, word, room.in_title, place)
    first_pair = count
    for place in range(len(title) + (len(title) > 0)):
        before = title[place - 1] if place else _EDGE
        key = pair_key(before, title[place] if place < len(title) else _EDGE)
        count = _note(room, slots, count, key, room.in_title, place)
    first_of_body = count
    for place, word in enumerate(body):
        count = _note(room, slots, count, word, room.in_body, len(title) + place)
    keys, uses = room.keys[:count], (room.in_title, room.in_body)
    return Terms(keys, *uses, room.places, slots, title, body, first_pair, first_of_body)


@kernel
def distinct_terms(words: Words) -> tuple[Keys, Flags, Bounds]:
    """The terms of every question, and whether each is in its title."""
    bounds = np.zeros(len(words.bounds) // 2 + 1, np.int64)
    room = 0
    for question in range(len(bounds) - 1):
        room += most_terms(words, question)
    keys, in_title = np.empty(room, np.uint64), np.empty(room, np.bool_)
    _list_terms(words, room_for_terms(words), keys, in_title, bounds)
    return keys[: bounds[-1]], in_title[: bounds[-1]], bounds


@step
def _list_terms(words: Words, room: Terms, keys: Keys, in_title: Flags, bounds: Bounds) -> None:
    for question in range(len(bounds) - 1):
        terms, start = terms_of(words, question, room), np.uint64(bounds[question])
        for term in range(np.uint64(len(terms.keys))):
            keys[start + term], in_title[start + term] = terms.keys[term], terms.in_title[term] > 0
        bounds[question + 1] = bounds[question] + len(terms.keys)
