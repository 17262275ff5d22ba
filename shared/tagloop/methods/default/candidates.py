"""The few tags worth a closer look, found in one pass over a question's postings."""

from typing import NamedTuple

import numpy as np

from tagloop.kernels import Floats, Ints, maker, step
from tagloop.kernels.lanes import LANES, load, store
from tagloop.kernels.selection import greatest, sort_greatest
from tagloop.keyindex import probe
from tagloop.methods.default.matching import (
    NAME_SIGNALS,
    WHOLE_HIT_RATE,
    chance_by_name,
    has_whole_name,
    match_name,
)
from tagloop.methods.default.packed import count_of, tag_of, weight_of
from tagloop.methods.default.served import Site
from tagloop.methods.default.vectors import Vector, is_filler, postings_of

_CENTROID, _VOTES, _NAME = range(3)
_TINY = np.float32(1e-12)


class Ballot(NamedTuple):
    """Room to add up what a question says for each tag. The sums are zero between questions."""

    sums: Floats
    touched: Ints  # the tags that have votes
    cosines: Floats  # of those
    votes: Floats
    scores: Floats
    match: Floats


@maker
def room_for_ballot(tags: int) -> Ballot:
    floats = np.empty((3, tags + LANES), np.float32)
    sums, touched = np.zeros((tags, 4), np.float32), np.empty(tags + 1, np.int32)
    match = np.empty((NAME_SIGNALS, 1), np.float32)
    return Ballot(sums, touched, floats[0], floats[1], floats[2], match)


@step
def find_candidates(site: Site, vector: Vector, ballot: Ballot, best: Ints, scores: Floats) -> None:
    """The best tags by centroid, votes, name and prior, padded with -1, and that rough score."""
    sums, touched = ballot.sums, ballot.touched
    count = np.uint64(0)
    for tag in site.tags.commonest:
        touched[count], sums[tag, _VOTES] = tag, _TINY
        count += np.uint64(1)
    for heavy in vector.heavy:
        term = np.uint32(heavy)
        weight = vector.weights[term]
        vote = weight / np.float32(vector.holders[term] + 2)
        for cell in postings_of(vector, term):
            tag = tag_of(site.cells, cell)
            votes = sums[tag, _VOTES]
            touched[count] = tag
            count += np.uint64(votes == 0)
            sums[tag, _VOTES] = votes + vote * count_of(site.cells, cell)
            sums[tag, _CENTROID] += weight * weight_of(site.cells, cell)
    found = int(np.int64(_add_names(site, vector, ballot, count)))
    _score(site, ballot, found)
    sort_greatest(touched, ballot.scores, found, best, scores)


@step
def _add_names(site: Site, vector: Vector, ballot: Ballot, count: np.uint64) -> np.uint64:
    names, tags, sums, match = site.names, site.tags, ballot.sums, ballot.match
    # Listing the few terms whose slot is taken spares a branch for each of the rest.
    listed, mask = np.uint64(0), np.uint64(len(names.slots) - 1)
    for term, key in enumerate(vector.terms.keys):
        vector.listed[listed] = term
        listed += np.uint64(
            (names.slots[key & mask] >= 0) & ~is_filler(vector, term, tags.questions)
        )
    for term in vector.listed[:listed]:
        key = vector.terms.keys[np.uint32(term)]
        row = names.slots[probe(names.slots, names.keys, key)]
        if row < 0:
            continue
        for at in range(names.bounds[row], names.bounds[row + 1]):
            tag = np.uint32(names.tags[at])
            if has_whole_name(vector.terms, key, tags, tag):
                is_unused = tags.sizes[tag] == 0
                match_name(vector, tags, tag, is_unused, match, 0)
                ballot.touched[count] = tag
                count += np.uint64(sums[tag, _VOTES] == 0)
                sums[tag, _VOTES] += _TINY
                sums[tag, _NAME] = np.float32(0.1) + np.sqrt(match[WHOLE_HIT_RATE, 0])
                if is_unused:
                    sums[tag, _NAME] += 4 * chance_by_name(match, 0)
    return count


@step
def _score(site: Site, ballot: Ballot, count: int) -> None:
    """Each touched tag's rough score. Also clears the sums for the next question."""
    sums = ballot.sums
    for at in range(count):
        tag = np.uint32(ballot.touched[at])
        ballot.cosines[at] = sums[tag, _CENTROID] * site.tags.centroid_scales[tag]
        ballot.votes[at] = sums[tag, _VOTES]
        ballot.scores[at] = sums[tag, _NAME] + site.tags.priors[tag]
        sums[tag, _CENTROID] = sums[tag, _VOTES] = sums[tag, _NAME] = 0
    for values in (ballot.cosines, ballot.votes):
        store(values, count, 0)
        scale = np.float32(1) / max(greatest(values, count), np.float32(1e-6))
        for at in range(0, count, LANES):
            store(ballot.scores, at, load(ballot.scores, at) + load(values, at) * scale)
