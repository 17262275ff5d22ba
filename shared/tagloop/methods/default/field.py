"""A question's candidates, with a lane for each."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bytes, Ints, maker, step
from tagloop.kernels.lanes import LANES, Lanes, store
from tagloop.methods.default.packed import read_postings, tag_of
from tagloop.methods.default.vectors import MOST_HEAVY
from tagloop.text.keys import FAMILIES

CANDIDATES = LANES
# A row's postings are laid out by candidate, each word with a lane to spare for all other tags.
_FIRSTS, _SECONDS = 0, 2 * LANES


class Field(NamedTuple):
    """One question's candidates, and room to gather their postings."""

    tags: Ints  # the places after the last candidate hold tag 0
    size: int
    lanes: Bytes  # by tag: its lane, counted from the right, or zero for any other tag
    postings: Ints
    families: Bytes


@maker
def room_for_field(tags: int) -> Field:
    postings = np.empty((MOST_HEAVY, 4 * LANES), np.int32)
    marks = np.zeros(tags + FAMILIES, np.uint8)
    return Field(np.empty(CANDIDATES, np.int32), 0, marks[:tags], postings, marks[tags:])


@step
def field_of(candidates: Ints, room: Field) -> Field:
    """Valid until `room` is used again. The candidates are padded with -1."""
    count = 0
    for place in range(CANDIDATES):
        room.tags[place] = max(candidates[place], 0)
        count += candidates[place] >= 0
    return Field(room.tags, count, *room[2:])


@step
def mark_lanes(field: Field, on: bool) -> None:
    for place in range(field.size):
        field.lanes[np.uint32(field.tags[place])] = (LANES - place) * on


@step
def lay_out(cells: Ints, postings: range, field: Field, row: int) -> None:
    """Put the candidates' postings into a row of the field, while its lanes are marked."""
    found = field.postings[row]
    store(found, _FIRSTS, 0)
    store(found, _SECONDS, 0)
    for cell in postings:
        lane = np.uint64(LANES) - np.uint64(field.lanes[tag_of(cells, cell)])
        found[lane + np.uint64(_FIRSTS)] = cells[cell, 0]
        found[lane + np.uint64(_SECONDS)] = cells[cell, 1]


@step
def laid_out(field: Field, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """The candidates' counts, title counts and weights in that row."""
    return read_postings(field.postings[row], _FIRSTS, _SECONDS)
