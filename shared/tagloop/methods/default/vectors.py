"""A question as weighted terms, looked up in a site's vocabulary."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, maker, step
from tagloop.kernels.lanes import (
    LANES,
    first_lanes,
    load,
    log,
    maximum,
    minimum,
    spread,
    store,
    total,
)
from tagloop.kernels.machine import prefetch
from tagloop.kernels.selection import keep_greatest
from tagloop.keyindex import probe
from tagloop.methods.default.postings import MOST_POSTINGS, inverse_frequency
from tagloop.methods.default.rows import LENGTH, QUESTIONS, START, TITLES
from tagloop.methods.default.served import Site
from tagloop.text.terms import Terms, room_for_terms, terms_of
from tagloop.text.words import Words

# Only a question's heaviest terms have their postings read: the rest cost as much, and add little.
_HEAVY = 32
MOST_HEAVY = 96  # where many weigh the same
_TITLE_FAVOUR = 3
_MOST_USES = 63
_FILLER_SHARE, _FILLER_LEAST = 5, 30  # in over a fifth of the questions, and in over 30
_CELLS_IN_A_LINE = 8


class Vector(NamedTuple):
    """Arrays by term. A term that the site has not seen has no holders and no weight."""

    terms: Terms
    starts: Ints  # of its postings
    ends: Ints
    holders: Ints  # the site's questions that hold it
    titles: Ints
    rarities: Floats
    uses: Floats  # damped, and doubled for a word of the title
    weights: Floats  # at unit length
    merits: Floats  # room to choose the heavy terms
    listed: Ints  # room for a list of terms
    heavy: Ints  # a list of terms


@maker
def room_for_vector(words: Words) -> Vector:
    terms = room_for_terms(words)
    ints = np.zeros((6, len(terms.places)), np.int32)
    floats = np.zeros((4, len(terms.places)), np.float32)
    return Vector(
        terms,
        ints[0],
        ints[1],
        ints[2],
        ints[3],
        floats[0],
        floats[1],
        floats[2],
        floats[3],
        ints[4],
        ints[5],
    )


@step
def vectorize(site: Site, words: Words, question: int, room: Vector) -> Vector:
    """Valid until `room` is used again."""
    terms = terms_of(words, question, room.terms)
    _look_up(site, terms, room)
    _weigh(terms, site.tags.questions, room)
    for term in range(len(terms.keys)):
        room.heavy[term] = term
    count = keep_greatest(room.heavy, room.merits, len(terms.keys), _HEAVY)
    heavy = room.heavy[: min(count, MOST_HEAVY)]
    for term in heavy:
        for cell in range(0, MOST_POSTINGS, _CELLS_IN_A_LINE):
            prefetch(site.cells, min(room.starts[term] + cell, room.ends[term] - 1))
    return Vector(terms, *room[1:-1], heavy)


@step
def is_filler(vector: Vector, term: int, questions: int) -> bool:
    """A word of the body that a good share of all questions have."""
    is_common = vector.holders[term] > max(questions // _FILLER_SHARE, _FILLER_LEAST)
    return bool(is_common & (term >= vector.terms.first_of_body))


@step
def postings_of(vector: Vector, term: np.uint32) -> range:
    return range(np.uint64(vector.starts[term]), np.uint64(vector.ends[term]))


@step
def _look_up(site: Site, terms: Terms, room: Vector) -> None:
    # Each pass sends for what the next one reads, so that the waits for memory overlap.
    mask = np.uint64(len(site.slots) - 1)
    for key in terms.keys:
        prefetch(site.slots, key & mask)
    for key in terms.keys:
        prefetch(site.keys, site.slots[key & mask])
        prefetch(site.heads, site.slots[key & mask])
    for term, key in enumerate(terms.keys):
        row = site.slots[probe(site.slots, site.keys, key)]
        start = length = holders = titles = np.int32(0)
        if row >= 0:
            start, length = site.heads[row, START], site.heads[row, LENGTH]
            holders, titles = site.heads[row, QUESTIONS], site.heads[row, TITLES]
        room.starts[term], room.ends[term] = start, start + length
        room.holders[term], room.titles[term] = holders, titles


@step
def _weigh(terms: Terms, questions: int, room: Vector) -> None:
    squares = spread(1e-10)
    for at in range(0, len(terms.keys), LANES):
        holders = load(room.holders, at) * first_lanes(len(terms.keys) - at)
        rarities = (holders > 0) * inverse_frequency(holders, questions)
        uses = load(terms.in_title, at) + load(terms.in_body, at)
        uses = 1 + log(minimum(maximum(uses, 1), _MOST_USES))
        uses += uses * first_lanes(terms.first_pair - at)
        store(room.rarities, at, rarities)
        store(room.uses, at, uses)
        squares += (uses * rarities) * (uses * rarities)
    scale = 1 / np.sqrt(total(squares))
    for at in range(0, len(terms.keys), LANES):
        weights = load(room.uses, at) * load(room.rarities, at) * scale
        store(room.weights, at, weights)
        store(
            room.merits, at, weights * (1 + _TITLE_FAVOUR * first_lanes(terms.first_of_body - at))
        )
