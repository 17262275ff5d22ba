"""Finds the few tags that are worth a closer look, in one pass over a query's postings."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, allocating, inline
from tagloop.kernels.key_index import probe
from tagloop.kernels.selection import greatest, sort_greatest
from tagloop.kernels.simd import LANES, load, store
from tagloop.methods.default.index.posting_codec import count_of, tag_of, weight_of
from tagloop.methods.default.index.serving import Index
from tagloop.methods.default.retrieval import name_match
from tagloop.methods.default.retrieval.query import (
    TERMS_AHEAD,
    Query,
    is_filler,
    postings_of,
    prefetch_term,
)
from tagloop.methods.default.schema import CANDIDATES, PROPOSED, SIGNALS, Signal

_CENTROID, _VOTES, _NAME = range(3)
_FAVOUR = np.float32(32)  # No retrieval score is as great.
_TINY = np.float32(1e-12)  # A vote that only marks a tag as touched.


class Accumulator(NamedTuple):
    """Buffers that add up what a question says for each tag."""

    sums: Floats  # (tags, 4), and all zero between questions
    touched: Ints  # the tags that have votes; the next three run beside it
    cosines: Floats
    votes: Floats
    scores: Floats
    name_signals: Floats  # (SIGNALS, 1)


@allocating
def accumulator_for(tags: int) -> Accumulator:
    floats = np.empty((3, tags + LANES), np.float32)
    sums, touched = np.zeros((tags, 4), np.float32), np.empty(tags + 1, np.int32)
    name_signals = np.empty((SIGNALS, 1), np.float32)
    return Accumulator(sums, touched, floats[0], floats[1], floats[2], name_signals)


@inline
def find_candidates(
    index: Index, query: Query, totals: Accumulator, best: Ints, scores: Floats
) -> None:
    """Fill `best` with the best tags by centroid, votes, name and prior, and then with -1.

    `scores` gets their retrieval scores. Both are (CANDIDATES,).
    """
    sums, touched, count = totals.sums, totals.touched, np.uint64(0)
    for tag in index.tags.considered:
        touched[count], sums[tag, _VOTES] = tag, _TINY
        count += np.uint64(1)
    for at, heavy in enumerate(query.heavy):
        if at + TERMS_AHEAD < len(query.heavy):
            prefetch_term(index.cells, query, query.heavy[at + TERMS_AHEAD])
        term = np.uint32(heavy)
        weight, vote = query.weights[term], query.votes[term]
        for cell in postings_of(query, term):
            tag = tag_of(index.cells, cell)
            questions, centroid = count_of(index.cells, cell), weight_of(index.cells, cell)
            votes = sums[tag, _VOTES]
            touched[count] = tag
            count += np.uint64(votes == 0)
            sums[tag, _VOTES] = votes + vote * questions
            sums[tag, _CENTROID] += weight * centroid
    found = int(np.int64(_add_names(index, query, totals, count)))
    _score(index, totals, found)
    if index.tags.favoured:
        found = _keep_favoured(index.tags.favoured, totals, found, best, scores)
    sort_greatest(touched, totals.scores, found, best, scores)


@inline
def bring_in(proposed: Ints, best: Ints, scores: Floats) -> None:
    """Give proposed tags the free lanes. The first few may take the worst candidates' lanes."""
    for place, tag in enumerate(proposed):
        if tag < 0 or _holds(best, tag):
            continue
        lane = 0
        while lane < CANDIDATES - 1 and best[lane] >= 0:
            lane += 1
        if best[lane] < 0 or place < PROPOSED:
            while best[lane] >= 0 and _holds(proposed[:PROPOSED], best[lane]):
                lane -= 1
            best[lane], scores[lane] = tag, 0


@inline
def _holds(tags: Ints, tag: int) -> bool:
    found = False
    for other in tags:
        found |= other == tag
    return found


@inline
def _keep_favoured(
    favoured: int, totals: Accumulator, count: int, best: Ints, scores: Floats
) -> int:
    """Cut the touched tags down to a set of candidates, up to half of them the best favoured."""
    beaten = np.float32(-1)  # No score up to this is among the best, which spares most a count.
    for at in range(count):
        better = CANDIDATES
        if at < favoured and totals.scores[at] > beaten:
            better = 0
            for other in range(favoured):
                better += totals.scores[other] > totals.scores[at]
            beaten = beaten if better < CANDIDATES // 2 else totals.scores[at]
        totals.votes[at] = totals.scores[at] + _FAVOUR * (better < CANDIDATES // 2)
    count = sort_greatest(totals.touched, totals.votes, count, best, scores)
    for at in range(count):
        totals.touched[at] = best[at]
        totals.scores[at] = scores[at] - _FAVOUR * (scores[at] > _FAVOUR)
    return count


@inline
def _add_names(index: Index, query: Query, totals: Accumulator, count: np.uint64) -> np.uint64:
    """Score the tags that the question names. Return the new number of touched tags."""
    names, tags, sums, match = index.names, index.tags, totals.sums, totals.name_signals
    # Listing the few terms whose slot is taken spares a branch for each of the rest.
    listed, mask = np.uint64(0), np.uint64(len(names.slots) - 1)
    for term, key in enumerate(query.terms.keys):
        query.listed[listed] = term
        is_taken = names.slots[key & mask] >= 0
        listed += np.uint64(is_taken & ~is_filler(query, term, tags.questions))
    for term in query.listed[:listed]:
        key = query.terms.keys[np.uint32(term)]
        row = names.slots[probe(names.slots, names.keys, key)]
        if row < 0:
            continue
        for at in range(names.bounds[row], names.bounds[row + 1]):
            tag = np.uint32(names.tags[at])
            if name_match.has_whole_name(query.terms, key, tags, tag):
                is_unused = tags.sizes[tag] == 0
                name_match.match_name(query, tags, tag, is_unused, match, 0)
                totals.touched[count] = tag
                count += np.uint64(sums[tag, _VOTES] == 0)
                sums[tag, _VOTES] += _TINY
                sums[tag, _NAME] = np.float32(0.1) + np.sqrt(match[Signal.WHOLE_HIT_RATE, 0])
                if is_unused:
                    sums[tag, _NAME] += 4 * name_match.probability_by_name(match, 0)
    return count


@inline
def _score(index: Index, totals: Accumulator, count: int) -> None:
    """Work out each touched tag's retrieval score, and clear the sums for the next question."""
    sums = totals.sums
    for at in range(count):
        tag = np.uint32(totals.touched[at])
        totals.cosines[at] = sums[tag, _CENTROID] * index.tags.centroid_scales[tag]
        totals.votes[at] = sums[tag, _VOTES]
        totals.scores[at] = sums[tag, _NAME] + index.tags.base_scores[tag]
        sums[tag, _CENTROID] = sums[tag, _VOTES] = sums[tag, _NAME] = 0
    for values in (totals.cosines, totals.votes):
        store(values, count, 0)
        scale = np.float32(1) / max(greatest(values, count), np.float32(1e-6))
        for at in range(0, count, LANES):
            store(totals.scores, at, load(totals.scores, at) + load(values, at) * scale)
