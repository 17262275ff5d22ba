"""How each candidate goes with the others that the first stage of the ranker found likely."""

import numpy as np

from tagloop.kernels import Floats, inline, simd
from tagloop.kernels.intrinsics import lowest_bit
from tagloop.kernels.simd import Lanes, first_lanes, gather, load, store
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.index.sparse_table import cells_of
from tagloop.methods.default.retrieval.candidate_set import (
    CandidateSet,
    laid_out,
    lay_out,
    mark_lanes,
)
from tagloop.methods.default.retrieval.query import prefetch_postings
from tagloop.methods.default.schema import CANDIDATES, LENGTH, NAME_WORDS, START, Signal

_LIKELY = 0.06
_PREFETCHED = 6
# The first rows of the candidates' buffer take the counts of tag pairs, and the next the names.
_NAMES = CANDIDATES


@inline
def cooccurrence_signals(
    index: Index, candidates: CandidateSet, first: Lanes, signals: Floats
) -> None:
    """`first` has the first stage's probabilities."""
    store(signals, Signal.FIRST_LOGIT, simd.log((first + 1e-4) / (1.0001 - first)))
    store(signals, Signal.FIRST_PROBABILITY, first)
    store(signals, Signal.OTHERS, simd.total(first) - first)
    store(signals, Signal.BEHIND_BEST, simd.largest(first) - first)
    tags = index.tags
    likely = simd.bits((first > _LIKELY) * (gather(tags.rows, candidates.tags) >= 0))
    _gather_pairs(index, candidates, likely)
    sizes, priors = gather(tags.sizes, candidates.tags), gather(tags.priors, candidates.tags)
    follows = leads = affinity = inside = around = overlap = simd.spread(0)
    lengths = _gather_names(index, candidates)
    while likely:
        lane, likely = lowest_bit(likely), likely & (likely - np.uint64(1))
        other, together = np.uint32(candidates.tags[lane]), laid_out(candidates, lane)[0]
        other_lanes = 1 - (first_lanes(lane + 1) - first_lanes(lane))
        weight = signals[Signal.FIRST_PROBABILITY, lane] * other_lanes
        expected = priors * tags.sizes[other]
        follows += weight * together / (tags.sizes[other] + 2)
        leads += weight * together / (sizes + 2)
        affinity += weight * (together - expected) / (together + expected + 2)
        shared, length = _shared_words(candidates, lane)
        weight *= shared > 0
        inside += weight * (shared >= lengths)
        around += weight * (shared >= length)
        overlap += weight
    store(signals, Signal.FOLLOWS, follows)
    store(signals, Signal.LEADS, leads)
    store(signals, Signal.AFFINITY, affinity)
    store(signals, Signal.NAME_INSIDE, inside)
    store(signals, Signal.NAME_AROUND, around)
    store(signals, Signal.NAME_OVERLAP, overlap)


@inline
def prefetch_pairs(index: Index, candidates: CandidateSet) -> None:
    """The best candidates by retrieval are those that will most often be likely."""
    for tag in candidates.tags[:_PREFETCHED]:
        row = index.tags.rows[np.uint32(tag)]
        if row >= 0:
            prefetch_postings(index.cells, index.rows[row, START], index.rows[row, LENGTH])


@inline
def _gather_pairs(index: Index, candidates: CandidateSet, likely: np.uint64) -> None:
    """For each likely lane, note how many of its tag's questions have each other candidate."""
    mark_lanes(candidates, True)
    while likely:
        lane, likely = lowest_bit(likely), likely & (likely - np.uint64(1))
        postings = cells_of(index.rows, index.tags.rows[candidates.tags[lane]])
        lay_out(index.cells, postings, candidates, lane)
    mark_lanes(candidates, False)


@inline
def _gather_names(index: Index, candidates: CandidateSet) -> Lanes:
    """Note the names' words, by as much of their keys as a float holds. Return their lengths."""
    for lane, tag in enumerate(candidates.tags):
        for part in range(NAME_WORDS):
            word = index.tags.name_terms[np.uint32(tag), part]
            candidates.postings[_NAMES + part, lane] = np.int32(word >> np.uint64(40))
    lengths = simd.spread(0)
    for part in range(NAME_WORDS):
        lengths += load(candidates.postings, _NAMES + part) > 0
    return lengths


@inline
def _shared_words(candidates: CandidateSet, lane: int) -> tuple[Lanes, int]:
    """Return how many words each name shares with the one in `lane`, and how many that one has."""
    shared, length = simd.spread(0), 0
    while length < NAME_WORDS and candidates.postings[_NAMES + length, lane] > 0:
        word = candidates.postings[_NAMES + length, lane]
        for part in range(NAME_WORDS):
            shared += load(candidates.postings, _NAMES + part) == word
        length += 1
    return shared, length
