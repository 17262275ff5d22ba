"""One question's candidates, each in a lane of its own, and their postings laid out by lane."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Bytes, Ints, allocating, inline
from tagloop.kernels.simd import LANES, Lanes, store
from tagloop.methods.default.index.posting_codec import read_postings, tag_of
from tagloop.methods.default.retrieval.query import MAX_HEAVY
from tagloop.methods.default.schema import CANDIDATES
from tagloop.text.keys import FAMILIES

# A posting's two words go to two halves of a row. Each half has a spare lane for all other tags.
_FIRSTS, _SECONDS = 0, 2 * LANES


class CandidateSet(NamedTuple):
    """The candidates, and the buffers that their signals need."""

    tags: Ints  # (CANDIDATES,); the lanes after the last candidate hold tag 0
    size: int
    lanes: Bytes  # (tags,): a marked candidate's lane, counted from the right, or else zero
    postings: Ints  # (MAX_HEAVY, 4 * LANES)
    families: Bytes  # (FAMILIES,), and all zero between questions


@allocating
def candidate_buffer(tags: int) -> CandidateSet:
    postings = np.empty((MAX_HEAVY, 4 * LANES), np.int32)
    marks = np.zeros(tags + FAMILIES, np.uint8)
    return CandidateSet(np.empty(CANDIDATES, np.int32), 0, marks[:tags], postings, marks[tags:])


@inline
def candidate_set(tags: Ints, buffer: CandidateSet) -> CandidateSet:
    """Make a set of tags that are padded with -1. It is valid until `buffer` is used again."""
    count = 0
    for lane in range(CANDIDATES):
        buffer.tags[lane] = max(tags[lane], 0)
        count += tags[lane] >= 0
    return CandidateSet(buffer.tags, count, *buffer[2:])


@inline
def mark_lanes(candidates: CandidateSet, on: bool) -> None:
    for lane in range(candidates.size):
        candidates.lanes[np.uint32(candidates.tags[lane])] = (LANES - lane) * on


@inline
def lay_out(cells: Ints, postings: range, candidates: CandidateSet, row: int) -> None:
    """Copy one term's postings into a row of `candidates.postings`. The lanes must be marked."""
    found = candidates.postings[row]
    store(found, _FIRSTS, 0)
    store(found, _SECONDS, 0)
    for cell in postings:
        lane = np.uint64(LANES) - np.uint64(candidates.lanes[tag_of(cells, cell)])
        found[lane + np.uint64(_FIRSTS)] = cells[cell, 0]
        found[lane + np.uint64(_SECONDS)] = cells[cell, 1]


@inline
def laid_out(candidates: CandidateSet, row: int) -> tuple[Lanes, Lanes, Lanes]:
    """Return the candidates' counts, title counts and weights from that row."""
    return read_postings(candidates.postings[row], _FIRSTS, _SECONDS)
